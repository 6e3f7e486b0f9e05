"""Write the four result files from one state of the store."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, tzinfo
from pathlib import Path

from central.export.report import write_report
from central.store.database import reading
from central.store.findings import Findings
from central.store.results import alert_rows, identity_rows, track_rows
from formats.csv_output import write_table

TRACK_COLUMNS = (
    *("track", "camera", "start", "end", "time", "x", "y", "width", "height"),
    *("person", "id", "confidence", "face", "entered"),
)
IDENTITY_COLUMNS = ("id", "state", "observations", "noise", "confidence", "reason")
ALERT_COLUMNS = ("time", "zone", "kind", "id", "track", "alert", "severity")


def write_results(db: sqlite3.Connection, folder: Path, timezone: tzinfo, notes: Sequence[str] = ()) -> None:
    """`notes` head the report: what its reader should know about the input."""
    with reading(db):  # so that the files agree while central goes on writing
        write_table(folder / "tracks.csv", TRACK_COLUMNS, _stamped(track_rows(db), timezone))
        write_table(folder / "identities.csv", IDENTITY_COLUMNS, identity_rows(db))
        write_table(folder / "alerts.csv", ALERT_COLUMNS, _stamped(alert_rows(db), timezone))
        write_report(db, folder / "report.html", timezone, notes)


def summary(db: sqlite3.Connection, folder: Path) -> str:
    totals = Findings(db).totals()
    return (
        f"Tracks: {totals['tracks']:,}. IDs linked: {totals['linked']:,} of {totals['linked'] + totals['unlinked']:,}. "
        f"Alerts: {totals['alerts']:,}. See {folder / 'report.html'}"
    )


def _stamped(rows: Iterable[sqlite3.Row], timezone: tzinfo) -> Iterator[list[object]]:
    """Spell each time, which is a column whose name ends in `_s`, in ISO 8601."""
    times: list[int] | None = None
    for row in rows:
        cells = list(row)
        times = times or [place for place, name in enumerate(row.keys()) if name.endswith("_s")]
        for place in times:
            if cells[place] is not None:
                cells[place] = datetime.fromtimestamp(cells[place], timezone).isoformat(timespec="milliseconds")
        yield cells
