"""Open central's database, bring its schema up to date, and write to it in transactions."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import groupby
from pathlib import Path
from typing import Literal

from central.store import wal
from central.store.copies import discard_copies
from formats.salvage.files import is_damage
from protocol.errors import InputError

SCHEMA = Path(__file__).parent / "schema"
FILE_NAME = "central.db"
BUSY_TIMEOUT_S = 60
READERS_TIMEOUT_S = 600
PRAGMAS = (
    *wal.PRAGMAS,
    "synchronous = FULL",  # a receipt promises that an event outlives a power cut
    "foreign_keys = ON",
    "secure_delete = ON",
    "cache_spill = OFF",  # a large transaction writes each page once
)
DAMAGE_ADVICE = (
    "Central's store is damaged. Restart central, or stop it and run `doorsight repair`: either keeps all that can "
    "be read. Or restore a backup."
)
CounterName = Literal["changes", "concluded", "revision", "decisions", "counted_tracks", "counted_signals"]


def open_store(folder: Path, *, timeout_s: float = BUSY_TIMEOUT_S) -> sqlite3.Connection:
    """Connect to the store in a state folder, creating both if need be. Rows are `sqlite3.Row`."""
    path = folder / FILE_NAME
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.chmod(0o700)
        db = sqlite3.connect(path, timeout=timeout_s, isolation_level=None, check_same_thread=False)
        with ExitStack() as on_failure:
            on_failure.callback(db.close)
            db.row_factory = sqlite3.Row
            for pragma in PRAGMAS:
                db.execute(f"PRAGMA {pragma}")
            migrate(db, SCHEMA)
            on_failure.pop_all()
    except (OSError, sqlite3.DatabaseError) as error:
        raise InputError(f"{path}: {explain(error)}") from error
    return db


def explain(error: Exception) -> str:
    """A failure of the store, and what to do about it."""
    return f"{error}. " + (DAMAGE_ADVICE if is_damage(error) else "Check the state folder's owner and disk.")


def memory_store() -> sqlite3.Connection:
    """A store that leaves no face on any disk, however the process ends."""
    db = sqlite3.connect(":memory:", isolation_level=None)
    db.row_factory = sqlite3.Row
    db.executescript("PRAGMA foreign_keys = ON; PRAGMA temp_store = MEMORY")
    migrate(db, SCHEMA)
    return db


def formats(schema: Path) -> dict[int, list[Path]]:
    """Each format's files, which are named NNN-topic.sql."""
    by_format = groupby(sorted(schema.glob("*.sql")), key=lambda file: int(file.name[:3]))
    return {number: list(files) for number, files in by_format}


def migrate(db: sqlite3.Connection, schema: Path, up_to: int | None = None) -> None:
    """Apply each format's files as one transaction."""
    known = formats(schema)
    if (wanted := max(_version(db), up_to or max(known))) > max(known):
        raise InputError(f"The store has format {wanted}, from a newer Doorsight. Upgrade to open it.")
    for number, files in known.items():
        if _version(db) < number <= wanted:
            _apply(db, number, "".join(file.read_text(encoding="utf-8") for file in files))


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    """Hold the write lock; commit at the end, or roll back on any error. A nested one joins the outer."""
    if db.in_transaction:
        yield
        return
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield
        wal.commit(db)


@contextmanager
def reading(db: sqlite3.Connection) -> Iterator[None]:
    """See the store as it stands at one moment, without holding up writers."""
    db.execute("SAVEPOINT reading")
    try:
        yield
    finally:
        db.execute("RELEASE reading")


def wipe_deleted(db: sqlite3.Connection) -> None:
    """Leave no byte of any deleted row in the state folder. Raises `sqlite3.OperationalError` if that fails."""
    file = wal.file_of(db)
    if file:
        discard_copies(file.parent)
    # secure_delete alone is not enough: balancing a B-tree leaves copies of about one row in a hundred
    # in the unused part of live pages.
    db.execute("VACUUM")
    if file and not wal.truncate_log(db, file, READERS_TIMEOUT_S):
        raise sqlite3.OperationalError("a reader keeps them in the log")


def counter(db: sqlite3.Connection, name: CounterName) -> int:
    return int(db.execute("SELECT value FROM counters WHERE name = ?", (name,)).fetchone()[0])


def mark_changed(db: sqlite3.Connection) -> None:
    """Record that the evidence has changed, so that a rebuild is scheduled."""
    db.execute("UPDATE counters SET value = value + 1 WHERE name = 'changes'")


def mark_decided(db: sqlite3.Connection) -> None:
    """Record a person's decision, so that work begun before it is thrown away and a rebuild follows at once."""
    db.execute("UPDATE counters SET value = value + 1 WHERE name IN ('changes', 'decisions')")


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _apply(db: sqlite3.Connection, version: int, script: str) -> None:
    with transaction(db):
        if _version(db) >= version:  # another process got there first
            return
        # executescript would commit, so the statements go one at a time.
        statement = ""
        for line in script.splitlines(keepends=True):
            statement += line
            if sqlite3.complete_statement(statement):
                db.execute(statement)
                statement = ""
        db.execute(f"PRAGMA user_version = {version}")
