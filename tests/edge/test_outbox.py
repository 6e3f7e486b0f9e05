import random
import sqlite3
import stat
from contextlib import closing

import pytest

from edge.outbox import Outbox
from protocol.codec import decode, encode
from protocol.errors import InputError
from protocol.messages import MAX_MESSAGE_BYTES, Coverage, Descriptor, Signal
from protocol.receipts import Doubt, digest
from protocol.topics import Address
from tests.parcels import START_S, coverage, swipe, track, unit_vector


@pytest.fixture
def outbox(tmp_path):
    with closing(Outbox(tmp_path / "state")) as box:
        yield box


def opened(row):
    return decode(Address("v1", "lobby", "track" if row.kind == "track" else "signal"), row.payload)


def due(outbox, count=1000):
    return [opened(row) for row in outbox.due(count, ())]


def names(*parcels):
    return [digest(encode(parcel)) for parcel in parcels]


def test_events_and_bookmarks_outlive_a_restart_in_a_private_folder(tmp_path):
    with closing(Outbox(tmp_path / "state")) as first:
        first.add("log", [swipe(1), track(2)], ("log", "row 2"), live=False)
    with closing(Outbox(tmp_path / "state")) as second:
        assert (due(second), second.bookmarks) == ([swipe(1), track(2)], {"log": "row 2"})
    assert stat.S_IMODE((tmp_path / "state").stat().st_mode) == 0o700


def test_open_refuses_a_newer_format(tmp_path):
    with closing(sqlite3.connect(tmp_path / "outbox.db")) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="newer Doorsight"):
        Outbox(tmp_path)


def test_coverage_waits_for_its_own_feed_alone(outbox):
    outbox.add("reader", [swipe(1), coverage(2), swipe(3), coverage(4)], None, live=True)
    outbox.add("camera", [coverage(9, source="north")], None, live=True)
    assert due(outbox) == [coverage(9, source="north"), swipe(1), swipe(3)]
    outbox.settle(names(swipe(1), coverage(9, source="north")), ())
    assert due(outbox) == [coverage(2), swipe(3)]


def test_idle_coverage_writes_nothing_and_is_kept_at_a_stop(tmp_path):
    with closing(Outbox(tmp_path)) as outbox:
        for until in range(1, 200):
            outbox.add("reader", [coverage(until)], None, live=True)
            outbox.settle(names(coverage(until)) if until < 100 else (), ())
        assert (tmp_path / "outbox.db-wal").stat().st_size == 0
    with closing(Outbox(tmp_path)) as outbox:
        assert due(outbox) == [coverage(199)]


def test_the_newest_event_goes_beside_a_backlog(outbox):
    outbox.add("reader", [swipe(number) for number in range(1000)], None, live=True)
    assert {swipe(0), swipe(999)} <= set(due(outbox, 16))


def test_a_refused_event_leaves_a_doubt_ahead_of_its_coverage(outbox):
    outbox.add("reader", [swipe(1), coverage(2)], None, live=True)
    outbox.settle((), names(swipe(1)))
    assert due(outbox) == [Doubt(START_S + 1, START_S + 1)]
    assert outbox.health().set_aside == 1


def test_an_oversized_track_loses_its_thumbnail_or_becomes_a_doubt(outbox):
    huge = track(5, descriptor=Descriptor("test", unit_vector(), bytes(MAX_MESSAGE_BYTES)))
    outbox.add("camera", [track(1, thumbnail=bytes(MAX_MESSAGE_BYTES)), huge], None, live=True)
    assert due(outbox) == [track(1), Doubt(huge.start_s, huge.end_s)]


@pytest.mark.parametrize("seed", range(4))
def test_under_loss_and_the_cap_no_coverage_passes_an_event_that_is_neither_stored_nor_doubted(tmp_path, seed):
    chance, stored, doubts, added, vouched = random.Random(seed), set(), [], [], 0
    with closing(Outbox(tmp_path, cap_bytes=80_000)) as outbox:
        while len(added) < 1500 or not outbox.empty:
            if len(added) < 1500:
                new = [swipe(len(added) + step) for step in range(chance.choice([0, 1, 30]))]
                added += new
                outbox.add("reader", [*new, coverage(max(0, len(added) - 0.5))], None, live=True)
                assert outbox.health().size_bytes <= 80_000
            arrived = [row for row in outbox.due(8, ()) if chance.random() < 0.6]
            for parcel in map(opened, chance.sample(arrived, len(arrived))):
                if isinstance(parcel, Coverage):
                    vouched = max(vouched, parcel.until_s)
                    missing = [each.start_s for each in added if each.start_s <= vouched and each not in stored]
                    assert all(any(doubt.since_s <= at <= doubt.until_s for doubt in doubts) for at in missing)
                elif isinstance(parcel, Signal):
                    stored.add(parcel)
                else:
                    doubts.append(parcel)
            outbox.settle([row.digest for row in arrived], ())
        assert 0 < outbox.health().dropped == len(added) - len(stored)
        assert vouched == START_S + len(added) - 0.5


def test_a_receipted_face_stays_in_no_file_of_a_running_box(outbox, tmp_path):
    face = track(1)
    outbox.add("camera", [face], None, live=True)
    outbox.settle(names(face), [])
    assert not any(face.descriptor.vector in file.read_bytes() for file in (tmp_path / "state").iterdir())
