"""Break each source of a door: the alert is delivered, or the door's state changes within two minutes."""

import time
from contextlib import closing
from dataclasses import dataclass

import pytest
from msgspec.structs import replace

from central.aggregation.aggregator import rebuild
from central.config.daemon import CentralConfig, CentralSettings
from central.monitoring.metrics import render_metrics
from central.notify.notifier import Notifier
from central.operations.boxes import forget_box
from central.privacy.audit import AuditContext
from central.privacy.retention import DAY_S, expire
from central.service.faults import FaultRegister
from central.service.ingest import Ingest
from central.service.status import StatusReporter
from central.store.database import open_store
from central.store.doors import door_history
from central.store.rebuilds import note_failed_rebuild
from formats.access.liveness import GRACE_S, PATIENCE_S
from protocol.codec import encode
from protocol.connection import Message
from protocol.health import BoxStatus, CentralStatus, Clock, SourceHealth, Stretch
from protocol.messages import MAX_MESSAGE_BYTES, Coverage, Track
from protocol.settings import Broker
from protocol.topics import topic
from tests.central.world import POLICY, World, badge
from tests.notify.outside import FakeConnection
from tests.parcels import message

STRANGER = 50
LIMIT_S = 120


@dataclass
class Feed:
    """One source of the north door, as its box runs it."""

    box: str
    role: str
    since_s: float
    state: str = "running"
    continuous: bool = True
    vouching: bool = True


