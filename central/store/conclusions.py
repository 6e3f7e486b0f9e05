"""Write conclusions to the store, in short transactions so that ingest goes on, and only where they differ."""

import io
import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from central.inference.conclusions import Conclusions, Memory, Verdicts
from central.inference.metric import Metric
from central.store.alert_records import record_alerts
from central.store.database import counter, transaction

# Raising it writes each page of an index fewer times, and keeps ingest waiting for longer.
ROWS_A_TRANSACTION = 20_000
METRIC = "\nmetric"  # after a model's name, the key of its metric alone
_IN_KEYS = "IN (SELECT value FROM json_each(?))"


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
    _save_events(db, snapshot, conclusions.verdicts)
    bodies = [(model, msgspec.msgpack.encode(memory, enc_hook=_pack)) for model, memory in conclusions.memories.items()]
    bodies += [
        (model + METRIC, msgspec.msgpack.encode(memory.knowledge.metric, enc_hook=_pack))
        for model, memory in conclusions.memories.items()
    ]
    with snapshot.writing(db):
        _save_identities(db, conclusions)
        record_alerts(db, conclusions.verdicts.proposals, now_s, snapshot.revision, rebuilt=True)
        db.execute("DELETE FROM doors")
        db.executemany("INSERT INTO doors VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", conclusions.doors)
        db.execute("DELETE FROM knowledge")
        db.executemany("INSERT INTO knowledge VALUES (?, ?)", bodies)
        db.execute("UPDATE counters SET value = ? WHERE name = 'concluded'", (snapshot.changes,))


def save_verdicts(db: sqlite3.Connection, snapshot: Snapshot, verdicts: Verdicts, now_s: float) -> None:
    _save_events(db, snapshot, verdicts)
    with snapshot.writing(db):
        record_alerts(db, verdicts.proposals, now_s, snapshot.revision, rebuilt=False)


def _save_events(db: sqlite3.Connection, snapshot: Snapshot, verdicts: Verdicts) -> None:
    """Events that retention has removed meanwhile are passed over."""
    put_track = "SELECT id, ?2, ?3, ?4, ?5, ?6 FROM tracks WHERE id = ?1"
    put_swipe = "SELECT id, ?2, (SELECT id FROM tracks WHERE id = ?3), ?4, ?5, ?6 FROM signals WHERE id = ?1"
    _save_changed(db, snapshot, "track_verdicts", "track", put_track, verdicts.tracks)
    _save_changed(db, snapshot, "swipe_verdicts", "signal", put_swipe, verdicts.swipes)


def load_memories(db: sqlite3.Connection) -> dict[str, Memory]:
    """Knowledge that another release laid out differently is passed over. The next rebuild replaces it."""
    memories = {}
    for model, body in db.execute("SELECT model, body FROM knowledge"):
        with suppress(msgspec.ValidationError):
            memories[model] = msgspec.msgpack.decode(body, type=Memory, dec_hook=_unpack)
    return memories


def site_metric(db: sqlite3.Connection, model: str) -> Metric | None:
    """The metric under which one model's faces are compared at this site, or None before the first rebuild."""
    row = db.execute("SELECT body FROM knowledge WHERE model = ?", (model + METRIC,)).fetchone()
    return msgspec.msgpack.decode(row[0], type=Metric, dec_hook=_unpack) if row else None


def _save_changed(
    db: sqlite3.Connection, snapshot: Snapshot, table: str, key: str, values: str, rows: Sequence[tuple[Any, ...]]
) -> None:
    for part in _parts(sorted(rows)):
        stored = db.execute(f"SELECT * FROM {table} WHERE {key} {_IN_KEYS}", (json.dumps([row[0] for row in part]),))
        same = set(map(tuple, stored))
        if changed := [row for row in part if row not in same]:
            with snapshot.writing(db):
                db.executemany(f"INSERT OR REPLACE INTO {table} {values}", changed)


def _save_identities(db: sqlite3.Connection, conclusions: Conclusions) -> None:
    """When an ID was last seen outlives its signals, because its profile's retention counts from then."""
    stored = {(row[0], row[1]): row[2] for row in db.execute("SELECT badge, since_s, last_seen_s FROM identities")}
    identities = [
        each._replace(last_seen_s=max(each.last_seen_s, stored.get(each[:2], 0))) for each in conclusions.identities
    ]
    db.execute("DELETE FROM candidates")
    db.execute("DELETE FROM identities")
    db.executemany("INSERT INTO identities VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", identities)
    db.executemany("INSERT INTO candidates SELECT ?1, ?2, ?3, id, ?5 FROM tracks WHERE id = ?4", conclusions.candidates)


def _parts(rows: Sequence[Any]) -> Iterator[Sequence[Any]]:
    return (rows[first : first + ROWS_A_TRANSACTION] for first in range(0, len(rows), ROWS_A_TRANSACTION))


def _pack(array: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def _unpack(_: type, packed: bytes) -> Any:
    return np.load(io.BytesIO(packed))
