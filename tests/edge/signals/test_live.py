import json
import os
import threading

import pytest

from edge.signals import readers
from edge.signals.payloads import read_payload
from edge.signals.readers import LiveReader, ReaderPoll
from edge.signals.settings import MqttReader, SerialReader
from protocol.connection import Connection
from tests.brokers import wait_until
from tests.edge.signals.reading import BERLIN, Outcome, running

TOPIC = "tele/door/SENSOR"


def reader(**settings):
    return MqttReader(**{"source": "mqtt://", "topic": TOPIC, "zone": "north"} | settings)


def wiegand(uid, size=26):
    return json.dumps({"Time": "2026-11-02T08:00:04", "Wiegand": {"UID": uid, "Size": size}}).encode()


def play(*heard):
    source = LiveReader(reader(preset="tasmota"), "north", BERLIN, lambda _: iter(heard))
    return Outcome.of(source.batches(threading.Event(), {}))


@pytest.mark.parametrize(
    ("settings", "payload", "reading"),
    [
        ({"preset": "tasmota"}, wiegand(4711), ("4711", "granted")),
        ({"preset": "tasmota", "card": "hex"}, wiegand("5A0144h"), ("5898564", "granted")),
        ({"preset": "tasmota"}, b'{"PN532": {"UID": "94D8FC5F", "DATA": ""}}', ("94D8FC5F", "granted")),
        ({"preset": "tasmota"}, wiegand(123456789, 4), "keypad"),
        ({"field": "Wiegand.UID"}, wiegand(1234, 8), "keypad"),
        ({"preset": "tasmota"}, wiegand(0), "unreadable"),
        ({"preset": "tasmota"}, b'{"AM2301": {"Temperature": 21}}', "other"),
        ({"preset": "tasmota"}, b"\xff{", "unreadable"),
        (
            {"preset": "esp-rfid"},
            b'{"uid": "a1b2c3d4", "isKnown": "false", "access": "Denied"}',
            ("a1b2c3d4", "refused"),
        ),
        ({"preset": "esp-rfid"}, b'{"uid": "a1b2c3d4", "access": ["Disabled", "Always"]}', ("a1b2c3d4", "granted")),
        (
            {"preset": "esp-rfid"},
            b'{"uid": "a1b2c3d4", "isKnown": "true", "access": "Expired"}',
            ("a1b2c3d4", "refused"),
        ),
        ({"preset": "esp-rfid"}, b'{"type": "heartbeat"}', "other"),
        ({"preset": "esp-rfid"}, b'{"uid": "a1b2c3d4", "access": "Wrong pin code"}', ("a1b2c3d4", "refused")),
        ({"preset": "esp-rfid"}, b'{"uid": " ", "access": "Always", "username": "Button"}', ("", "granted", "")),
        ({"preset": "esp-rfid"}, b'{"uid": "a1b2", "access": "Admin", "username": "A"}', ("a1b2", "granted", "A")),
        ({"preset": "esp-rfid", "card": "hex"}, b'{"uid": "a3b7c12", "access": "Always"}', ("unpadded:a3b7c12",)),
        ({"field": "a.card", "result_field": "ok"}, b'{"a": {"card": "0042"}, "ok": false}', ("0042", "refused")),
        ({}, b"123456", "keypad"),
        ({}, b"12345678#", "keypad"),
        ({}, b"PIN:12345678", "unreadable"),
        ({"pattern": r"CARD (\d+)"}, b"CARD 4711", ("4711", "granted")),
    ],
)
def test_payloads(settings, payload, reading):
    read = read_payload(payload, reader(**settings))
    assert (read if isinstance(read, str) else read[: len(reading)]) == reading


def test_a_held_card_counts_once_and_again_after_a_pause():
    shown = [(100, 1), (102, 1), (103, 2), (104, 1), (106, 1), (110, 1)]
    outcome = play(*(ReaderPoll(time_s, "a", [(time_s, wiegand(uid))]) for time_s, uid in shown))
    assert [(signal.start_s, signal.badge) for signal in outcome.signals] == [(100, "1"), (103, "2"), (110, "1")]


@pytest.mark.parametrize(("after", "state"), [([], "failing"), ([wiegand(2)], "running")])
def test_a_reader_fails_while_its_messages_cannot_be_read(after, state):
    payloads = [(100, payload) for payload in [wiegand(1), *[b"garbled"] * 10, *after]]
    source = LiveReader(reader(preset="tasmota"), "north", BERLIN, lambda _: iter([ReaderPoll(100, "a", payloads)]))
    list(source.batches(threading.Event(), {}))
    assert source.health().state == state


