"""The body detector: its decoding, its place in a folder, and its download from a server of our own on loopback."""

import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from huggingface_hub import constants
from msgspec.structs import replace
from onnx import helper, numpy_helper

from models import hub, release
from models.anchors import STRIDES
from models.catalog import load_models, resolve_models
from models.errors import ModelError
from models.manifest import ModelFile
from models.yolox import Yolox
from tests.models.folders import MANIFEST, model_folder, save

WEIGHTS = b"stands in for a model"


def red_yolox(path):
    """YOLOX's input and output. A red cell of stride 16 is a person of 2×4 cells, and a blue one is another thing."""
    nodes, weights = [], [numpy_helper.from_array(np.array([1, 85, -1]), "shape")]
    for stride in STRIDES:
        kernel, bias = np.zeros((85, 3, stride, stride), "f4"), np.zeros(85, "f4")
        bias[:5] = 0.5, 0.25, np.log(2), np.log(4), stride == 16
        kernel[5, 2] = kernel[6, 0] = 1 / (255 * stride**2)
        kernel[5:7, 1] = -kernel[5, 2]
        weights += [numpy_helper.from_array(kernel, f"k{stride}"), numpy_helper.from_array(bias, f"b{stride}")]
        nodes += [
            helper.make_node("Conv", ["images", f"k{stride}", f"b{stride}"], [f"c{stride}"], strides=[stride] * 2),
            helper.make_node("Reshape", [f"c{stride}", "shape"], [f"r{stride}"]),
        ]
    nodes += [
        helper.make_node("Concat", [f"r{stride}" for stride in STRIDES], ["cells"], axis=2),
        helper.make_node("Transpose", ["cells"], ["output"], perm=[0, 2, 1]),
    ]
    return save(path, nodes, {"images": [1, 3, 416, 416]}, {"output": [1, 3549, 85]}, weights)


@pytest.mark.parametrize("size", [(416, 416), (150, 213)])
def test_yolox_gives_people_alone_at_any_size(tmp_path, size):
    image = np.zeros((*size, 3), np.uint8)
    image[48:64, 96:112, 2] = image[96:112, 16:32, 0] = 255
    (body,) = Yolox(red_yolox(tmp_path / "body.onnx")).detect(image)
    assert (*body.box, body.score) == pytest.approx((96 + 8 - 16, 48 + 4 - 32, 32, 64, 1), abs=0.01)


def test_a_body_detector_in_a_folder_leaves_the_name_unchanged(tmp_path):
    without = resolve_models(str(model_folder(tmp_path)))
    red_yolox(tmp_path / "body.onnx")
    (tmp_path / "models.toml").write_text(MANIFEST + '[body]\nfile = "body.onnx"\n')
    choice = resolve_models(str(tmp_path))
    assert (choice.name, choice.counts_bodies, without.counts_bodies) == (without.name, True, False)
    assert load_models(choice).body_detector and not load_models(without).body_detector
    assert "show a face" in without.explanation and "show a face" not in choice.explanation


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ('file = "absent.onnx"', "absent.onnx: No such file"),
        (f'file = "detector.onnx"\nsha256 = "{"0" * 64}"', "its SHA-256"),
        ('file = "detector.onnx"', "detector.onnx: not a YOLOX"),
        ('file = "embedder.onnx"', "embedder.onnx: not a YOLOX"),
    ],
)
def test_a_faulty_body_detector_is_refused_with_the_cause(tmp_path, table, message):
    (model_folder(tmp_path) / "models.toml").write_text(f"{MANIFEST}[body]\n{table}")
    with pytest.raises(ModelError, match=message):
        load_models(resolve_models(str(tmp_path)))


@pytest.fixture
def published(tmp_path, monkeypatch):
    """The file that the release serves. The face models count as cached."""
    (file := tmp_path / "yolox_nano.onnx").write_bytes(WEIGHTS)
    body = ModelFile(file=file.name, sha256=hashlib.sha256(WEIGHTS).hexdigest())
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        monkeypatch.setattr(release, "RELEASE_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(hub, "PUBLISHED", replace(hub.PUBLISHED, body=body))
        monkeypatch.setattr(hub, "fetch", lambda model, may_download: tmp_path / model.file)
        monkeypatch.setattr(hub, "ANSWER_WITHIN_S", 60)
        monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield file
        server.shutdown()


def test_it_is_downloaded_once_and_again_if_the_copy_is_damaged(published):
    resolve_models("auto").neural.body.write_bytes(b"cut short")
    choice = resolve_models("auto")
    published.unlink()
    assert resolve_models("neural") == choice and choice.neural.body.read_bytes() == WEIGHTS


@pytest.mark.parametrize(("content", "cause"), [(None, "404"), (b"something else", "SHA-256")])
def test_without_it_the_neural_set_counts_faces_and_says_why(published, content, cause):
    published.write_bytes(content) if content else published.unlink()
    choice = resolve_models("auto")
    assert (choice.setting, choice.counts_bodies) == ("neural", False)
    assert cause in choice.explanation and "show a face" in choice.explanation
    published.write_bytes(WEIGHTS)
    assert not resolve_models("auto").counts_bodies
    retried = resolve_models("neural")
    assert (retried.name, retried.counts_bodies) == (choice.name, True)


@pytest.mark.parametrize("offline", [True, False])
def test_offline_mode_forbids_the_download(published, monkeypatch, offline):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", offline)
    assert resolve_models("neural").counts_bodies != offline
