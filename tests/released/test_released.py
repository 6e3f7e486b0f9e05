import sqlite3
from collections import Counter
from contextlib import closing
from dataclasses import replace

import pytest

from central.aggregation.aggregator import rebuild
from central.config.policy import Privacy
from central.privacy.erasure import reapply
from central.privacy.tombstones import surviving
from central.store.database import memory_store, open_store
from edge.outbox import Outbox
from protocol.codec import decode
from protocol.messages import Signal
from protocol.receipts import Doubt
from protocol.topics import parse_topic
from replay.recording import read_messages
from tests import released
from tests.central.world import POLICY, alerts, badge, links
from tests.edge.test_outbox import due
from tests.parcels import START_S, coverage, swipe, track

LISTED = replace(POLICY, privacy=Privacy(learn="listed"))
RENAMED_TABLES = {"keepsakes": "retained_tracks"}


def columns(db):
    query = "SELECT m.name, c.name FROM sqlite_schema m, pragma_table_info(m.name) c WHERE m.type = 'table'"
    return set(map(tuple, db.execute(query)))


@pytest.mark.parametrize("name", ["store-1", "store-1-in-use"])
def test_every_row_of_a_released_store_survives_the_migrations(tmp_path, name):
    old_file = released.unpack(name, tmp_path / "old.db")
    released.unpack(name, tmp_path / "central.db")
    with (
        closing(sqlite3.connect(old_file)) as old,
        closing(open_store(tmp_path)) as new,
        closing(memory_store()) as fresh,
    ):
        assert columns(new) == columns(fresh)
        assert new.execute("PRAGMA foreign_key_check").fetchall() == []
        for table in {table for table, _ in columns(old)} - {"sqlite_sequence"}:
            rows = old.execute(f"SELECT * FROM {table}")
            query = f"SELECT {', '.join(each[0] for each in rows.description)} FROM {RENAMED_TABLES.get(table, table)}"
            before = Counter(rows)
            assert before or name == "store-1", table
            assert before <= Counter(map(tuple, new.execute(query))), table


def test_a_rebuild_of_a_released_store_keeps_its_links_and_alerts(tmp_path):
    released.unpack("store-1", tmp_path / "central.db")
    with closing(open_store(tmp_path)) as db:
        stored = links(db), alerts(db)
        rebuild(db, POLICY, 0)
        assert (links(db), alerts(db)) == stored
    assert tuple(map(len, stored)) == (37, 1)


def test_a_released_store_keeps_its_decisions_in_force(tmp_path):
    released.store_in_use(tmp_path)
    late = [Signal(name=card, badge=card, zone="east", start_s=START_S, end_s=START_S) for card in map(badge, (6, 7))]
    with closing(open_store(tmp_path)) as db:
        standing = alerts(db)
        db.execute("DELETE FROM finished_erasures")
        assert reapply(db, tmp_path) == 1
        rebuild(db, LISTED, released.IN_USE_NOW_S)
        assert alerts(db).keys() == standing.keys() and len(standing) == 4
        assert set(links(db).values()) == {badge(person) for person in range(12)} - {badge(7), badge(8)}
        assert surviving(db, late) == late[:1]


def test_a_released_outbox_opens_whole(tmp_path):
    released.unpack("outbox-1", tmp_path / "outbox.db")
    with closing(Outbox(tmp_path)) as outbox:
        pictured, *events = due(outbox)
        assert pictured == track(1, thumbnail=pictured.thumbnail) and pictured.thumbnail.startswith(b"\xff\xd8")
        assert events == [track(2, descriptor=None), swipe(1), Doubt(START_S + 2, START_S + 2)]
        assert (outbox.bookmarks, outbox.health().set_aside) == ({"reader": "row 2"}, 1)
        outbox.settle([row.digest for row in outbox.due(9, ())], ())
        assert set(due(outbox)) == {coverage(3), coverage(3, source="north", role="camera")}


def test_a_released_recording_reads_whole():
    *events, receipt = [decode(parse_topic(each.topic), each.payload) for each, _ in read_messages(released.RECORDING)]
    assert events == [swipe(1), track(2), coverage(3), coverage(3, source="north", role="camera")]
    assert receipt.doubts == (Doubt(START_S - 9, START_S - 8),)
