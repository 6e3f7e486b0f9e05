"""Write the four result files from one state of the store."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, tzinfo
from functools import partial
from pathlib import Path

from central.export.report import write_report
from central.store.database import reading
from formats.csv_output import write_table

TRACK_COLUMNS = ("track", "camera", "start", "end", "time", "x", "y", "width", "height", "person", "id", "confidence")
IDENTITY_COLUMNS = ("id", "state", "observations", "noise", "confidence", "reason")
ALERT_COLUMNS = ("time", "zone", "kind", "id", "track", "alert", "severity")
Stamp = Callable[[float], str]


def write_results(db: sqlite3.Connection, folder: Path, timezone: tzinfo, notes: Sequence[str] = ()) -> None:
    """`notes` head the report: what its reader should know about the input."""
    stamp = partial(_iso_time, timezone=timezone)
    with reading(db):  # so that the files agree while central goes on writing
        write_table(folder / "tracks.csv", TRACK_COLUMNS, _tracks(db, stamp))
        write_table(folder / "identities.csv", IDENTITY_COLUMNS, _identities(db))
        write_table(folder / "alerts.csv", ALERT_COLUMNS, _alerts(db, stamp))
        write_report(db, folder / "report.html", timezone, notes)


def summary(db: sqlite3.Connection, folder: Path) -> str:
    tracks, linked, ids, alerts = db.execute(
        """SELECT (SELECT count(*) FROM tracks), count(*) FILTER (WHERE state = 'linked'), count(*),
            (SELECT count(*) FROM alerts WHERE withdrawn_s IS NULL) FROM identities"""
    ).fetchone()
    return f"Tracks: {tracks:,}. IDs linked: {linked:,} of {ids:,}. Alerts: {alerts:,}. See {folder / 'report.html'}"


def _iso_time(time_s: float, timezone: tzinfo) -> str:
    return datetime.fromtimestamp(time_s, timezone).isoformat(timespec="milliseconds")


def _tracks(db: sqlite3.Connection, stamp: Stamp) -> Iterator[Sequence[object]]:
    for name, camera, start_s, end_s, time_s, *rest in db.execute(
        """SELECT name, camera, start_s, end_s, time_s, x, y, width, height,
                  person, badge, iif(badge IS NULL, NULL, round(confidence, 4))
           FROM tracks LEFT JOIN track_verdicts ON track = id ORDER BY start_s, camera, name"""
    ):
        yield name, camera, stamp(start_s), stamp(end_s), stamp(time_s), *rest


def _identities(db: sqlite3.Connection) -> Iterator[Sequence[object]]:
    """A reissued card's row is about its latest holder."""
    return db.execute(
        """SELECT badge, state, observations, round(noise, 4), round(confidence, 4), reason FROM identities AS issue
           WHERE since_s = (SELECT max(since_s) FROM identities WHERE badge = issue.badge) ORDER BY badge"""
    )


def _alerts(db: sqlite3.Connection, stamp: Stamp) -> Iterator[Sequence[object]]:
    for time_s, *rest in db.execute(
        """SELECT a.time_s, a.zone, kind, badge, t.name, a.name, severity
           FROM alerts AS a JOIN tracks AS t ON t.id = a.track WHERE withdrawn_s IS NULL ORDER BY a.time_s, a.name"""
    ):
        yield stamp(time_s), *rest
