"""Read the evidence from the store: all of it for a rebuild, or the stretches around new events."""

import json
import math
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np

from central.inference.arrays import NOBODY, Floats, Ints
from central.inference.evidence import Correction, Evidence, Period, Signals, Span, Tracks
from central.inference.scene import SWIPE, WIFI
from protocol.messages import VECTOR_DTYPE

Window = tuple[str, float, float]  # a zone, and the earliest and latest start
Key = TypeVar("Key", str, tuple[str, str])
EventTable = Literal["tracks", "signals"]

ROWS_AT_ONCE = 8192


class Arrival(NamedTuple):
    row: int
    zone: str
    camera: str | None  # None for a signal
    start_s: float
    end_s: float


def load_evidence(db: sqlite3.Connection, windows: Sequence[Window] | None = None) -> Evidence:
    """Call inside one read transaction. Windows must not overlap, and leave Wi-Fi sessions out."""
    where = {"windows": json.dumps(windows)}
    tracks_from = "tracks t" if windows is None else _in_windows("tracks t")
    signals_from = "signals t" if windows is None else _in_windows("signals t") + " AND kind = 'swipe'"
    track = _columns(db, "t.id, name, zone, camera, start_s, end_s, quality, entering, model", tracks_from, where)
    signal = _columns(db, "t.id, name, zone, badge, start_s, end_s, kind, result", signals_from, where)

    place = dict(zip(track["t.id"], range(len(track["t.id"])), strict=True))
    among = {"tracks": json.dumps(list(place))} if windows is not None else None
    corrections, keepsakes = _corrections(db, place, among)
    zones, cameras = (
        sorted({*track["zone"], *signal["zone"]}),
        sorted({*zip(track["zone"], track["camera"], strict=True)}),
    )
    badges = sorted({*signal["badge"], *(said.badge for said in corrections if said.badge)})
    models = sorted({*track["model"]} - {None})
    tracks = Tracks(
        row=np.array(track["t.id"], int),
        name=track["name"],
        zone=_numbers(track["zone"], zones),
        camera=_numbers(zip(track["zone"], track["camera"], strict=True), cameras),
        start_s=np.array(track["start_s"], float),
        end_s=np.array(track["end_s"], float),
        quality=np.array(track["quality"], float),
        entering=np.array(track["entering"], bool),
        model=_numbers(track["model"], models),
        keepsake=np.isin(np.arange(len(place)), keepsakes),
    )
    signals = Signals(
        row=np.array(signal["t.id"], int),
        name=signal["name"],
        badge=_numbers(signal["badge"], badges),
        zone=_numbers(signal["zone"], zones),
        start_s=np.array(signal["start_s"], float),
        end_s=np.array(signal["end_s"], float),
        kind=np.array([SWIPE if kind == "swipe" else WIFI for kind in signal["kind"]], int),
        granted=np.array([result == "granted" for result in signal["result"]], bool),
    )
    return Evidence(
        tracks,
        signals,
        zones,
        cameras,
        badges,
        models,
        _vectors(db, tracks, place, among),
        load_spans(db, zones),
        load_doubts(db),
        _periods(db, "badge, since_s, until_s, holder FROM roster", badges),
        _periods(db, "badge, since_s, until_s, '' FROM consents", badges),
        corrections,
    )


def newest_row(db: sqlite3.Connection, table: EventTable) -> int:
    return int(db.execute(f"SELECT coalesce(max(id), 0) FROM {table}").fetchone()[0])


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


def consented_badges(db: sqlite3.Connection, now_s: float) -> set[str]:
    return {badge for (badge,) in db.execute("SELECT badge FROM consents WHERE coalesce(until_s > ?, TRUE)", (now_s,))}


def consent_begins_or_ends(db: sqlite3.Connection, since_s: float, until_s: float) -> bool:
    query = "SELECT 1 FROM consents WHERE since_s BETWEEN ?1 AND ?2 OR until_s BETWEEN ?1 AND ?2"
    return bool(db.execute(query, (since_s, until_s)).fetchone())


