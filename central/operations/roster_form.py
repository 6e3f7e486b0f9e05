"""Edit a row of the roster in whole days, as a form or a script gives it."""

from dataclasses import dataclass
from datetime import date

from central.documents.environment import last_day
from central.operations.concluding import conclude
from central.operations.roster import RosterEntry, list_roster, put_row
from central.privacy.audit import AuditContext
from central.privacy.consent import span_of_days
from central.roster.periods import RosterRow


@dataclass(frozen=True)
class RosterChange:
    id: str
    name: str = ""
    person: str = ""
    since: date | None = None
    until: date | None = None  # the last day
    replaces_s: float | None = None  # the `since_s` of the row that it changes


def find_row(context: AuditContext, badge: str, since_s: float | None) -> RosterEntry | None:
    return next((row for row in list_roster(context, badge) if (row.id, row.since_s) == (badge, since_s)), None)


def save_row(context: AuditContext, change: RosterChange) -> None:
    """A day that is left as it was keeps the time of day that the row had."""
    since_s, until_s = span_of_days(change.since, change.until, context.policy.timezone)
    if (entry := find_row(context, change.id, change.replaces_s)) and (old := entry.current):
        if old.since and old.since.date() == change.since:
            since_s = entry.since_s
        if old.until and last_day(old.until) == change.until:
            until_s = old.until.timestamp()
    put_row(context, RosterRow(change.id, since_s or 0, until_s, change.name, change.person), change.replaces_s)
    conclude(context)
