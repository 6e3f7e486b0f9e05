"""Write conclusions to the store, in short transactions so that ingest goes on, and only where they differ."""

import io
import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from central.inference.arrays import NOBODY, batches
from central.inference.batch import Conclusions, SiteModel
from central.inference.metric import Metric
from central.inference.results import DoorResult, EventResults, IdentityResult, SwipeResults, TrackResults
from central.store.alert_records import record_alerts
from central.store.database import counter, transaction
from central.store.lists import among

# Raising it writes each page of an index fewer times, and keeps ingest waiting for longer.
ROWS_A_TRANSACTION = 20_000
CACHE_KB = 64_000  # holds a large site's indexes of people and IDs, into which rows go in no order
SITE = ""  # the key of the site's model in `knowledge`, beside each descriptor model's metric under its name
Known = TypeVar("Known")


class OutdatedError(Exception):
    """Someone has decided something, or a later rebuild has finished, since the evidence was read."""


@dataclass(frozen=True)
class Snapshot:
    """The store's counters when the evidence was read."""

    changes: int
    decisions: int
    revision: int

    @staticmethod
    def of(db: sqlite3.Connection) -> "Snapshot":
        return Snapshot(counter(db, "changes"), counter(db, "decisions"), counter(db, "revision"))

    @contextmanager
    def writing(self, db: sqlite3.Connection) -> Iterator[None]:
        with transaction(db):
            if counter(db, "decisions") != self.decisions or counter(db, "concluded") > self.changes:
                raise OutdatedError
            yield


def save_conclusions(db: sqlite3.Connection, snapshot: Snapshot, conclusions: Conclusions, now_s: float) -> None:
    db.execute(f"PRAGMA cache_size = -{CACHE_KB}")
    _save_events(db, snapshot, conclusions.events)
    site = conclusions.site_model
    knowledge = {SITE: site} | {name: model.view_model.metric for name, model, _ in site.models}
    bodies = [(key, msgspec.msgpack.encode(value, enc_hook=_pack)) for key, value in knowledge.items()]
    counts = {"concluded": snapshot.changes, "failed_rebuilds": 0, "damaged_vectors": conclusions.damaged_vectors}
    with snapshot.writing(db):
        _save_identities(db, conclusions)
        record_alerts(db, conclusions.events.proposals, now_s, snapshot.revision, rebuilt=True)
        db.execute("DELETE FROM doors")
        db.executemany(_insert("doors", DoorResult._fields), conclusions.doors)
        db.execute("DELETE FROM knowledge")
        db.executemany(_insert("knowledge", ("model", "body")), bodies)
        db.executemany("UPDATE counters SET value = ?2 WHERE name = ?1", counts.items())
        db.execute("UPDATE counters SET value = value + 1 WHERE name = 'rebuilds'")


def save_live_results(db: sqlite3.Connection, snapshot: Snapshot, results: EventResults, now_s: float) -> None:
    _save_events(db, snapshot, results)
    with snapshot.writing(db):
        record_alerts(db, results.proposals, now_s, snapshot.revision, rebuilt=False)


def load_site_model(db: sqlite3.Connection) -> SiteModel | None:
    return _load_knowledge(db, SITE, SiteModel)


def site_metric(db: sqlite3.Connection, model: str) -> Metric | None:
    """The metric under which one model's faces are compared at this site, or None before the first rebuild."""
    return _load_knowledge(db, model, Metric)


def _load_knowledge(db: sqlite3.Connection, key: str, kind: type[Known]) -> Known | None:
    """What is damaged, or was laid out by another release, is passed over. The next rebuild replaces it."""
    for (body,) in db.execute("SELECT body FROM knowledge WHERE model = ?", (key,)).fetchall():
        with suppress(ValueError, EOFError, msgspec.DecodeError):
            return msgspec.msgpack.decode(body, type=kind, dec_hook=_unpack)
    return None


def _save_events(db: sqlite3.Connection, snapshot: Snapshot, results: EventResults) -> None:
    """Events that retention has removed meanwhile are passed over."""
    put_track = "SELECT id, ?2, ?3, ?4, ?5, ?6 FROM tracks WHERE id = ?1"
    put_swipe = "SELECT id, ?2, (SELECT id FROM tracks WHERE id = ?3), ?4, ?5, ?6 FROM signals WHERE id = ?1"
    _save_changed(db, snapshot, "track_verdicts", put_track, results.tracks)
    _save_changed(db, snapshot, "swipe_verdicts", put_swipe, results.swipes)


def _save_changed(
    db: sqlite3.Connection, snapshot: Snapshot, table: str, values: str, columns: TrackResults | SwipeResults
) -> None:
    """The first column is the table's key."""
    names, key = ", ".join(columns._fields), columns._fields[0]
    for part in batches(np.arange(len(columns[0])), ROWS_A_TRANSACTION):
        stored = db.execute(
            f"SELECT {names} FROM {table} WHERE {key} {among()}", (json.dumps(columns[0][part].tolist()),)
        )
        stored.row_factory = None
        same = set(stored)
        rows = zip(*(_with_nulls(column[part]) for column in columns), strict=True)
        if changed := [row for row in rows if row not in same]:
            with snapshot.writing(db):
                db.executemany(f"INSERT OR REPLACE INTO {table} ({names}) {values}", changed)


def _with_nulls(column: NDArray[Any]) -> list[Any]:
    if column.dtype.kind == "b":
        column = column.astype(int)  # which sqlite3 binds much faster
    missing = np.isnan(column) if column.dtype.kind == "f" else column == NOBODY
    values: list[Any] = np.where(missing, np.array(None), column).tolist()
    return values


def _save_identities(db: sqlite3.Connection, conclusions: Conclusions) -> None:
    """When an ID was last seen outlives its signals, because its profile's retention counts from then."""
    stored = {(row[0], row[1]): row[2] for row in db.execute("SELECT badge, since_s, last_seen_s FROM identities")}
    identities = [
        each._replace(last_seen_s=max(each.last_seen_s, stored.get(each[:2], 0))) for each in conclusions.identities
    ]
    db.execute("DELETE FROM candidates")
    db.execute("DELETE FROM identities")
    db.executemany(_insert("identities", IdentityResult._fields), identities)
    db.executemany(
        """INSERT INTO candidates (badge, since_s, rank, track, confidence)
           SELECT ?1, ?2, ?3, id, ?5 FROM tracks WHERE id = ?4""",
        conclusions.candidates,
    )


def _insert(table: str, fields: Sequence[str]) -> str:
    return f"INSERT INTO {table} ({', '.join(fields)}) VALUES ({', '.join('?' * len(fields))})"


def _pack(array: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def _unpack(_: type, packed: bytes) -> Any:
    return np.load(io.BytesIO(packed))
