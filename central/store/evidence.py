"""Read the evidence from the store: all of it for a rebuild, or the stretches around new events."""

import json
import math
import sqlite3
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from central.inference.arrays import NOBODY, Bools, Floats, Ints, distinct, find, take
from central.inference.evidence import REFUSED, SWIPE, WIFI, Correction, Evidence, Period, Signals, Tracks
from central.store import lists
from central.store.alerts import STANDING_SQL
from central.store.consents import consent_runs
from central.store.coverage import load_spans
from central.store.marks import card_marks
from protocol.messages import VECTOR_DTYPE

Window = tuple[str, float, float]  # a zone, and the earliest and latest start
Places = Callable[[Sequence[int]], Ints]  # from tracks' rows to their places in the evidence
EventTable = Literal["tracks", "signals"]

ROWS_AT_ONCE = 2048
EVENT_COLUMNS: dict[str, tuple[str, type]] = {
    "row": ("t.id", int),
    "name": ("CAST(name AS BLOB)", bytes),
    "zone": ("zone", object),
    "start_s": ("start_s", float),
    "end_s": ("end_s", float),
}
TRACK_COLUMNS = EVENT_COLUMNS | {
    "camera": ("camera", object),
    "time_s": ("coalesce(crossed_s, time_s)", float),
    "quality": ("quality", float),
    "entering": ("entering", bool),
    "crossed": ("crossed_s NOT NULL", bool),
    "hidden": ("face != 'clear'", bool),
    "path": ("t.path", object),
    "model": ("model", object),
}
SIGNAL_COLUMNS = EVENT_COLUMNS | {
    "badge": ("badge", object),
    "kind": (f"CASE WHEN kind = 'wifi' THEN {WIFI} WHEN result = 'granted' THEN {SWIPE} ELSE {REFUSED} END", int),
}


class Arrival(NamedTuple):
    row: int
    zone: str
    camera: str | None  # None for a signal
    start_s: float
    end_s: float


def load_evidence(
    db: sqlite3.Connection, windows: Sequence[Window] | None = None, badges: Iterable[str] = ()
) -> Evidence:
    """Call inside one read transaction. Windows must not overlap, and leave Wi-Fi sessions out.

    The roster and the consents are read for `badges` as well as for those in the evidence.
    """
    tracks_from, signals_from = "tracks t", "signals t"
    if windows is not None:
        tracks_from, signals_from = _in_windows(tracks_from), _in_windows(signals_from) + " AND kind = 'swipe'"
    track, signal = _read(db, TRACK_COLUMNS, tracks_from, windows), _read(db, SIGNAL_COLUMNS, signals_from, windows)
    place = np.argsort(track["row"])

    def places(rows: Sequence[int]) -> Ints:
        return take(place, find(track["row"][place], np.array(rows, int)), NOBODY)

    among = None if windows is None else json.dumps(track["row"].tolist())
    corrections, retained = _corrections(db, places, among)
    zones = sorted({*track["zone"], *signal["zone"]})
    badges = sorted({*badges, *signal["badge"], *(said.badge for said in corrections if said.badge)})
    models, names = sorted({*track["model"]} - {None}), sorted({*track["camera"]})
    zone, name, camera = distinct(_numbers(track["zone"], zones), _numbers(track["camera"], names))
    model = _numbers(track["model"], models)
    vectors, damaged = _vectors(db, model, places, among)
    path = np.full((len(model), 6), np.nan, np.float16)
    given = [row for row, packed in enumerate(track["path"]) if packed and len(packed) == path[0].nbytes]
    path[given] = np.frombuffer(b"".join(track["path"][given]), "<f2").reshape(-1, 6)
    tracks = Tracks(
        **{key: track[key] for key in TRACK_COLUMNS.keys() - {"zone", "camera", "path", "model"}},
        zone=zone[camera],
        camera=camera,
        path=path,
        model=np.where(damaged, NOBODY, model),
        retained=np.isin(np.arange(len(model)), retained),
    )
    signals = Signals(
        **{key: signal[key] for key in ("row", "name", "start_s", "end_s", "kind")},
        badge=_numbers(signal["badge"], badges),
        zone=_numbers(signal["zone"], zones),
    )
    roster = db.execute(
        f"SELECT badge, since_s, until_s, holder FROM roster WHERE badge {lists.among()}", (lists.listed(badges),)
    )
    marks = card_marks(db)
    lost, shared = (
        [Period(each.badge, each.since_s, each.until_s or math.inf) for each in marks if each.mark == mark]
        for mark in ("lost", "shared")
    )
    alerted = (
        f"SELECT track, max(severity != 'low' AND {STANDING_SQL}) FROM alerts WHERE {_among(among)} GROUP BY track"
    )
    confirmed = f"SELECT track FROM reviews JOIN alerts ON name = alert WHERE status = 'confirmed' AND {_among(among)}"
    return Evidence(
        tracks=tracks,
        signals=signals,
        zones=zones,
        cameras=[(zones[one], names[other]) for one, other in zip(zone, name, strict=True)],
        badges=badges,
        models=models,
        vectors=vectors,
        damaged_vectors=int(damaged.sum()),
        spans=load_spans(db, zones),
        doubts=load_doubts(db),
        roster=[Period(badge, since_s, until_s or math.inf, holder) for badge, since_s, until_s, holder in roster],
        consents=[
            Period(badge, since_s, math.inf if end_s is None else end_s)
            for badge, since_s, end_s in consent_runs(db, badges)
        ],
        corrections=corrections,
        lost_cards=lost,
        shared_cards=shared,
        confirmed_alerts=set(lists.column(db, confirmed, {"tracks": among})),
        alerted=dict(db.execute(alerted, {"tracks": among}).fetchall()),
    )


