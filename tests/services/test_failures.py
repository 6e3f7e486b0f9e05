"""Real processes on a real Mosquitto, with things going wrong."""

import random
import time

import msgspec
import numpy as np
import pytest
from paho.mqtt.publish import single

from edge.uplink import Uplink
from protocol.codec import encode
from protocol.connection import Connection
from protocol.messages import VECTOR_DTYPE, Coverage
from protocol.topics import topic
from tests.brokers import wait_until
from tests.parcels import START_S, coverage, swipe, track
from tests.services.processes import CentralService, retained_status

HOUR_S = 3600


@pytest.mark.timeout(600)
def test_thirty_kills_lose_and_repeat_nothing(mosquitto, central, start_box, month):
    chance, box = random.Random(0), start_box()
    victims, parts = [mosquitto, central, box] * 10, iter(month.parts(30 * 4))
    chance.shuffle(victims)
    for victim in victims:
        before = len(central.names())
        box.give(next(parts))
        wait_until(lambda before=before: len(central.names()) > before)
        for _ in range(3):
            box.give(next(parts))
        time.sleep(chance.uniform(0, 0.04))
        victim.kill()
        victim.start()
    wait_until(box.drained)
    month.check_conclusions(central)


def test_a_days_backlog_drains_behind_live_events_and_ahead_of_its_coverage(tmp_path, mosquitto, launch, start_box):
    box, count = start_box(), 20_000
    for start in range(0, count, 1000):
        day = [swipe(number, time_s=START_S + number * 4.32) for number in range(start, start + 1000)]
        box.give([*day, coverage(day[-1].end_s - START_S)])
    wait_until(box.taken)
    central = launch(CentralService(tmp_path / "central", mosquitto.settings))
    wait_until(lambda: central.rows("SELECT 1 FROM signals LIMIT 1"))
    box.give([track(1, time_s=START_S + 86_400)])
    passed_at = []

    def watch():
        [(live, swipes, vouched, stored)] = central.rows(
            """SELECT (SELECT count(*) FROM tracks), (SELECT count(*) FROM signals), reach,
               (SELECT count(*) FROM signals WHERE start_s <= reach) FROM (SELECT max(until_s) reach FROM coverage)"""
        )
        assert vouched is None or stored == round((vouched - START_S) / 4.32) + 1
        passed_at.extend([swipes] * live)
        return live and box.drained()

    wait_until(watch)
    assert passed_at[0] < count == len(central.names()) - 1


def test_a_full_disk_at_central_receipts_nothing_shows_and_recovers(central, start_box):
    box = start_box()
    box.give([swipe(0)])
    wait_until(box.drained)
    central.fill_disk()
    box.give([track(1), swipe(2)])
    wait_until(lambda: "Storing events is failing" in central.warnings())
    assert central.names() == ["s0"] and not box.drained()
    central.fill_disk(full=False)
    wait_until(box.drained)
    assert central.names() == ["s0", "s2", "t1"]
    wait_until(lambda: "Storing" not in central.warnings())


def test_a_full_disk_on_a_box_shows_and_recovers(central, start_box):
    box = start_box().wait_for("READY=1")
    box.fill_disk()
    box.give([track(1), swipe(2), coverage(3)])
    wait_until(lambda: "lobby: Its outbox cannot be written" in central.warnings())
    assert central.names() == central.rows("SELECT * FROM coverage") == []
    box.fill_disk(full=False)
    wait_until(box.drained)
    assert central.names() == ["s2", "t1"]
    assert central.rows("SELECT box FROM doubts") == [("lobby",)]


def test_swipes_dropped_at_the_cap_are_counted_and_accuse_nobody(tmp_path, mosquitto, launch, start_box, month):
    by_camera = [event for event in month.events if hasattr(event, "camera") or getattr(event, "role", "") == "camera"]
    readers = start_box("readers", cap_bytes=160_000)
    readers.give([event for event in month.events if event not in by_camera])
    wait_until(readers.taken)
    central = launch(CentralService(tmp_path / "central", mosquitto.settings))
    with Uplink("lobby", mosquitto.settings, tmp_path / "cameras") as cameras:
        cameras.send("cameras", by_camera)
        wait_until(lambda: cameras.drained and readers.drained())
    dropped = wait_until(lambda: retained_status(mosquitto.settings, "readers")["outbox"]["dropped"])
    assert 50 < dropped == len(month.names) - len(central.names()) < 550
    _, alerts = central.conclusions()
    assert alerts.keys() & month.alerts.keys()
    assert central.rows("SELECT name FROM alerts JOIN doubts ON time_s BETWEEN since_s AND until_s") == []
    month.check_few_others(alerts)
    wait_until(lambda: f"dropped {dropped} events" in central.warnings())