def load_spans(db: sqlite3.Connection, zones: Iterable[str]) -> list[Span]:
    """A retired source is awaited again once it sends anything; a one-off import, never."""
    rows = db.execute(
        """SELECT zone, box, source, role, since_s, until_s, source != 'import' AND coalesce(stored_s > retired_s, TRUE)
           FROM coverage LEFT JOIN retired_sources USING (box, source)
           WHERE zone IN (SELECT value FROM json_each(?))""",
        (json.dumps(list(zones)),),
    )
    return [Span(*row) for row in rows]


def load_doubts(db: sqlite3.Connection) -> list[Period]:
    return [Period(*row) for row in db.execute("SELECT box, since_s, until_s FROM doubts")]


def _in_windows(table: str) -> str:
    zone, earliest, latest = (f"json_extract(w.value, '$[{place}]')" for place in range(3))
    return f"json_each(:windows) w CROSS JOIN {table} ON zone = {zone} AND start_s BETWEEN {earliest} AND {latest}"


def _columns(db: sqlite3.Connection, names: str, source: str, where: Mapping[str, str]) -> dict[str, list[Any]]:
    """Whole columns, in order of start and name. Repeated texts are kept once: a large site has millions."""
    columns: dict[str, list[Any]] = {name: [] for name in names.split(", ")}
    texts: dict[str, str] = {}
    cursor = db.execute(f"SELECT {names} FROM {source} ORDER BY start_s, name", where)
    cursor.row_factory = None
    while rows := cursor.fetchmany(ROWS_AT_ONCE):
        for (name, column), values in zip(columns.items(), zip(*rows, strict=True), strict=True):
            repeats = name != "name" and isinstance(values[0], str)
            column.extend(map(texts.setdefault, values, values) if repeats else values)
    return columns


def _numbers(values: Iterable[Key], names: Sequence[Key]) -> Ints:
    numbers = {name: number for number, name in enumerate(names)}
    return np.array([numbers.get(value, NOBODY) for value in values], int)


def _among(column: str, tracks: Mapping[str, str] | None) -> str:
    return f"{column} IN (SELECT value FROM json_each(:tracks))" if tracks else "TRUE"


def _vectors(
    db: sqlite3.Connection, tracks: Tracks, place: Mapping[int, int], among: Mapping[str, str] | None
) -> dict[int, Floats]:
    vectors: dict[int, Floats] = {}
    models = tracks.model.tolist()
    for row, packed in db.execute(f"SELECT track, vector FROM vectors WHERE {_among('track', among)}", among or {}):
        vector, model = np.frombuffer(packed, VECTOR_DTYPE), models[place[row]]
        if model not in vectors:
            vectors[model] = np.zeros((len(tracks), len(vector)), VECTOR_DTYPE)
        vectors[model][place[row]] = vector
    return vectors


def _corrections(
    db: sqlite3.Connection, place: Mapping[int, int], among: Mapping[str, str] | None
) -> tuple[list[Correction], list[int]]:
    """The corrections in force, those that keepsakes stand for among them, and the keepsakes' places."""
    kept = db.execute(
        f"SELECT track, badge FROM retained_tracks WHERE {_among('track', among)}", among or {}
    ).fetchall()
    said = db.execute(
        f"""SELECT kind, track, coalesce(badge, ''), coalesce(other_track, track) FROM corrections
            WHERE undone_s IS NULL AND {_among("track", among)} ORDER BY id""",
        among or {},
    )
    corrections = sorted(
        (Correction("kept", place[row], badge, place[row]) for row, badge in kept if badge), key=lambda each: each.track
    )
    corrections += [
        Correction(kind, place[row], badge, place[other]) for kind, row, badge, other in said if other in place
    ]
    return corrections, [place[row] for row, _ in kept]


def _periods(db: sqlite3.Connection, columns: str, badges: Sequence[str]) -> list[Period]:
    rows = db.execute(f"SELECT {columns} WHERE badge IN (SELECT value FROM json_each(?))", (json.dumps(badges),))
    return [
        Period(badge, since_s, math.inf if until_s is None else until_s, holder)
        for badge, since_s, until_s, holder in rows
    ]