def newest_row(db: sqlite3.Connection, table: EventTable) -> int:
    return int(db.execute(f"SELECT coalesce(max(id), 0) FROM {table}").fetchone()[0])


def signals_since(db: sqlite3.Connection, row: int) -> int:
    return int(db.execute("SELECT count(*) FROM signals WHERE id > ?", (row,)).fetchone()[0])


def arrivals(db: sqlite3.Connection, table: EventTable, after_row: int, most: int) -> list[Arrival]:
    """The events stored after that row, newest first."""
    camera = "camera" if table == "tracks" else "NULL"
    query = f"SELECT id, zone, {camera}, start_s, end_s FROM {table} WHERE id > ? ORDER BY id DESC LIMIT ?"
    return [Arrival(*row) for row in db.execute(query, (after_row, most))]


def rows_to_judge(db: sqlite3.Connection, table: EventTable, windows: Iterable[Window]) -> set[int]:
    """The swipes, or the tracks with no correction, in the windows. Only a rebuild knows what a correction means."""
    uncorrected = "NOT EXISTS (SELECT 1 FROM corrections WHERE track = t.id OR other_track = t.id)"
    condition = "kind = 'swipe'" if table == "signals" else uncorrected
    query = f"SELECT id FROM {table} t WHERE zone = ? AND start_s BETWEEN ? AND ? AND {condition}"
    return {row for window in windows for (row,) in db.execute(query, window)}


def consent_begins_or_ends(db: sqlite3.Connection, since_s: float, until_s: float) -> bool:
    query = "SELECT 1 FROM consents WHERE since_s BETWEEN ?1 AND ?2 OR until_s BETWEEN ?1 AND ?2"
    return bool(db.execute(query, (since_s, until_s)).fetchone())


def load_doubts(db: sqlite3.Connection) -> list[Period]:
    return [Period(*row) for row in db.execute("SELECT box, since_s, until_s FROM doubts")]


def _in_windows(table: str) -> str:
    zone, earliest, latest = (f"json_extract(w.value, '$[{place}]')" for place in range(3))
    return f"json_each(:windows) w CROSS JOIN {table} ON zone = {zone} AND start_s BETWEEN {earliest} AND {latest}"


