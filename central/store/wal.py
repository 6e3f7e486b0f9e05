"""Checkpoint the write-ahead log in a way that avoids SQLite's WAL-reset bug.

Before 3.51.3 (3.50.7, 3.44.6), a checkpoint that starts on a fully checkpointed log can miss that another connection
resets the log at that instant, and later commits are then lost. A writer resets only a fully checkpointed log. So
SQLite's automatic checkpoints are off, and each of ours follows a commit under a lock that keeps all others out.
"""

import fcntl
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

# Raising it makes fewer checkpoints, and each of them longer.
LOG_BYTES = 4 * 2**20
PRAGMAS = ("journal_mode = WAL", "wal_autocheckpoint = 0", f"journal_size_limit = {LOG_BYTES}")
TURN_S = 0.2


def file_of(db: sqlite3.Connection) -> Path | None:
    """None for a store in memory."""
    name = db.execute("PRAGMA database_list").fetchone()[2]
    return Path(name) if name else None


def commit(db: sqlite3.Connection) -> None:
    """Commit the open transaction, and checkpoint if the log is long and nobody else is doing so."""
    file = file_of(db)
    if file and _log_bytes(file) > LOG_BYTES:
        with suppress(BlockingIOError), _sole_checkpointer(file, fcntl.LOCK_NB):
            _append_frame(db)
            db.commit()
            with suppress(sqlite3.OperationalError):  # the commit stands, and the next one tries again
                db.execute("PRAGMA wal_checkpoint(PASSIVE)")
    db.commit()


def truncate_log(db: sqlite3.Connection, file: Path, timeout_s: float) -> bool:
    """Empty the log; False if a reader outlasts the time. Readers are awaited in turns, as a turn holds up ingest."""
    deadline_s = time.monotonic() + timeout_s
    while not _try_truncating(db, file):
        if time.monotonic() > deadline_s:
            return False
        time.sleep(TURN_S)
    return True


def _try_truncating(db: sqlite3.Connection, file: Path) -> bool:
    (usual_ms,) = db.execute("PRAGMA busy_timeout").fetchone()
    with _sole_checkpointer(file):
        _append_frame(db)
        db.execute(f"PRAGMA busy_timeout = {TURN_S * 1000:.0f}")
        try:
            return not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        finally:
            db.execute(f"PRAGMA busy_timeout = {usual_ms}")


def _append_frame(db: sqlite3.Connection) -> None:
    """Unlike an UPDATE that changes nothing, this always writes a page."""
    db.execute("PRAGMA application_id = 0")


def _log_bytes(file: Path) -> int:
    try:
        return file.with_name(f"{file.name}-wal").stat().st_size
    except FileNotFoundError:
        return 0


@contextmanager
def _sole_checkpointer(file: Path, flags: int = 0) -> Iterator[None]:
    """The lock is on the folder, because closing a descriptor of the file itself would drop SQLite's own locks."""
    descriptor = os.open(file.parent, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | flags)
        yield
    finally:
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # a forked child may share the descriptor
        os.close(descriptor)
