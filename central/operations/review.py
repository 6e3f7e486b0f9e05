"""Record what a person made of an alert, and mark cards as lost or shared."""

from collections.abc import Sequence

from central.operations.alerts import AlertView, find_alert
from central.operations.concluding import conclude
from central.operations.people import audit_holder
from central.privacy.audit import AuditContext
from central.privacy.holds import record_incident
from central.privacy.subjects import ConflictError
from central.roster.periods import BadgePeriod
from central.store.alerts import log_change
from central.store.database import mark_decided, transaction
from central.store.marks import MarkKind, lift_mark, marks_in_force, put_mark
from central.store.reviews import NoteRow, Review, Status, save_note, save_review
from protocol.errors import InputError

LONGEST_NOTE = 1_000
ACTIONS = {"open": "reopen", "confirmed": "confirm", "dismissed": "dismiss"}


def review(context: AuditContext, names: Sequence[str], status: Review, seen: Status | None, note: str = "") -> None:
    """Decide all of the alerts or none. `seen` is the status that the reviewer was shown, if that is known.

    A decision that has been made already stays its first maker's.
    """
    with transaction(context.db):
        for name in names:
            alert = find_alert(context, name)
            if status != (alert.status if alert.reviewed_by else "open"):
                if seen not in (None, alert.status):
                    raise ConflictError(f"{_what_happened(alert)} Your decision was not saved. Look at it again.")
                save_review(context.db, name, status, context.actor, context.now_s)
                log_change(context.db, name, "reopened" if status == "open" else status, context.now_s)
                record_incident(context, ACTIONS[status], name)
            if note.strip():
                add_note(context, name, note)


def add_note(context: AuditContext, name: str, text: str) -> None:
    text = text.replace("\r\n", "\n").strip()
    if not 0 < len(text) <= LONGEST_NOTE:
        raise InputError(f"Write a note of 1 to {LONGEST_NOTE:,} characters. This one has {len(text):,}.")
    with transaction(context.db):
        find_alert(context, name)
        if save_note(context.db, NoteRow(name, text, context.actor, context.now_s)):
            record_incident(context, "note", name)


def set_mark(context: AuditContext, period: BadgePeriod, mark: MarkKind, *, on: bool) -> None:
    """A card is lost from now on, and shared for as long as this holder has had it."""
    if mark == "lost" and on and not period.since_s <= context.now_s < period.until_s:
        raise InputError("Someone else holds that card now. Mark it on their page.")
    with transaction(context.db):
        if on == any(made == mark for made, *_ in marks_in_force(context.db, period)):
            return
        if on:
            put_mark(context.db, period.badge, mark, context.now_s if mark == "lost" else period.since_s, context.actor)
        else:
            lift_mark(context.db, period, mark, context.now_s)
        audit_holder(context, f"{'mark' if on else 'unmark'} {mark}", period)
        mark_decided(context.db)
    conclude(context)


def _what_happened(alert: AlertView) -> str:
    if alert.reviewed:
        return f"Meanwhile {alert.reviewed_by} {alert.status} it, at {alert.reviewed:%H:%M:%S}."
    return f"Meanwhile it was {'withdrawn' if alert.withdrawn else 'reopened'}."