def test_bad_messages_are_set_aside_and_counted_and_block_nothing(mosquitto, central, start_box):
    box, not_finite = start_box(), track(2, vector=np.full(64, np.nan, VECTOR_DTYPE).tobytes())
    box.give([track(1), not_finite, track(3), coverage(9)])
    wait_until(box.drained)
    for subject, payload in (
        (topic("lobby", "track"), b"\xc1 not msgpack"),
        (topic("lobby", "status"), b"{]"),
        (topic("lobby", "signal"), bytes(100_000)),
        ("doorsight/v2/lobby/signal", encode(swipe(4))),
    ):
        single(subject, payload, hostname="127.0.0.1", port=mosquitto.port)
    box.give([swipe(5)])
    wait_until(box.drained)
    counts = ("2 malformed", "1 non-finite", "1 oversized", "1 wrong-version")
    wait_until(lambda: all(count in central.warnings() for count in counts))
    assert central.names() == ["s5", "t1", "t3"]
    assert central.rows("SELECT box FROM doubts WHERE ? BETWEEN since_s AND until_s", not_finite.time_s) == [("lobby",)]


def test_two_boxes_with_one_name_are_reported_and_both_delivered(central, start_box):
    twins = [start_box(folder, "lobby") for folder in ("first", "second")]
    for number, twin in enumerate(twins):
        twin.give([swipe(number)])
    wait_until(lambda: "lobby: Two boxes" in central.warnings())
    wait_until(lambda: central.names() == ["s0", "s1"])


def test_a_wrong_or_jumping_clock_warns_and_raises_no_alert(tmp_path, mosquitto, central, start_box):
    """At each door, someone enters in the minute for which the reader's clock claims that nobody swiped."""
    errors_s = {"right": 0, "behind": -HOUR_S, "ahead": HOUR_S, "jumping": -HOUR_S}
    boxes = {name: start_box(name, clock_error_s=0 if name == "jumping" else errors_s[name]) for name in errors_s}
    with Uplink("cameras", mosquitto.settings, tmp_path / "cameras") as cameras:
        for number, (name, box) in enumerate(boxes.items()):
            box.give([swipe(number)])
            wait_until(box.drained)
            claimed_s = time.time() + errors_s[name]
            span = Coverage(source=name, role="swipe", zones=(name,), since_s=claimed_s - 20, until_s=claimed_s + 45)
            box.give(errors_s[name])
            box.give([span])
            wait_until(box.drained)
            entry = track(number, time_s=claimed_s, zone=name, camera=name)
            cameras.send(name, [entry, msgspec.structs.replace(span, role="camera")])
        boxes["jumping"].give(0)
        wait_until(lambda: cameras.drained)
    central.conclusions()
    assert central.rows("SELECT zone, kind FROM alerts") == [("right", "unbadged")]
    told = ("behind: Its clock is 3600 s behind", "ahead: Its clock is 3600 s ahead", "jumping: Its clock jumped")
    wait_until(lambda: all(warning in central.warnings() for warning in told))
    assert "right:" not in central.warnings()


def test_home_assistant_is_told_again_when_the_broker_restarts(tmp_path, mosquitto, launch):
    launch(CentralService(tmp_path, mosquitto.settings, tables="home_assistant = true"))
    for _ in range(2):
        with Connection(mosquitto.settings, ["homeassistant/event/#"]) as listener:
            wait_until(lambda: listener.receive(0.1))
        mosquitto.kill()
        mosquitto.start()


def test_central_repairs_a_store_that_proves_damaged_while_it_runs(central, start_box):
    box = start_box()
    box.give([swipe(1)])
    wait_until(box.drained)
    [(page,)] = central.rows("SELECT rootpage FROM sqlite_schema WHERE name = 'vectors'")
    with (central.state / "central.db").open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(bytes(4096))
    box.give([track(2)])
    wait_until(box.drained)
    assert central.names() == ["s1", "t2"]
    wait_until(lambda: "store was damaged, and was repaired" in central.warnings())
