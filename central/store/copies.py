"""Copies of the store's file. Those that hold faces stay in two folders, which erasure and retention empty."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from central.store.wal import file_of

DRAFTS = "restoring"  # work on a backup, restore or repair, which a kill can leave behind
DAMAGED = "damaged"  # each store that a repair replaced, with a note on what was lost


@contextmanager
def draft_folder(state: Path) -> Iterator[Path]:
    (state / DRAFTS).mkdir(mode=0o700, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=state / DRAFTS, ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def discard_drafts(state: Path) -> None:
    shutil.rmtree(state / DRAFTS, ignore_errors=True)


def discard_copies(state: Path) -> None:
    """Nobody can be erased from a draft or a damaged file, so they go whole."""
    discard_drafts(state)
    for file in (state / DAMAGED).glob("*.db"):
        file.unlink(missing_ok=True)


def expire_copies(db: sqlite3.Connection, before_s: float) -> None:
    """Delete the drafts, damaged stores and notes that were made before a time."""
    if store := file_of(db):
        for file in (*store.parent.glob(f"{DRAFTS}/*/*"), *store.parent.glob(f"{DAMAGED}/*")):
            with suppress(FileNotFoundError):
                if file.stat().st_mtime < before_s:
                    file.unlink()


def copy_into(db: sqlite3.Connection, file: Path) -> None:
    """Unlike a copy of the pages, this leaves out every remnant of deleted rows."""
    db.execute("VACUUM INTO ?", (str(file),))


def is_store(file: Path) -> bool:
    try:
        with closing(sqlite3.connect(f"{file.absolute().as_uri()}?immutable=1", uri=True)) as db:
            return db.execute("SELECT 1 FROM counters WHERE name = 'decisions'").fetchone() is not None
    except sqlite3.DatabaseError:
        return False
