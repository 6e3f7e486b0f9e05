"""Make and check copies of the store's file."""

import sqlite3
from contextlib import closing
from pathlib import Path


def copy_into(db: sqlite3.Connection, file: Path) -> None:
    """Unlike a copy of the pages, this leaves out every remnant of deleted rows."""
    db.execute("VACUUM INTO ?", (str(file),))


def is_store(file: Path) -> bool:
    try:
        with closing(sqlite3.connect(f"{file.absolute().as_uri()}?immutable=1", uri=True)) as db:
            return db.execute("SELECT 1 FROM counters WHERE name = 'decisions'").fetchone() is not None
    except sqlite3.DatabaseError:
        return False


def is_intact(db: sqlite3.Connection) -> bool:
    return bool(db.execute("PRAGMA quick_check(1)").fetchone()[0] == "ok")