def _read(
    db: sqlite3.Connection, columns: Mapping[str, tuple[str, type]], source: str, windows: Sequence[Window] | None
) -> dict[str, NDArray[Any]]:
    """Whole columns, in order of start and name. Repeated texts are kept once: a large site has millions."""
    query = f"SELECT {', '.join(sql for sql, _ in columns.values())} FROM {source}"
    cursor = db.execute(query, {"windows": json.dumps(windows)})
    cursor.row_factory = None
    parts: dict[str, list[NDArray[Any]]] = {name: [np.zeros(0, kind)] for name, (_, kind) in columns.items()}
    texts: dict[str, str] = {}
    while rows := cursor.fetchmany(ROWS_AT_ONCE):
        for (name, (_, kind)), values in zip(columns.items(), zip(*rows, strict=True), strict=True):
            parts[name].append(
                np.array(list(map(texts.setdefault, values, values)) if kind is object else values, kind)
            )
    table = {name: np.concatenate(parts.pop(name)) for name in columns}
    order = np.lexsort((table["name"], table["start_s"]))
    return {name: column[order] for name, column in table.items()}


def _numbers(values: Iterable[str | None], names: Sequence[str]) -> Ints:
    numbers = {None: NOBODY} | {name: number for number, name in enumerate(names)}
    return np.fromiter(map(numbers.__getitem__, values), int)


def _among(tracks: str | None) -> str:
    return "track IN (SELECT value FROM json_each(:tracks))" if tracks else "TRUE"


def _vectors(db: sqlite3.Connection, model: Ints, places: Places, among: str | None) -> tuple[dict[int, Floats], Bools]:
    """Each model's vectors, and the tracks whose vector is missing, of the wrong size or not of unit length."""
    tables: dict[tuple[int, int], Floats] = {}  # for each model and size
    sound = np.zeros(len(model), int)  # the size of each vector that may be sound
    cursor = db.execute(f"SELECT track, vector FROM vectors WHERE {_among(among)}", {"tracks": among})
    cursor.row_factory = None
    while rows := cursor.fetchmany(ROWS_AT_ONCE):
        place, packed = places([row[0] for row in rows]), np.array([row[1] for row in rows], object)
        size = np.fromiter(map(len, packed), int) * (take(model, place, NOBODY) != NOBODY)
        for number, bytes_each in set(zip(model[place].tolist(), size.tolist(), strict=True)):
            own = np.flatnonzero((model[place] == number) & (size == bytes_each))
            if bytes_each and bytes_each % 2 == 0:
                found = np.frombuffer(b"".join(packed[own]), VECTOR_DTYPE).reshape(len(own), -1)
                largest = (found.view("<u2") & 0x7FFF).max(axis=1).view(VECTOR_DTYPE)  # magnitudes sort as their bits
                fits = (largest > 0) & (largest <= 1)
                if (number, bytes_each) not in tables:
                    tables[number, bytes_each] = np.zeros((len(model), found.shape[1]), VECTOR_DTYPE)
                tables[number, bytes_each][place[own[fits]]], sound[place[own[fits]]] = found[fits], bytes_each
    vectors, damaged = {}, model != NOBODY
    for number in {number for number, _ in tables}:
        sizes = [size for each, size in tables if each == number]
        usual = max(sorted(sizes), key=lambda size: np.count_nonzero(sound[model == number] == size))
        vectors[number], damaged[model == number] = tables[number, usual], sound[model == number] != usual
    return vectors, damaged


def _corrections(db: sqlite3.Connection, places: Places, among: str | None) -> tuple[list[Correction], Ints]:
    """The corrections in force, with those that retained profiles stand for, and the retained tracks' places."""
    kept = db.execute(f"SELECT track, badge FROM retained_tracks WHERE {_among(among)}", {"tracks": among}).fetchall()
    said = db.execute(
        f"""SELECT kind, track, coalesce(badge, ''), coalesce(other_track, track) FROM corrections
            WHERE undone_s IS NULL AND {_among(among)} ORDER BY id""",
        {"tracks": among},
    ).fetchall()
    retained = places([row for row, _ in kept])
    profiles = sorted((place, badge) for place, (_, badge) in zip(retained.tolist(), kept, strict=True) if badge)
    corrections = [Correction("kept", place, badge, place) for place, badge in profiles]
    ones, others = (places([row[column] for row in said]).tolist() for column in (1, 3))
    for (kind, _, badge, _), one, other in zip(said, ones, others, strict=True):
        corrections += [Correction(kind, one, badge, other)] if other != NOBODY else []
    return corrections, retained
