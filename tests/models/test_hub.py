"""The real hub client against a hub of our own on loopback."""

import hashlib
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants
from msgspec.structs import replace

from models import hub
from models.catalog import resolve_models
from models.errors import ModelError
from models.manifest import Manifest
from tests.brokers import wait_until

WEIGHTS = b"stands in for a model"


class Files(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests += 1
        if self.server.answering.wait(60):
            self.send_response(302 if self.server.storage else self.server.status)
            if self.server.storage:
                self.send_header("Location", self.server.storage)
                self.send_header("X-Linked-Size", str(len(self.server.content)))
            self.send_header("ETag", hashlib.sha256(self.server.content).hexdigest())
            self.send_header("X-Repo-Commit", "1" * 40)
            self.send_header("Content-Length", str(len(self.server.content)))
            self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.content)


@pytest.fixture
def server(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Files) as server:
        server.requests, server.status, server.content, server.answering = 0, 200, WEIGHTS, threading.Event()
        server.storage = None
        server.answering.set()
        use_hub(f"http://127.0.0.1:{server.server_port}", tmp_path, monkeypatch)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.answering.set()
        server.shutdown()


def use_hub(address, cache, monkeypatch):
    settings = {
        "ENDPOINT": address,
        "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(cache / "hub"),
        "HF_ASSETS_CACHE": str(cache / "assets"),
        "HF_HUB_OFFLINE": False,
        "HF_HUB_DISABLE_XET": False,
        "HF_HUB_DISABLE_TELEMETRY": True,
    }
    for name, value in settings.items():
        monkeypatch.setattr(constants, name, value)
    monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")
    digest = hashlib.sha256(WEIGHTS).hexdigest()
    files = (replace(model, sha256=digest) for model in (hub.PUBLISHED.detector, hub.PUBLISHED.embedder))
    monkeypatch.setattr(hub, "PUBLISHED", Manifest(*files))
    monkeypatch.setattr(hub, "ANSWER_WITHIN_S", 60)


def test_auto_downloads_once_and_then_needs_no_hub(server):
    choice = resolve_models("auto")
    assert (choice.setting, choice.neural.embedder.read_bytes()) == ("neural", WEIGHTS)
    server.requests = 0
    assert resolve_models("auto") == choice
    assert server.requests == 0


def test_a_damaged_copy_in_the_cache_is_fetched_again(server):
    resolve_models("neural").neural.detector.write_bytes(b"cut short")
    assert resolve_models("neural").neural.detector.read_bytes() == WEIGHTS


def test_other_bytes_than_the_published_are_never_used(server):
    server.content = b"something else"
    with pytest.raises(ModelError, match="SHA-256"):
        resolve_models("neural")
    assert resolve_models("auto").setting == "builtin"


def test_a_silent_hub_is_asked_once_and_neural_asks_again(server, monkeypatch):
    server.answering.clear()
    with monkeypatch.context() as impatient:
        impatient.setattr(hub, "ANSWER_WITHIN_S", 1.0)
        first = resolve_models("auto")
    wait_until(lambda: server.requests)
    assert (first.setting, resolve_models("auto").setting, server.requests) == ("builtin", "builtin", 1)
    assert "could not be downloaded" in first.explanation
    server.answering.set()
    assert resolve_models("neural").setting == resolve_models("auto").setting == "neural"


@pytest.mark.parametrize("listening", [True, False], ids=["silent", "refusing"])
def test_a_hub_whose_storage_is_blocked_is_given_up_at_once_and_not_asked_again(server, monkeypatch, listening):
    monkeypatch.setattr(hub, "ANSWER_WITHIN_S", 2.0)
    with socket.socket() as storage:
        storage.bind(("127.0.0.1", 0))
        if listening:
            storage.listen()
        server.storage = f"http://localhost:{storage.getsockname()[1]}/file"
        assert [resolve_models("auto").setting for _ in range(2)] == ["builtin"] * 2
    assert server.requests == 1


def test_a_refusal_names_the_repository_and_the_way_out(server):
    server.status = 403
    with pytest.raises(ModelError, match=r"opencv/face_detection_yunet.*Choose builtin"):
        resolve_models("neural")
