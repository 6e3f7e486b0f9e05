"""Find IDs, and say who owns one and who has been using it."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, datetime
from itertools import groupby
from typing import Literal, NamedTuple, get_args

from central.operations.names import NameMatch, NameQuery
from central.operations.passages import Passage, on_page, passage_list, passages
from central.privacy.audit import AuditContext
from central.privacy.retention import DAY_S
from central.privacy.subjects import require_known, same_person
from central.roster.periods import BadgePeriod
from central.store import directory
from central.store.directory import CardUse, DirectoryRow, IdentityRow, LinkState
from central.store.marks import MarkKind, marks_in_force
from central.store.passages import last_seen
from central.store.roster import holder_name, period_at, periods_of

UserRelation = Literal["someone else", "owner", "regular", "unsure"]  # in the order in which they are listed
UNSEEN = "It needs a swipe at a door that a camera covers. None has been judged yet."


@dataclass(frozen=True)
class Listing:
    id: str
    name: str
    state: LinkState
    observations: int
    last_seen: datetime | None  # the holder's face, or the ID itself while no face is linked
    face: Passage | None  # of a linked ID only
    held_on: datetime | None  # set for a former holder of the ID
    exact: bool  # the search names this holder and no other


@dataclass(frozen=True)
class RankedFace:
    confidence: float
    passage: Passage


@dataclass(frozen=True)
class CardUser:
    """One person who has swiped the card, with their latest swipe."""

    standing: UserRelation
    swipes: int
    first: datetime
    passage: Passage


@dataclass(frozen=True)
class Holder:
    name: str
    since: datetime | None  # None for the card's first holder
    held_on: date  # a day on which they held it
    held_at: datetime  # a time at which they did, for a card that changed hands in the course of a day


@dataclass(frozen=True)
class MarkView:
    mark: MarkKind
    since: datetime
    made_by: str


@dataclass(frozen=True)
class Protection:
    """Central's own estimate."""

    caught: float | None  # the share of thefts that would raise an alert; None while too little is known
    false_per_1000: float | None  # false alerts to expect in 1,000 swipes
    advice: str  # what would raise `caught`


@dataclass(frozen=True)
class Person:
    id: str
    holder: Holder
    other_holders: list[Holder]
    other_ids: list[str]
    other_ids_held_at: dict[str, datetime]  # for each, a time at which this person held it
    state: LinkState
    reason: str  # why it is not linked, and what is missing
    confidence: float
    observations: int
    person: str | None
    last_seen: datetime | None  # the holder's face, or the ID itself while no face is linked
    last_used: datetime | None  # the ID, by anyone
    marks: list[MarkView]
    protection: Protection | None
    faces: list[RankedFace]  # the profile of a linked ID; otherwise the shortlist, best first
    swipes: int
    unverified: int  # swipes that no face vouches for
    users: list[CardUser]  # other people first; swipes with no face told apart are in none of them


class HolderMatch(NamedTuple):
    match: NameMatch
    row: DirectoryRow
    former: bool


def search(context: AuditContext, text: str, state: LinkState | None, page: int) -> list[Listing]:
    """With no text, every ID under its latest holder. Otherwise the closest matches first, former holders too."""
    found = [each for each in find_holders(context, text) if state in (None, each.row.state)]
    close = [each for each in found if each.match <= NameMatch.WORDS]
    named = found and (found[0].match == NameMatch.ID or (found[0].match == NameMatch.WHOLE and len(close) == 1))
    return [_listing(context, each, bool(named) and each is found[0]) for each in on_page(found, page)]


def find_holders(context: AuditContext, text: str) -> list[HolderMatch]:
    query, found = NameQuery(text), []
    for badge, rows in groupby(directory.all_holders(context.db), key=lambda row: row.badge):
        latest, *former = rows
        if (match := query.match(badge, latest.name) if text.strip() else NameMatch.PART) is not None:
            found.append(HolderMatch(match, latest, former=False))
        if text.strip() and query.match(badge, "") is None:
            others = {row.name: row for row in reversed(former) if row.name != latest.name}.values()
            found += [HolderMatch(match, row, former=True) for row in others if (match := query.match(badge, row.name))]
    return sorted(found, key=lambda each: each.match)


