"""The outbox's SQLite file, and its statements. Coverage is never sent ahead of the events that it vouches for."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec

from formats.salvage.files import CorruptionError
from protocol.codec import Parcel, encode, times_of
from protocol.errors import InputError
from protocol.messages import MAX_MESSAGE_BYTES, Coverage, Track, event_name
from protocol.receipts import Doubt, digest

FILE_NAME = "outbox.db"
DRAFT_NAME = "outbox.repairing"
FORMAT = 1
COLUMNS = "feed, kind, span, since_s, until_s, digest, payload"
LAST_POSITION = 2**63 - 1
Cause = Literal["dropped", "set_aside", "damaged"]


class OutboxRow(NamedTuple):
    """A parcel as it waits in the outbox."""

    feed: str
    kind: str
    span: str | None
    since_s: float
    until_s: float
    digest: str
    payload: bytes


def open_outbox(folder: Path) -> sqlite3.Connection:
    """Return the only connection that writes. SQLite's WAL-reset bug needs two."""
    path = folder / FILE_NAME
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.chmod(0o700)
        (folder / DRAFT_NAME).unlink(missing_ok=True)
        with ExitStack() as on_failure:
            db = on_failure.enter_context(closing(sqlite3.connect(path, check_same_thread=False)))
            _prepare(db, path)
            on_failure.pop_all()
    except (OSError, sqlite3.DatabaseError) as error:
        raise InputError(f"{path}: {error}. Check the folder's owner and disk.") from error
    return db


def create_schema(db: sqlite3.Connection) -> None:
    db.executescript(Path(__file__).with_name("outbox.sql").read_text(encoding="utf-8"))


def pack(feed: str, parcel: Parcel) -> OutboxRow:
    """Encode a parcel. A track that is too large gives up its thumbnail."""
    payload = encode(parcel)
    if len(payload) > MAX_MESSAGE_BYTES and isinstance(parcel, Track):
        payload = encode(msgspec.structs.replace(parcel, thumbnail=b""))
    span = None
    if isinstance(parcel, Coverage):
        span = event_name("", parcel.source, parcel.role, parcel.zones, parcel.since_s)
    since_s, until_s = sorted(times_of(parcel))
    return OutboxRow(feed, type(parcel).__name__.lower(), span, since_s, until_s, digest(payload), payload)


def append(db: sqlite3.Connection, row: OutboxRow) -> None:
    if row.span:  # repeats with no event between them need only the last
        db.execute(
            """DELETE FROM parcels WHERE feed = ?1 AND span = ?2 AND until_s <= ?3 AND position >
               (SELECT coalesce(max(position), 0) FROM parcels WHERE feed = ?1 AND span IS NULL)""",
            (row.feed, row.span, row.until_s),
        )
    db.execute(f"INSERT INTO parcels ({COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?)", row)
    if len(row.payload) > MAX_MESSAGE_BYTES:
        set_aside(db, row.digest)


def feeds_with_coverage(db: sqlite3.Connection) -> set[str]:
    return {feed for (feed,) in db.execute("SELECT DISTINCT feed FROM parcels WHERE span NOT NULL")}


def bookmarks(db: sqlite3.Connection) -> dict[str, str]:
    return dict(db.execute("SELECT key, value FROM bookmarks"))


def save_bookmark(db: sqlite3.Connection, key: str, value: str) -> None:
    db.execute("INSERT OR REPLACE INTO bookmarks (key, value) VALUES (?, ?)", (key, value))


