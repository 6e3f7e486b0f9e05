import random
import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from central.aggregation.aggregator import rebuild
from central.operations.repair import repair_if_damaged, repair_warnings
from central.privacy.tombstones import surviving
from central.store.copies import expire_copies
from central.store.database import open_store, wipe_deleted
from formats.salvage.pages import PAGE_BYTES
from protocol.errors import InputError
from protocol.messages import Signal
from tests import released
from tests.central.world import POLICY, START_S, World, alerts, badge, links
from tests.edge.test_outbox_repair import overwrite


def contents(state):
    with closing(open_store(state)) as db:
        assert db.execute("PRAGMA integrity_check").fetchone()[0] == "ok"
        assert db.execute("PRAGMA foreign_key_check").fetchall() == []
        tables = db.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall()
        rows = {table: set(map(tuple, db.execute(f"SELECT * FROM {table}"))) for (table,) in tables}
    return {table: found for table, found in rows.items() if table not in ("counters", "sqlite_sequence")}


def root_page(file, name):
    with closing(sqlite3.connect(file)) as db:
        return db.execute("SELECT rootpage FROM sqlite_schema WHERE name = ?", (name,)).fetchone()[0]


def first_leaf(file, name):
    page = file.read_bytes()[(root_page(file, name) - 1) * PAGE_BYTES :]
    return int.from_bytes(page[int.from_bytes(page[12:14]) :][:4])


@pytest.fixture
def file(tmp_path):
    return released.store_in_use(tmp_path / "state")


@pytest.fixture
def whole(tmp_path):
    released.store_in_use(tmp_path / "whole")
    return contents(tmp_path / "whole")


def test_a_sound_store_is_left_alone(file):
    assert repair_if_damaged(file.parent) is None
    assert repair_warnings(file.parent) == []


@pytest.mark.parametrize("migrated", [False, True])
@pytest.mark.parametrize("tree", [None, "tracks", "signals", "vectors", "signals_by_zone"])
def test_losing_the_header_a_root_or_an_index_loses_no_row(file, whole, tree, migrated):
    if migrated:
        open_store(file.parent).close()
    overwrite(file, root_page(file, tree) if tree else 1)
    note = repair_if_damaged(file.parent)
    assert repair_warnings(file.parent) == [note] and "Check central's disk" in note
    assert contents(file.parent) == whole


@pytest.mark.parametrize("noise", [False, True])
def test_after_any_bad_page_the_store_is_sound_and_names_what_it_lost(file, whole, tmp_path, noise):
    open_store(file.parent).close()
    chance = random.Random(noise)
    for page in chance.sample(range(1, file.stat().st_size // PAGE_BYTES + 1), 15):
        state = shutil.copytree(file.parent, tmp_path / str(page))
        overwrite(state / file.name, page, chance.randbytes(PAGE_BYTES) if noise else bytes(PAGE_BYTES))
        note, left = repair_if_damaged(state), contents(state)
        for table in ("roster", "consents", "users", "tokens", "audit", "signals"):
            assert left[table] == whole[table] or table in note, (page, table)
        assert len(left["tracks"]) > len(whole["tracks"]) / 2


@pytest.mark.parametrize("trees", [["signals"], ["tracks"], ["signals", "signals_by_zone"]])
def test_nobody_is_accused_for_a_lost_event_and_a_later_thief_still_is(tmp_path, trees):
    world = World(noise=0.4).routine(rounds=24)
    (theft,) = world.enter(50, cards={50: badge(2)})
    world.routine(rounds=1).now_s += 600
    with closing(open_store(tmp_path)) as db:
        world.store(db)
    for page in [first_leaf(tmp_path / "central.db", tree) for tree in trees]:
        overwrite(tmp_path / "central.db", page)
    assert trees[0] in repair_if_damaged(tmp_path)
    with closing(open_store(tmp_path)) as db:
        rebuild(db, POLICY, world.now_s)
        assert list(alerts(db)) == [theft.name]
        assert len(set(links(db).values())) == 12


@pytest.mark.parametrize("table", ["site_key", "erased_ids"])
def test_an_erasure_outlives_the_loss_of_its_record(file, table):
    overwrite(file, root_page(file, table))
    repair_if_damaged(file.parent)
    late = [Signal(name=card, badge=card, zone="east", start_s=START_S, end_s=START_S) for card in map(badge, (6, 7))]
    with closing(open_store(file.parent)) as db:
        assert surviving(db, late) == late[:1]


@pytest.mark.parametrize("remove", [wipe_deleted, lambda db: expire_copies(db, time.time() + 1)])
def test_the_damaged_file_is_set_aside_until_an_erasure_or_retention(file, remove):
    overwrite(file, root_page(file, "audit"))
    damaged = file.read_bytes()
    repair_if_damaged(file.parent)
    with closing(open_store(file.parent)) as db:
        expire_copies(db, time.time() - 3600)
        (aside,) = file.parent.glob("damaged/*.db")
        assert aside.read_bytes() == damaged
        remove(db)
    assert not aside.exists()


def test_commits_that_were_only_in_the_log_are_kept(file, tmp_path):
    with closing(open_store(file.parent)) as db:
        wipe_deleted(db)
        db.execute("UPDATE holds SET reason = 'Only in the log'")
        killed = shutil.copytree(file.parent, tmp_path / "killed")
    overwrite(killed / file.name, 1)
    repair_if_damaged(killed)
    assert "Only in the log" in next(iter(contents(killed)["holds"]))


def test_a_file_with_nothing_readable_is_left_for_a_restore(tmp_path):
    (tmp_path / "central.db").write_bytes(b"not a database" * 1000)
    with pytest.raises(InputError, match="Restore a backup"):
        repair_if_damaged(tmp_path)
    assert (tmp_path / "central.db").stat().st_size == 14_000
