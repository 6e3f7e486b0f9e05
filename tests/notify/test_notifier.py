"""The alert topic, the webhook and Home Assistant."""

import json
import re
import time

import jinja2
import msgspec
import pytest

from central.notify.sentences import Notice
from central.notify.webhook import Webhook
from protocol.errors import InputError
from protocol.health import BoxStatus, CentralStatus, SourceHealth
from tests.brokers import wait_until
from tests.privacy.lobby import DAY_S, START_S


@pytest.fixture
def hook(tmp_path, web):
    (tmp_path / "webhook").write_text(f"http://{web.address}/hook?key=1\nBearer secret\n")
    return tmp_path / "webhook"


def bodies(web):
    return [json.loads(post.body) for post in web.posts]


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


def test_slight_imported_and_overturned_alerts_stay_inside(outside):
    lobby = outside.lobby
    lobby.alert(lobby.face(0), severity="low")
    lobby.revise(lobby.alert(lobby.face(-2 * DAY_S, stored_s=0)), f"raised_s = {START_S}")
    lobby.revise(lobby.alert(lobby.face(60)), "withdrawn_s = 1")
    fresh = lobby.alert(lobby.face(120))
    assert [message["alert"] for message in outside.news()] == [fresh]


def test_a_new_destination_is_not_sent_the_past(outside):
    _, recent = (outside.lobby.alert(outside.lobby.face(at_s)) for at_s in (-3 * DAY_S, 0))
    assert [message["alert"] for message in outside.news()] == [recent]


def test_what_an_upgrade_finds_in_old_passages_is_not_news(outside):
    lobby = outside.lobby
    before = lobby.face(-9 * DAY_S)
    lobby.db.execute("UPDATE counters SET value = ? WHERE name = 'upgraded_track'", (lobby.row(before),))
    alerts = [lobby.alert(face) for face in (before, lobby.face(-8 * DAY_S))]
    for alert in alerts:
        lobby.revise(alert, f"raised_s = {START_S}")
    assert [message["alert"] for message in outside.news()] == alerts[1:]


def test_an_alert_is_sent_again_only_if_it_grows_graver(outside):
    alert = outside.lobby.alert(outside.lobby.face(0), severity="medium")
    sent = []
    for severity in ("medium", "medium", "high", "low"):
        outside.lobby.revise(alert, f"severity = '{severity}'")
        sent += [message["severity"] for message in outside.news()]
    assert sent == ["medium", "high"]


def test_a_burst_waits_days_for_the_broker_and_keeps_its_order(outside):
    alerts = [outside.lobby.alert(outside.lobby.face(second)) for second in range(120)]
    outside.connection.session = ""
    assert outside.news() == []
    outside.connection.session = "second"
    assert [message["alert"] for message in outside.news(at_s=5 * DAY_S)] == alerts


def test_the_identity_topic_tells_of_a_link_and_of_its_end(outside):
    outside.lobby.identity("4711", "linked")
    outside.lobby.identity("4712", "learning")
    assert outside.news() == [{"id": "4711", "state": "linked", "confidence": 0.99}]
    assert outside.news() == []
    outside.lobby.db.execute("DELETE FROM identities")
    assert outside.news() == [{"id": "4711", "state": "expired", "confidence": 0}]
    assert outside.lobby.column("SELECT badge FROM announced_links") == []


def test_a_stalled_webhook_delays_no_other_destination_and_loses_nothing(outside, web, hook, mailbox):
    web.gate.clear()
    web.statuses = [503, 307]
    alerts = [outside.lobby.alert(outside.lobby.face(second)) for second in (0, 1)]
    others = outside.destination("no such URL", "broken"), outside.destination(mailbox.url)
    with outside.notifier(*others, webhook_file=hook, notify_hours=1e6) as notifier:
        wait_until(lambda: web.posts and mailbox.mails and notifier.warnings)
        notifier.step(time.time())
        assert (len(outside.connection.messages), len(web.posts)) == (2, 1)
        assert notifier.warnings[0].startswith("Destination broken.url is failing")
        web.gate.set()
        wait_until(lambda: len(web.posts) == 4 and len(notifier.warnings) == 1)
    assert [body["alert"] for body in bodies(web)] == [alerts[0]] * 3 + [alerts[1]]
    assert {(post.path, post.authorization) for post in web.posts} == {("/hook?key=1", "Bearer secret")}


def test_the_webhook_gets_a_sentence_and_hears_of_blind_doors(outside, web, hook):
    alert = outside.lobby.alert(outside.lobby.face(0, zone="<!channel>"))
    outside.door(0, "blind")
    with outside.notifier(webhook_file=hook, notify_hours=1e6, url="https://central.example.org/"):
        wait_until(lambda: len(web.posts) == 2)
        outside.door(60, "protected")
        wait_until(lambda: len(web.posts) == 3)
    raised, blind, recovered = bodies(web)
    assert raised["zone"] == "<!channel>"
    assert raised["text"] == (
        "High: someone came in alone without a swipe at ＜!channel＞ on Mon 2 Feb at 03:40:00. "
        f"https://central.example.org/alert?alert={alert}"
    )
    assert (blind["event_type"], blind["reason"]) == ("blind", "Box lobby was stopped.")
    assert (recovered["event_type"], recovered["state"]) == ("recovered", "protected")


def test_a_store_that_cannot_be_written_is_told_without_it(outside, web, hook):
    failing = [True]
    with outside.notifier(webhook_file=hook, store_failing=lambda: bool(failing)):
        wait_until(lambda: web.posts)
        failing.clear()
        wait_until(lambda: len(web.posts) == 2)
    assert [body["event_type"] for body in bodies(web)] == ["blind", "recovered"]


def test_a_message_that_the_webhook_rejects_does_not_block_the_next(web, hook):
    web.statuses = [400]
    assert "400" in Webhook(hook).send(Notice("", "", "", False), {})


@pytest.mark.parametrize(
    "url", ["http://hooks.invalid/secret", "ftp://127.0.0.1/secret", "https://a:secret@hooks.invalid", "secret", ""]
)
def test_an_unsafe_webhook_is_refused_without_repeating_it(tmp_path, url):
    (tmp_path / "url").write_text(url)
    with pytest.raises(InputError) as refusal:
        Webhook(tmp_path / "url")
    assert "/secret" not in str(refusal.value) and ":secret" not in str(refusal.value)


def test_home_assistant_entities_read_the_real_status_messages(outside):
    messages = outside.connection.messages
    with outside.notifier(home_assistant=True) as notifier:
        for _ in range(2):
            notifier.step(START_S, ["gate.1", "gate_1"])
    configs = {config["unique_id"]: config for _, config, retained in messages if retained}
    assert len(configs) == len(messages) == 7
    assert all(re.fullmatch(r"homeassistant/\w+/doorsight/[\w-]+/config", topic) for topic, _, _ in messages)
    assert "wrong-face" in configs["doorsight_central_alert"]["event_types"]

    def state(entity, status):
        template = jinja2.Template(configs[f"doorsight_{entity}"]["value_template"])
        return template.render(value_json=json.loads(msgspec.json.encode(status)))

    failing = BoxStatus(state="online", instance="i", sources=(SourceHealth(name="c", role="camera", state="failing"),))
    assert state("gate__1_problem", failing) == state("gate__1_connected", failing) == "ON"
    assert state("central_problem", CentralStatus(state="online", warnings=("Disk full",))) == "ON"
    lost = CentralStatus(state="lost")
    assert state("central_problem", lost) == state("central_connected", lost) == "OFF"