def chosen_period(context: AuditContext, badge: str, held_s: float | None) -> BadgePeriod:
    """The period of whoever held the ID at `held_s`, or else that of its latest holder."""
    require_known(context.db, badge)
    return periods_of(context.db, badge)[-1] if held_s is None else period_at(context.db, badge, held_s)


def look_up(context: AuditContext, period: BadgePeriod) -> Person:
    audit_holder(context, "look up", period)
    row, swipes = directory.identity(context.db, period), directory.card_uses(context.db, period)
    theirs = sorted(same_person(context.db, period))
    others = {other.badge: _holder(context, other).held_at for other in theirs if other.badge != period.badge}
    return Person(
        id=period.badge,
        holder=_holder(context, period),
        other_holders=[_holder(context, other) for other in periods_of(context.db, period.badge) if other != period],
        other_ids=list(others),
        other_ids_held_at=others,
        state=row.state if row else "unseen",
        reason=row.reason if row else UNSEEN,
        confidence=row.confidence if row else 0,
        observations=row.observations if row else 0,
        person=row.person if row else None,
        last_seen=_last_seen(context, row.person, row.last_seen_s) if row else None,
        last_used=context.local(row.last_seen_s) if row else None,
        marks=marks(context, period),
        protection=Protection(row.caught, row.false_per_1000, row.advice) if row else None,
        faces=_ranked_faces(context, row) if row else [],
        swipes=len(swipes),
        unverified=sum(not swipe.verified for swipe in swipes),
        # For an ID without consent, the faces at its swipes would be a shortlist by another name.
        users=_users(context, swipes, row.person) if row and row.state != "unlisted" else [],
    )


def audit_holder(context: AuditContext, action: str, period: BadgePeriod, detail: str = "") -> None:
    context.record(action, period.badge, detail, _holder(context, period).held_at.timestamp())


def marks(context: AuditContext, period: BadgePeriod) -> list[MarkView]:
    return [MarkView(mark, context.local(since_s), by) for mark, since_s, by in marks_in_force(context.db, period)]


def _listing(context: AuditContext, found: HolderMatch, exact: bool) -> Listing:
    row = found.row
    profile = directory.candidates(context.db, row.badge, row.since_s) if row.state == "linked" else {}
    return Listing(
        id=row.badge,
        name=row.name,
        state=row.state,
        observations=row.observations,
        last_seen=_last_seen(context, row.person, row.last_used_s),
        face=next(iter(passage_list(context, list(profile)[:1])), None),
        held_on=context.local(row.last_used_s or row.since_s) if found.former else None,
        exact=exact,
    )


def _last_seen(context: AuditContext, person: str | None, last_used_s: float | None) -> datetime | None:
    """Of a linked ID, the holder's own face: the last swipe may have been a thief's."""
    time_s = last_seen(context.db, person) if person else last_used_s
    return context.local(time_s) if time_s else None


def _holder(context: AuditContext, period: BadgePeriod) -> Holder:
    held = context.local(max(period.since_s + 1, min(period.until_s - DAY_S / 2, round(context.now_s))))
    since = context.local(period.since_s) if period.since_s else None
    return Holder(holder_name(context.db, period), since, held.date(), held)


def _ranked_faces(context: AuditContext, identity: IdentityRow) -> list[RankedFace]:
    confidences = directory.candidates(context.db, identity.badge, identity.since_s)
    return [RankedFace(confidences[track], passage) for track, passage in passages(context, list(confidences)).items()]


def _users(context: AuditContext, swipes: list[CardUse], owner: str | None) -> list[CardUser]:
    groups = defaultdict(list)
    for swipe in swipes:
        if swipe.person or swipe.accused:
            groups[swipe.person or swipe.track].append(swipe)
    latest = passages(context, [group[-1].track for group in groups.values()])
    users = [
        CardUser(_relation(group, owner), len(group), context.local(group[0].time_s), latest[track])
        for group in groups.values()
        if (track := group[-1].track or 0) in latest
    ]
    return sorted(users, key=lambda user: (get_args(UserRelation).index(user.standing), -user.swipes))


def _relation(swipes: list[CardUse], owner: str | None) -> UserRelation:
    """Only an alert calls a face someone else: one that merely was not matched may still be the owner's."""
    if owner and swipes[0].person == owner:
        return "owner"
    if any(swipe.accused for swipe in swipes):
        return "someone else"
    return "regular" if not owner and any(swipe.verified for swipe in swipes) else "unsure"