def count_events(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT count(*) FROM parcels WHERE span IS NULL").fetchone()[0])


def count_lost(db: sqlite3.Connection, cause: Cause) -> int:
    return int(db.execute("SELECT total(events) FROM losses WHERE cause = ?", (cause,)).fetchone()[0])


def add_losses(db: sqlite3.Connection, cause: Cause, count: int) -> None:
    statement = "INSERT INTO losses (cause, events) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET events = events + ?2"
    db.execute(statement, (cause, count))


def put_doubt(db: sqlite3.Connection, position: int, feed: str, doubt: Doubt) -> None:
    statement = f"INSERT INTO parcels (position, {COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
    db.execute(statement, (position, *pack(feed, doubt)))


def first_position(db: sqlite3.Connection) -> int | None:
    position: int | None = db.execute("SELECT min(position) FROM parcels").fetchone()[0]
    return position


def first_event(db: sqlite3.Connection, feed: str) -> int | None:
    query = "SELECT min(position) FROM parcels WHERE feed = ? AND span IS NULL"
    position: int | None = db.execute(query, (feed,)).fetchone()[0]
    return position


def free_coverage(db: sqlite3.Connection, feed: str) -> Iterator[OutboxRow]:
    """The latest coverage of each span that has no waiting event ahead of it."""
    query = f"""SELECT {COLUMNS}, max(until_s) FROM parcels
                WHERE feed = ? AND span IS NOT NULL AND position < ? GROUP BY span ORDER BY position"""
    return (_verified(row[:-1]) for row in db.execute(query, (feed, first_event(db, feed) or LAST_POSITION)))


def events(db: sqlite3.Connection, order: Literal["ASC", "DESC"]) -> Iterator[tuple[int, str]]:
    """The positions and digests of the waiting events."""
    return db.execute(f"SELECT position, digest FROM parcels WHERE span IS NULL ORDER BY position {order}")


def row_at(db: sqlite3.Connection, position: int) -> OutboxRow:
    return _verified(db.execute(f"SELECT {COLUMNS} FROM parcels WHERE position = ?", (position,)).fetchone())


def remove(db: sqlite3.Connection, name: str) -> None:
    """Delete a receipted parcel, and with a coverage the earlier repeats that it includes."""
    query = "DELETE FROM parcels WHERE digest = ? RETURNING feed, span, until_s, position"
    for found in db.execute(query, (name,)).fetchall():
        if found[1]:
            db.execute("DELETE FROM parcels WHERE feed = ? AND span = ? AND until_s <= ? AND position < ?", found)


def set_aside(db: sqlite3.Connection, name: str) -> None:
    _give_up(db, "set_aside", "digest = ? AND kind IN ('track', 'signal')", name)
    db.execute("DELETE FROM parcels WHERE digest = ?", (name,))


def drop_oldest(db: sqlite3.Connection, count: int) -> bool:
    """Give up the oldest events; False if there are none to give up."""
    oldest = "SELECT position FROM parcels WHERE kind IN ('track', 'signal') ORDER BY position LIMIT ?"
    last = db.execute(f"SELECT max(position) FROM ({oldest})", (count,)).fetchone()[0]
    if last is None:
        return False
    _give_up(db, "dropped", "position <= ? AND span IS NULL", last)
    db.execute(
        """DELETE FROM parcels WHERE position <= ?1 AND span IS NOT NULL AND position NOT IN
           (SELECT max(position) FROM parcels WHERE position <= ?1 AND span IS NOT NULL GROUP BY feed, span)""",
        (last,),
    )
    return True


def size_bytes(db: sqlite3.Connection) -> int:
    query = """SELECT (page_count - freelist_count) * page_size
               FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
    return int(db.execute(query).fetchone()[0])


def checkpoint(db: sqlite3.Connection, mode: Literal["RESTART", "TRUNCATE"]) -> None:
    db.execute(f"PRAGMA wal_checkpoint({mode})")


def _give_up(db: sqlite3.Connection, cause: Cause, condition: str, value: object) -> None:
    """Replace each feed's matching events by one doubt, in their place in the queue, so that coverage waits for it."""
    losses = db.execute(
        f"""SELECT min(position), feed, min(since_s), max(until_s), sum(kind != 'doubt') FROM parcels
            WHERE {condition} GROUP BY +feed""",
        (value,),
    ).fetchall()
    db.execute(f"DELETE FROM parcels WHERE {condition}", (value,))
    for position, feed, since_s, until_s, count in losses:
        put_doubt(db, position, feed, Doubt(since_s, until_s))
        add_losses(db, cause, count)


def _verified(values: tuple[Any, ...] | None) -> OutboxRow:
    """SQLite keeps no checksums, and central could never receipt a payload that has changed on the disk."""
    row = OutboxRow(*values) if values else None
    if row is None or digest(row.payload) != row.digest:
        raise CorruptionError("a parcel has changed on the disk")
    return row


def _prepare(db: sqlite3.Connection, path: Path) -> None:
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "secure_delete = ON"):
        db.execute(f"PRAGMA {pragma}")
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if version > FORMAT:
        raise InputError(f"{path} has format {version}, from a newer Doorsight. Upgrade to send what it holds.")
    if version == 0:
        create_schema(db)
