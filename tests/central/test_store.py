import shutil
import sqlite3

import pytest

from central.store.database import SCHEMA, migrate, open_store
from central.store.events import store_events
from protocol.errors import InputError
from tests.central.world import World


def test_an_event_is_stored_once(db):
    events = World().routine(rounds=1).events
    assert store_events(db, "box", events + events, 0) == len(events)
    assert store_events(db, "other", events, 1) == 0


def test_a_migration_that_breaks_midway_changes_nothing(db, tmp_path):
    World().routine(rounds=1).store(db)
    schema = shutil.copytree(SCHEMA, tmp_path / "schema")
    (schema / "999-broken.sql").write_text("DELETE FROM tracks;\nSELECT nothing FROM nowhere;\n")
    with pytest.raises(sqlite3.OperationalError):
        migrate(db, schema)
    assert db.execute("PRAGMA user_version").fetchone()[0] == 2
    assert db.execute("SELECT count(*) FROM tracks").fetchone()[0] == 12


def test_a_store_from_a_newer_release_is_refused(db, tmp_path):
    db.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="newer Doorsight"):
        open_store(tmp_path / "state")


def test_a_damaged_store_is_named(tmp_path):
    (tmp_path / "central.db").write_bytes(b"not a database" * 100)
    with pytest.raises(InputError, match=r"central\.db.*doorsight repair"):
        open_store(tmp_path)
