"""Write the four result files from one state of the store."""

import math
import sqlite3
import time
from collections.abc import Iterator, Sequence
from datetime import date, datetime, tzinfo
from pathlib import Path

from central.export.figures import site_figures
from central.export.manager import figures_page
from central.export.report import full_report
from central.store.database import reading
from central.store.figures import keep_figures
from central.store.findings import alert_rows, identity_rows, totals, track_rows
from formats.atomic import replacing
from formats.csv_output import write_table


def write_results(
    db: sqlite3.Connection,
    folder: Path,
    timezone: tzinfo,
    notes: Sequence[str] = (),
    since: date | None = None,
    until: date | None = None,
) -> None:
    """With a first or a last day, the tracks and alerts are that period's, and the report is the manager's alone."""
    keep_figures(db, timezone, time.time())
    with reading(db):  # so that the files agree while central goes on writing
        figures = site_figures(db, timezone, since, until, time.time())
        bounds_s = figures.days.bounds_s(timezone) if since or until else (-math.inf, math.inf)
        _write_rows(folder / "tracks.csv", track_rows(db, *bounds_s), timezone)
        _write_rows(folder / "identities.csv", identity_rows(db), timezone)
        _write_rows(folder / "alerts.csv", alert_rows(db, *bounds_s), timezone)
        with replacing(folder / "report.html") as stream:
            stream.writelines(
                [figures_page(figures, timezone)] if since or until else full_report(db, figures, timezone, notes)
            )


def summary(db: sqlite3.Connection, folder: Path) -> str:
    found = totals(db)
    counts = f"Tracks: {found.tracks:,}. IDs linked: {found.linked:,} of {found.linked + found.unlinked:,}."
    return f"{counts} Alerts: {found.alerts:,}. See {folder / 'report.html'}"


def _write_rows(path: Path, rows: sqlite3.Cursor, timezone: tzinfo) -> None:
    names = [column[0] for column in rows.description]
    times = [place for place, name in enumerate(names) if name.endswith("_s")]
    write_table(path, [name.removesuffix("_s") for name in names], _with_iso_times(rows, times, timezone))


def _with_iso_times(rows: sqlite3.Cursor, places: Sequence[int], timezone: tzinfo) -> Iterator[list[object]]:
    for cells in map(list, rows):
        for place in places:
            if cells[place] is not None:
                cells[place] = datetime.fromtimestamp(cells[place], timezone).isoformat(timespec="milliseconds")
        yield cells