def test_a_lost_link_or_a_jump_of_the_clock_breaks_the_span():
    looks = [(100, "a"), (101, "a"), (102, ""), (103, "b"), (104, "b"), (900, "b"), (901, "b")]
    assert [span.since_s for span in play(*(ReaderPoll(*look) for look in looks)).coverage] == [100, 103, 900]


@pytest.mark.parametrize(("card_first", "vouched"), [(False, False), (True, True)])
def test_a_pin_alone_is_not_vouched_for(card_first, vouched):
    payloads = {101: [(101, wiegand(7))] * card_first, 103: [(103, wiegand(1234, 4))]}
    outcome = play(*(ReaderPoll(time_s, "a", payloads.get(time_s, [])) for time_s in range(100, 150)))
    assert outcome.vouches("north", 110) == vouched
    assert outcome.vouches("north", 140)


@pytest.mark.parametrize(
    ("beats", "supervised", "vouched", "state"),
    [
        ((100, 160, 220), False, [130, 235], "quiet"),
        (range(100, 221, 30), False, [130, 235], "failing"),
        (range(100, 221, 30), True, [130, 235, 245], "failing"),
        ((100, 101, 150, 200, 220), True, [130, 235, 245, 290], "running"),
    ],
)
def test_a_reader_that_falls_silent_with_no_last_will_stops_vouching(beats, supervised, vouched, state):
    payloads = {time_s: [(time_s, b'{"Uptime": 1}')] for time_s in beats}
    polls = (ReaderPoll(time_s, "a", payloads.get(time_s, []), supervised=supervised) for time_s in range(98, 320))
    source = LiveReader(reader(preset="tasmota"), "north", BERLIN, lambda _: polls)
    outcome = Outcome.of(source.batches(threading.Event(), {}))
    assert [time_s for time_s in (130, 235, 245, 290) if outcome.vouches("north", time_s)] == vouched
    assert source.health().state == state


@pytest.mark.parametrize(
    ("readable", "settings", "state"),
    [
        ("#", {"preset": "tasmota"}, "running"),
        ("#", {}, "quiet"),
        ("other/#", {"preset": "tasmota"}, "failing"),
        ("wills/#", {"availability_topic": "wills/door"}, "quiet"),
    ],
)
def test_a_reader_that_cannot_be_heard_neither_runs_nor_vouches(
    mosquitto, tmp_path, monkeypatch, readable, settings, state
):
    monkeypatch.setattr(readers, "STARTING_S", 0.6)
    mosquitto.kill()
    (tmp_path / "acl").write_text(f"topic write #\ntopic read {readable}\n")
    mosquitto.start("allow_anonymous true", f"acl_file {tmp_path / 'acl'}")
    with Connection(mosquitto.settings) as device:
        assert device.wait_connected(30)
        assert all(
            device.publish(will, b"Online", retain=True, confirm=True) for will in ("tele/door/LWT", "wills/door")
        )
        with running(reader(**settings), mosquitto.settings) as (source, said):
            wait_until(lambda: source.health().state == state and (state != "running" or said().coverage))
    assert bool(said().coverage) == (state == "running")


def test_mqtt_reader_ignores_retained_swipes_and_pins_and_heeds_the_last_will(broker, caplog):
    with Connection(broker) as device:
        assert device.wait_connected(30)
        assert device.publish(TOPIC, wiegand(1111111), retain=True, confirm=True)
        assert device.publish("tele/door/LWT", b"Online", retain=True, confirm=True)
        with running(reader(preset="tasmota"), broker) as (source, said):
            wait_until(lambda: said().coverage)
            for payload in (wiegand(5898564), wiegand(97531864, 4), wiegand(5898564), wiegand(2222222)):
                assert device.publish(TOPIC, payload, confirm=True)
            wait_until(lambda: len(said().signals) == 2)
            device.publish("tele/door/LWT", b"Offline")
            wait_until(lambda: source.health().state == "failing")
    assert said().badges == ["5898564", "2222222"]
    assert "97531864" not in repr((said(), source.health(), caplog.text))


def test_serial_reader_frames_cards_and_comes_back_after_unplugging(tmp_path):
    device = tmp_path / "reader"
    with running(SerialReader(source=f"serial://{device}", zone="north")) as (source, said):
        for count, data in enumerate([b"1234#\r\n0005898564\r\n0005898564\r\n", b"\x020A005A01441F\x03"], 1):
            wait_until(lambda: source.health().state == "failing")
            master, slave = os.openpty()
            device.symlink_to(os.ttyname(slave))
            wait_until(lambda: source.health().state == "running")
            os.write(master, data)
            wait_until(lambda: len(said().signals) == count)  # noqa: B023
            device.unlink()
            os.close(master)
            os.close(slave)
    assert said().badges == ["0005898564", "0A005A01441F"]
    assert source.health().counts == {"keypad": 1, "signals": 2, "repeats": 1}
