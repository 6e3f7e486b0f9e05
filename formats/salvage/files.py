"""Tell whether a SQLite file is damaged, and put a new one in its place."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from formats.atomic import move_into_place


class CorruptionError(sqlite3.DatabaseError):
    """Damage that a check found, where no statement has yet failed on it."""

    sqlite_errorcode = sqlite3.SQLITE_CORRUPT


def is_damage(error: BaseException | None) -> bool:
    """Whether an error, or its cause, says that a database's file is corrupt."""
    if error is None:
        return False
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or is_damage(error.__cause__)


def check_pages(file: Path) -> None:
    """Read every page, and raise an error that `is_damage` if one is bad."""
    with closing(sqlite3.connect(file, timeout=60)) as db:
        if db.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
            raise CorruptionError("database disk image is malformed")


def apply_log(file: Path) -> None:
    """Move the write-ahead log's commits into the file. The last connection to close does so, damage or not."""
    with closing(sqlite3.connect(file)) as db, suppress(sqlite3.DatabaseError):
        db.execute("PRAGMA user_version")
    if (log := file.with_name(f"{file.name}-wal")).exists() and log.stat().st_size:
        raise sqlite3.OperationalError("its log is still in use")


def create_draft(file: Path) -> sqlite3.Connection:
    """A database with no journal, for a file that is thrown away unless it is finished."""
    file.unlink(missing_ok=True)
    file.touch(mode=0o600)
    db = sqlite3.connect(file, isolation_level=None)
    db.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA secure_delete = ON")
    return db


def replace_database(draft: Path, file: Path) -> None:
    """The old file's log must go first, or SQLite would apply it to the new one."""
    for suffix in ("-wal", "-shm"):
        file.with_name(file.name + suffix).unlink(missing_ok=True)
    draft.chmod(0o600)
    move_into_place(draft, file)
