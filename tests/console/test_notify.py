import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jinja2
import msgspec
import pytest

from central.config.daemon import CentralSettings
from central.notify.notifier import Notifier
from central.notify.webhook import Webhook
from protocol.errors import InputError
from protocol.health import BoxStatus, CentralStatus, SourceHealth
from tests.brokers import wait_until
from tests.privacy.lobby import DAY_S, START_S, Lobby


class Outside:
    """The store, and what a broker would have been given."""

    def __init__(self, folder):
        self.lobby, self.messages, self.connected = Lobby(folder), [], True
        self.lobby.db.execute("INSERT INTO doors VALUES ('north', 0, 1, 50, 1, 0), ('new', 0, 1, 2, 0, 0)")

    def publish(self, topic, payload, retain):
        if self.connected:
            self.messages.append((topic, json.loads(payload), retain))
        return self.connected

    def notifier(self, **settings):
        return Notifier(self.lobby.folder, self.lobby.policy, CentralSettings(**settings), self.publish)

    def news(self, at_s=3600):
        """Start afresh, as after a restart, and return what is sent."""
        self.messages.clear()
        with self.notifier() as notifier:
            for _ in range(4):
                notifier.step(START_S + at_s)
        return [message for _, message, _ in self.messages]


@pytest.fixture
def outside(tmp_path):
    return Outside(tmp_path / "state")


@pytest.fixture
def receiver(tmp_path):
    """A webhook on loopback that answers with `statuses`, then 200, once `gate` is open."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.posts.append((self.path, self.headers["Authorization"], body))
            server.gate.wait(10)
            self.send_response(server.statuses.pop(0) if server.statuses else 200)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.posts, server.statuses, server.gate, server.file = [], [], threading.Event(), tmp_path / "webhook"
    server.gate.set()
    server.file.write_text(f"http://127.0.0.1:{server.server_port}/hook?key=1\nBearer secret\n")
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    yield server
    server.gate.set()
    server.shutdown()
    server.server_close()


def test_an_alert_and_its_withdrawal_go_out_once_across_restarts(outside):
    face = outside.lobby.face(0)
    alert = outside.lobby.alert(face, "wrong-face", "4711")
    place = {"time": "2026-02-02T03:40:00+01:00", "zone": "north", "camera": "north", "track": face.name}
    message = {"alert": alert, "kind": "wrong-face", "severity": "high", "id": "4711", **place}
    assert outside.news() == [{"event_type": "wrong-face", **message}]
    assert outside.news() == []
    outside.lobby.revise(alert, "withdrawn_s = 1")
    assert outside.news(at_s=9 * DAY_S) == [{"event_type": "withdrawn", **message}]
    assert outside.news() == []


def test_slight_old_untrusted_and_overturned_alerts_stay_inside(outside):
    lobby = outside.lobby
    lobby.alert(lobby.face(0), severity="low")
    lobby.alert(lobby.face(-2 * DAY_S))
    lobby.alert(lobby.face(0, zone="new"))
    lobby.revise(lobby.alert(lobby.face(60)), "withdrawn_s = 1")
    assert outside.news() == []
    lobby.db.execute("UPDATE doors SET trusted = 1")
    assert outside.news() == []
    fresh = lobby.alert(lobby.face(120, zone="new"))
    assert [message["alert"] for message in outside.news()] == [fresh]


def test_an_alert_is_sent_again_only_if_it_grows_graver(outside):
    alert = outside.lobby.alert(outside.lobby.face(0), severity="medium")
    sent = []
    for severity in ("medium", "medium", "high", "low"):
        outside.lobby.revise(alert, f"severity = '{severity}'")
        sent += [message["severity"] for message in outside.news()]
    assert sent == ["medium", "high"]


def test_a_burst_waits_for_the_broker_and_keeps_its_order(outside):
    alerts = [outside.lobby.alert(outside.lobby.face(second)) for second in range(120)]
    outside.connected = False
    assert outside.news() == []
    outside.connected = True
    assert [message["alert"] for message in outside.news()] == alerts


def test_the_identity_topic_tells_of_a_link_and_of_its_end(outside):
    outside.lobby.identity("4711", "linked")
    outside.lobby.identity("4712", "learning")
    assert outside.news() == [{"id": "4711", "state": "linked", "confidence": 0.99}]
    assert outside.news() == []
    outside.lobby.db.execute("DELETE FROM identities")
    assert outside.news() == [{"id": "4711", "state": "expired", "confidence": 0}]
    assert outside.lobby.column("SELECT badge FROM announced_links") == []


def test_a_stalled_webhook_delays_no_mqtt_message_and_loses_none(outside, receiver):
    receiver.gate.clear()
    receiver.statuses = [503, 307]
    with outside.notifier(webhook_file=receiver.file, notify_hours=1e6) as notifier:
        alerts = [outside.lobby.alert(outside.lobby.face(second)) for second in (0, 1)]
        wait_until(lambda: receiver.posts)
        notifier.step(time.time())
        assert (len(outside.messages), len(receiver.posts)) == (2, 1)
        receiver.gate.set()
        wait_until(lambda: notifier.warnings)
        wait_until(lambda: len(receiver.posts) == 4 and not notifier.warnings)
    assert [body["alert"] for _, _, body in receiver.posts] == [alerts[0]] * 3 + [alerts[1]]
    assert {(path, authorization) for path, authorization, _ in receiver.posts} == {("/hook?key=1", "Bearer secret")}


def test_a_message_that_the_webhook_rejects_does_not_block_the_next(receiver):
    receiver.statuses = [400]
    webhook = Webhook(receiver.file)
    assert webhook.send(b"{}")
    assert "400" in webhook.problem


@pytest.mark.parametrize(
    "url", ["http://hooks.invalid/secret", "ftp://127.0.0.1/secret", "https://a:secret@hooks.invalid", "secret", ""]
)
def test_an_unsafe_webhook_is_refused_without_repeating_it(tmp_path, url):
    (tmp_path / "url").write_text(url)
    with pytest.raises(InputError) as refusal:
        Webhook(tmp_path / "url")
    assert "secret" not in str(refusal.value)


def test_home_assistant_entities_read_the_real_status_messages(outside):
    with outside.notifier(home_assistant=True) as notifier:
        for _ in range(2):
            notifier.step(START_S, ["gate.1", "gate_1"])
    configs = {config["unique_id"]: config for _, config, retained in outside.messages if retained}
    assert len(configs) == len(outside.messages) == 7
    assert all(re.fullmatch(r"homeassistant/\w+/doorsight/[\w-]+/config", topic) for topic, _, _ in outside.messages)
    assert "wrong-face" in configs["doorsight_central_alert"]["event_types"]

    def state(entity, status):
        template = jinja2.Template(configs[f"doorsight_{entity}"]["value_template"])
        return template.render(value_json=json.loads(msgspec.json.encode(status)))

    failing = BoxStatus(state="online", instance="i", sources=(SourceHealth(name="c", role="camera", state="failing"),))
    assert state("gate__1_problem", failing) == state("gate__1_connected", failing) == "ON"
    assert state("central_problem", CentralStatus(state="online", warnings=("Disk full",))) == "ON"
    lost = CentralStatus(state="lost")
    assert state("central_problem", lost) == state("central_connected", lost) == "OFF"
