"""Write all that a search finds as CSV."""

import io
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import TypeVar

from central.operations import alerts
from central.operations.alerts import AlertSearch, AlertView
from central.operations.search import DoorEntry, EntrySearch, describe_entries, entry_rows
from central.privacy.audit import AuditContext
from formats.csv_output import write_rows
from protocol.errors import InputError

# Raising it lets one file hold more, at about 1 KB of central's memory a row.
MOST_ROWS = 100_000
ENTRY_COLUMNS = (
    "time",
    "door",
    "kind",
    "id",
    "name",
    "swiped",
    "result",
    "camera",
    "entered",
    "alert",
    "track",
    "video",
)
ALERT_COLUMNS = (
    *("time", "door", "kind", "severity", "chance", "id", "name", "face_id", "face_name"),
    *("status", "reviewer", "reviewed", "note", "hold", "withdrawal", "alert", "track", "video"),
)
Found = TypeVar("Found")


def entries_csv(context: AuditContext, search: EntrySearch) -> str:
    entries = describe_entries(context, _all_of(context, "entries", entry_rows(context, search)))
    return _csv(ENTRY_COLUMNS, map(_entry_cells, entries))


def alerts_csv(context: AuditContext, search: AlertSearch) -> str:
    found = _all_of(context, "alerts", alerts.matching(context, search))
    return _csv(ALERT_COLUMNS, map(_alert_cells, alerts.views(context, [keys.name for keys in found])))


def _all_of(context: AuditContext, what: str, rows: Iterator[Found]) -> list[Found]:
    found = list(islice(rows, MOST_ROWS + 1))
    if len(found) > MOST_ROWS:
        raise InputError(f"More than {MOST_ROWS:,} {what} match. Choose one door or fewer days.")
    context.record("export", detail=f"a search of {what}, {len(found):,} found")
    return found


def _entry_cells(entry: DoorEntry) -> dict[str, object]:
    cells: dict[str, object] = {
        "time": entry.time.isoformat(timespec="seconds"),
        "door": entry.zone,
        "kind": entry.kind,
    }
    if entry.swiped is not None:
        cells |= {"swiped": entry.swiped, "result": "refused" if entry.refused else "granted"}
    if seen := entry.passage:
        cells |= {"id": seen.id, "name": seen.name, "camera": seen.camera, "entered": "yes" if seen.entered else "no"}
        cells |= {
            "alert": seen.alert_kind,
            "track": seen.track,
            "video": seen.video_url or seen.video_place,
        }
    return cells


def _alert_cells(alert: AlertView) -> dict[str, object]:
    seen = alert.passage
    return vars(alert) | {
        "time": alert.time.isoformat(timespec="seconds"),
        "door": alert.zone,
        "chance": alert.chance and round(alert.chance, 3),
        "face_id": seen.id,
        "face_name": seen.name,
        "reviewer": alert.reviewed_by,
        "reviewed": alert.reviewed and alert.reviewed.isoformat(timespec="seconds"),
        "note": " | ".join(note.text for note in alert.notes),
        "track": seen.track,
        "video": seen.video_url or seen.video_place,
    }


def _csv(columns: tuple[str, ...], rows: Iterable[Mapping[str, object]]) -> str:
    write_rows(text := io.StringIO(), columns, ([row.get(name) for name in columns] for row in rows))
    return text.getvalue()
