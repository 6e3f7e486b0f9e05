"""Search the audit log by name, and say in words what each entry is about."""

import re
from dataclasses import dataclass
from functools import partial

from central.documents.environment import ALERT_TITLES, CORRECTION_TITLES
from central.operations.alerts import views
from central.operations.passages import page_window, passage_list
from central.operations.people import find_holders
from central.privacy.audit import AuditContext, AuditEntry, read_audit
from central.store.corrections import corrected_tracks
from central.store.passages import find_track, of_person


@dataclass(frozen=True)
class TrailEntry(AuditEntry):
    about: str  # the detail, in words
    alert: str | None  # these two only while they are kept
    track: str | None


def search(context: AuditContext, text: str, badge: str, page: int) -> list[TrailEntry]:
    """The entries about one ID, or those about the holders that `text` finds and by the user that it names."""
    badges = [badge.strip()] if badge.strip() else None
    if text := text.strip():
        badges = [text, *(found.row.badge for found in find_holders(context, text))]
    entries = read_audit(context, badges, *page_window(page), actor=text.casefold())
    return [_described(context, entry) for entry in entries]


def _described(context: AuditContext, entry: AuditEntry) -> TrailEntry:
    described = partial(TrailEntry, **vars(entry), alert=None, track=None)
    if re.fullmatch(r"a[0-9a-f]{20}", entry.detail):
        for alert in views(context, [entry.detail]):
            about = f"{ALERT_TITLES[alert.kind]} at {alert.zone}, {alert.time:%Y-%m-%d %H:%M:%S}"
            return described(about=about, alert=alert.alert)
        return described(about="An alert that is no longer kept")
    if not (subject := _subject(context, entry.detail)):
        return described(about=entry.detail)
    what, tracks = subject
    for passage in passage_list(context, tracks):
        about = f"{what} at {passage.zone}, {passage.time:%Y-%m-%d %H:%M:%S}"
        return described(about=about, track=passage.track)
    return described(about=f"{what} that is no longer kept")


def _subject(context: AuditContext, detail: str) -> tuple[str, list[int]] | None:
    """What the detail names, and a track of it if any is kept."""
    match detail.split(" "):
        case ["track", name]:
            return "A passage", [find_track(context.db, name) or 0]
        case ["journey", person]:
            return "A journey", of_person(context.db, person, 1, 0)
        case [kind, "correction", number]:
            return f"“{CORRECTION_TITLES[kind.rstrip(',')]}”, said of a passage", corrected_tracks(
                context.db, int(number)
            )
    return None