class LiveDoor:
    """Central's parts on a simulated clock, with a door that has a camera on one box and a reader on another."""

    def __init__(self, folder, monkeypatch, rounds):
        self.folder, self.db, self.world = folder, open_store(folder), World()
        self.db.execute("PRAGMA synchronous = OFF")
        monkeypatch.setattr(time, "time", lambda: self.world.now_s)
        start_s = self.world.start_s
        self.feeds = {"north": Feed("cameras", "camera", start_s), "reader": Feed("readers", "swipe", start_s)}
        self.boxes = {"cameras": "online", "readers": "online"}  # also stopped, cut off, or ahead by an hour
        self.waiting = []  # events that have not reached central
        self.config = CentralConfig(state=folder, broker=Broker(), policy=POLICY, settings=CentralSettings())
        self.connection = FakeConnection()
        self.start_central()
        for person in list(range(12)) * rounds:
            self.world.enter(person)
        self.wait(5)
        self.sent()
        self.wait(30)

    def start_central(self):
        self.status = StatusReporter(self.config, self.db, self.connection, FaultRegister())
        self.ingest = Ingest(self.db, self.status.fleet, thumbnails=False)

    def wait(self, duration_s):
        for _ in range(duration_s // 5):
            self.world.now_s += 5
            self.waiting += self.world.events
            self.world.events.clear()
            for box in self.boxes:
                self.ingest.take(self._messages(box))
            self.ingest.commit(self.world.now_s)
            self.status.survey(self.world.now_s)

    def enter(self, person, card=None):
        """Two minutes pass."""
        self.world.enter(person, cards={person: card})
        self.world.now_s -= 100
        self.wait(LIMIT_S)

    def sent(self):
        """The kinds of the alerts that go out now."""
        rebuild(self.db, POLICY, self.world.now_s)
        self.connection.messages.clear()
        with Notifier(self.config, self.connection) as notifier:
            notifier.step(self.world.now_s)
        return [body["event_type"] for name, body, _ in self.connection.messages if name == topic("central", "alert")]

    @property
    def health(self):
        (door,) = self.status.health().doors
        return door

    def history(self):
        return [period.state for period in door_history(self.db, 0, 2**33)]

    def _messages(self, box):
        if self.boxes[box] == "cut off":
            return []
        now_s, feeds = self.world.now_s, {name: feed for name, feed in self.feeds.items() if feed.box == box}
        sources = tuple(
            SourceHealth(name=name, role=feed.role, state=feed.state, zones=("north",), continuous=feed.continuous)
            for name, feed in feeds.items()
        )
        base_s = 3600 * (self.boxes[box] == "ahead")
        stretch = Stretch(boot="boot", since_s=now_s + base_s - 5, until_s=now_s + base_s, base_s=base_s, trusted=True)
        clock = Clock(stretches=(stretch,), monotonic_s=now_s, synchronised=True, central_s=now_s)
        state = "stopped" if self.boxes[box] == "stopped" else "online"
        status = BoxStatus(state=state, instance="one", sources=sources, clock=clock)
        events = [event for event in self.waiting if isinstance(event, Track) == (box == "cameras")]
        self.waiting = [event for event in self.waiting if event not in events]
        events += [
            Coverage(source=name, role=feed.role, zones=("north",), since_s=feed.since_s, until_s=now_s)
            for name, feed in feeds.items()
            if (feed.state, feed.vouching, state) == ("running", True, "online")
        ]
        return [Message(topic(box, "status"), encode(status), False, now_s), *(message(each, box) for each in events)]


@pytest.fixture
def door(tmp_path, monkeypatch, request):
    door = LiveDoor(tmp_path, monkeypatch, getattr(request, "param", 5))
    with closing(door.db):
        yield door


def add_source(door, name, role, **facts):
    door.feeds[name] = Feed("cameras" if role == "camera" else "readers", role, door.world.now_s, **facts)
    door.wait(10)


BREAKS = {
    "camera fails": (lambda door: setattr(door.feeds["north"], "state", "failing"), "Camera north is failing"),
    "camera hangs": (lambda door: setattr(door.feeds["north"], "vouching", False), "Camera north is silent"),
    "camera removed": (lambda door: door.feeds.pop("north"), "no longer in its box's settings"),
    "reader fails": (lambda door: setattr(door.feeds["reader"], "state", "failing"), "Reader reader is failing"),
    "reader hangs": (lambda door: setattr(door.feeds["reader"], "vouching", False), "Reader reader is silent"),
    "reader removed": (lambda door: door.feeds.pop("reader"), "No reader or log"),
    "camera's box stopped": (lambda door: door.boxes.update(cameras="stopped"), "Box cameras was stopped"),
    "reader's box cut off": (lambda door: door.boxes.update(readers="cut off"), "Box readers is not reporting"),
    "clock wrong": (lambda door: door.boxes.update(readers="ahead"), "clock of box readers"),
    "broker lost": (lambda door: setattr(door.connection, "problem", "refused"), "cannot reach the broker"),
}


@pytest.mark.parametrize("door", [0], indirect=True)
@pytest.mark.parametrize(("damage", "reason"), BREAKS.values(), ids=BREAKS)
def test_a_door_that_loses_its_only_camera_or_reader_is_blind_within_two_minutes(door, damage, reason):
    assert door.health.state == "learning"
    damage(door)
    door.wait(LIMIT_S)
    assert (door.health.state, reason in door.health.reason, bool(door.health.remedy)) == ("blind", True, True)
    assert door.history()[-1] == "blind"


@pytest.mark.parametrize("name", ["north", "reader"])
def test_a_renamed_source_changes_nothing(door, name):
    feed = door.feeds.pop(name)
    add_source(door, "renamed", feed.role)
    door.enter(STRANGER)
    assert (door.sent(), door.health.state, door.history()[-1]) == (["unbadged"], "protected", "protected")
    assert "blind" not in door.history()


def test_a_replaced_box_impairs_its_door_until_it_is_forgotten(door):
    door.boxes["old"], door.feeds["old"] = "online", Feed("old", "camera", door.world.now_s)
    door.wait(10)
    door.boxes["old"] = "cut off"
    door.enter(STRANGER, badge(3))
    assert (door.sent(), door.health.state) == (["wrong-face"], "impaired")
    assert "forget-box old" in door.health.remedy
    forget_box(AuditContext(door.db, door.folder, POLICY, "test", door.world.now_s), "old", None)
    door.wait(5)
    assert door.health.state == "protected"


def test_a_door_carries_on_when_one_of_two_cameras_dies(door):
    add_source(door, "second", "camera")
    door.feeds["second"].state = "failing"
    door.enter(STRANGER, badge(3))
    assert (door.sent(), door.health.state) == (["wrong-face"], "impaired")
    assert [camera.working for camera in door.health.cameras] == [True, False]


def test_a_second_logs_gap_and_its_end_veto_nothing(door):
    for _ in range(2):
        add_source(door, "export", "swipe", continuous=False)
        door.feeds["export"].vouching = False
        door.wait(LIMIT_S)
        door.enter(STRANGER + len(door.world.truth))
    assert (door.sent(), door.health.state) == (["unbadged"] * 2, "protected")


def test_with_one_of_two_readers_dead_a_wrong_face_is_sent_and_a_missing_swipe_waits(door):
    add_source(door, "keypad", "swipe")
    door.feeds["keypad"].state = "failing"
    door.wait(10)
    door.enter(STRANGER)
    door.enter(STRANGER + 1, badge(3))
    assert (door.sent(), door.health.state) == (["wrong-face"], "impaired")
    door.feeds["keypad"].state = "running"  # it had kept its swipes, and vouches for that time
    door.wait(5)
    assert door.sent() == ["unbadged"]


@pytest.mark.parametrize("door", [1], indirect=True)
def test_a_door_with_few_swipes_sends_its_alerts_and_says_that_it_is_learning(door):
    door.enter(STRANGER)
    assert (door.sent(), door.health.state) == (["unbadged"], "learning")


@pytest.mark.parametrize(("box", "days"), [("readers", 2), ("readers", 8), ("cameras", 2)])
def test_a_box_that_returns_after_days_has_its_alerts_sent(door, box, days):
    door.boxes[box] = "cut off"
    door.enter(STRANGER)
    assert door.sent() == []
    for _ in range(days):
        door.world.now_s += DAY_S
        door.wait(5)
        expire(door.db, POLICY, door.world.now_s)
    door.boxes[box] = "online"
    door.wait(5)
    assert (door.sent(), door.health.state) == (["unbadged"], "protected")


def test_a_reader_with_no_sign_of_life_accuses_nobody_and_blinds_the_door_once_people_come(door):
    door.feeds["reader"].state = "quiet"
    door.wait(LIMIT_S)
    assert door.health.state == "impaired"
    for person in (1, 2, STRANGER):
        door.enter(person)
    assert door.sent() == door.db.execute("SELECT * FROM alerts").fetchall() == []
    door.wait(5)
    assert (door.health.state, "nothing is heard from its reader" in door.health.reason) == ("blind", True)


def test_a_lull_at_a_reader_with_no_heartbeat_never_blinds_the_door(door):
    door.feeds["reader"].vouching = False
    door.wait(int(PATIENCE_S - GRACE_S) + 5)
    assert door.health.state == "protected"
    door.feeds["reader"].state = "quiet"
    door.wait(LIMIT_S)
    assert door.history()[-2:] == ["protected", "impaired"]


def test_a_log_that_vouches_by_the_clock_and_gets_no_rows_impairs_its_door(door):
    for person in range(5):
        assert door.health.state == "protected"
        door.enter(STRANGER + person)
        door.sent()
        door.wait(5)
    assert (door.health.state, door.health.reason) == ("impaired", "People keep coming in, and no swipe is heard.")


def test_a_second_log_that_cannot_be_read_leaves_the_first_to_carry_on(door):
    door.feeds["reader"].continuous = False
    add_source(door, "export", "swipe", continuous=False, state="failing")
    door.enter(STRANGER)
    assert (door.sent(), door.health.state) == (["unbadged"], "impaired")


def test_a_log_that_stops_coming_blinds_its_door(door):
    door.feeds["reader"].continuous = door.feeds["reader"].vouching = False
    door.wait(10)
    door.enter(STRANGER)
    assert (door.sent(), door.health.state) == ([], "impaired")
    door.world.now_s += 2 * DAY_S
    door.wait(5)
    assert door.health.state == "blind"


def test_a_camera_that_runs_and_sees_nobody_blinds_its_door(door):
    for person in range(8):
        assert door.health.state == "protected"
        door.world.swipe(badge(person), door.world.now_s + 30)
        door.wait(100)
    assert (door.health.state, "Nobody was seen" in door.health.reason) == ("blind", True)


def test_failing_rebuilds_and_the_models_faults_show_on_the_door(door):
    note_failed_rebuild(door.db)
    door.wait(5)
    assert door.health.state == "impaired" and "Rebuilds are failing" in door.status.health().warnings[0]
    door.db.execute("UPDATE doors SET fault = 'The clocks disagree. Set them.', blinded = TRUE")
    door.wait(5)
    assert (door.health.state, door.health.reason, door.health.remedy) == ("blind", "The clocks disagree.", "Set them.")


@pytest.mark.parametrize("door", [0], indirect=True)
def test_a_restart_is_not_recorded_and_a_flickering_fault_is_recorded_once(door):
    def flicker(times):
        for _ in range(times):
            for state in ("failing", "running"):
                door.feeds["north"].state = state
                door.wait(10)

    flicker(1)
    assert door.history() == ["learning"]
    flicker(10)
    door.wait(30)
    assert door.history() == ["learning", "blind", "learning"]


@pytest.mark.parametrize("door", [0], indirect=True)
def test_centrals_own_absence_counts_as_blind_and_a_dead_box_stays_blind_across_it(door):
    door.boxes["cameras"] = "cut off"
    door.world.now_s += 3600
    door.start_central()
    door.wait(LIMIT_S)
    _, away, dead = door_history(door.db, 0, 2**33)
    assert away.reason == "Central was not running." and 3600 < away.until_s - away.since_s < 3700
    assert (dead.state, dead.ongoing, dead.since_s) == ("blind", True, away.until_s)


@pytest.mark.parametrize("door", [0], indirect=True)
def test_the_status_and_the_metrics_give_the_state_the_reason_and_the_remedy(door):
    door.boxes["cameras"] = "stopped"
    door.feeds["north"].state = "failing"  # the signal reached the camera first
    door.wait(5)
    door.status.report("online")
    status = door.connection.messages[-1][1]
    why = {"reason": "Box cameras was stopped.", "remedy": door.health.remedy}
    assert status["doors"] == [{"zone": "north", "state": "blind", **why, "counts_bodies": False}]
    assert not any("failing" in warning for warning in status["warnings"])
    metrics = render_metrics(door.status.health(), door.folder).decode()
    assert 'doorsight_door_state{state="blind",zone="north"} 1.0' in metrics
    assert 'doorsight_door_info{reason="Box cameras was stopped.",remedy="Start it.' in metrics


@pytest.mark.parametrize("door", [0], indirect=True)
def test_the_status_of_hundreds_of_doors_fits_one_message(door):
    span = Coverage(source="many", role="camera", zones=(), since_s=1, until_s=2)
    door.ingest.take([message(replace(span, zones=(f"door {number}",))) for number in range(300)])
    door.wait(5)
    door.status.report("online")
    status = door.connection.messages[-1][1]
    assert status["warnings"] and status["doors"][0]["state"] == "blind"
    assert MAX_MESSAGE_BYTES / 2 < len(encode(CentralStatus(**status))) <= MAX_MESSAGE_BYTES
