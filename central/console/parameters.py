"""The parameters that the pages and the API share."""

from datetime import date, datetime
from typing import Annotated

from fastapi import Depends, Query

from central.console.guard import Viewer
from central.operations.alerts import AlertSearch
from central.operations.people import chosen_period
from central.operations.search import EntrySearch
from central.privacy.audit import AuditContext
from central.roster.periods import BadgePeriod

Id = Annotated[str, Query(alias="id", description="The ID, as the badge log spells it.")]
Page = Annotated[int, Query(ge=1, le=1_000_000, description="Counted from 1. An empty page is past the end.")]
HeldOn = Annotated[date | datetime | None, Query(description="For a reissued card: a day or time when they held it.")]
Also = Annotated[list[str], Query(default_factory=list, description="IDs with the same face that are theirs too.")]


def moment_s(context: AuditContext, moment: date | datetime | None) -> float | None:
    """A day stands for its noon, and a time with no offset is the site's."""
    if isinstance(moment, datetime):
        return moment.replace(tzinfo=moment.tzinfo or context.policy.timezone).timestamp()
    return context.noon_s(moment)


def _held_s(context: Viewer, held_on: HeldOn = None) -> float | None:
    return moment_s(context, held_on)


HeldS = Annotated[float | None, Depends(_held_s)]


def _period(context: Viewer, badge: Id, held_s: HeldS) -> BadgePeriod:
    return chosen_period(context, badge, held_s)


HolderPeriod = Annotated[BadgePeriod, Depends(_period)]
Entries = Annotated[EntrySearch, Depends()]
Alerts = Annotated[AlertSearch, Depends()]
