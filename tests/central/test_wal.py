import sqlite3
import struct
from contextlib import closing

import pytest

from central.store import database, wal
from central.store.database import open_store, reading, transaction, wipe_deleted


def write(db, size_bytes):
    with transaction(db):
        db.execute("INSERT INTO audit (time_s, actor, action, detail) VALUES (0, '', '', ?)", ("x" * size_bytes,))


def frames(folder):
    """How many frames the log has, and how many of them are checkpointed, by SQLite's WAL-index format."""
    return struct.unpack_from("=16xI76xI", (folder / "central.db-shm").read_bytes())


def test_the_log_stays_short(tmp_path):
    with closing(open_store(tmp_path)) as db:
        for _ in range(60):
            write(db, wal.LOG_BYTES // 16)
            assert (tmp_path / "central.db-wal").stat().st_size < 1.25 * wal.LOG_BYTES


def test_no_checkpoint_starts_on_a_log_that_a_writer_could_reset(tmp_path):
    starts = []
    with closing(open_store(tmp_path)) as db:
        db.set_trace_callback(lambda sql: "wal_checkpoint" in sql and starts.append(frames(tmp_path)))
        for size_bytes in (wal.LOG_BYTES, 1, 1):
            write(db, size_bytes)
            with transaction(db):
                pass
        wipe_deleted(db)
        assert db.execute("PRAGMA wal_autocheckpoint").fetchone()[0] == 0
    assert len(starts) >= 3
    assert all(written > checkpointed for written, checkpointed in starts)


def test_a_commit_leaves_the_checkpoint_to_whoever_is_making_one(tmp_path):
    with closing(open_store(tmp_path)) as db:
        write(db, wal.LOG_BYTES)
        with wal._sole_checkpointer(tmp_path / "central.db"):
            write(db, 1)
        assert frames(tmp_path)[1] == 0 and not db.in_transaction
        write(db, 1)
        assert frames(tmp_path)[1] > 0


def test_wiping_fails_while_a_reader_holds_the_old_pages(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "READERS_TIMEOUT_S", 0)
    with closing(open_store(tmp_path)) as db, closing(open_store(tmp_path)) as reader:
        with reading(reader), pytest.raises(sqlite3.OperationalError, match="a reader"):
            reader.execute("SELECT * FROM counters").fetchall()
            wipe_deleted(db)
        wipe_deleted(db)
        assert (tmp_path / "central.db-wal").stat().st_size == 0
