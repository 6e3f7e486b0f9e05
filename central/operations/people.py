"""Find IDs, and say who owns one and who has been using it."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

from central.operations.passages import Passage, page_window, passages
from central.privacy.audit import AuditContext
from central.privacy.retention import DAY_S
from central.privacy.subjects import require_known, same_person
from central.roster.periods import BadgePeriod
from central.store import directory
from central.store.directory import CardUse, IdentityRow, LinkState
from central.store.roster import holder_name, period_at, periods_of

UserRelation = Literal["owner", "someone else", "unsure"]
UNSEEN = "No swipe or Wi-Fi session of this ID has been judged yet."


@dataclass(frozen=True)
class Listing:
    id: str
    name: str
    state: LinkState
    observations: int
    last_seen: datetime | None
    face: Passage | None  # of a linked ID only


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


@dataclass(frozen=True)
class Person:
    id: str
    holder: Holder
    other_holders: list[Holder]
    other_ids: list[str]
    state: LinkState
    reason: str  # why it is not linked, and what is missing
    confidence: float
    observations: int
    person: str | None
    last_seen: datetime | None
    faces: list[RankedFace]  # the profile of a linked ID; otherwise the shortlist, best first
    swipes: int
    users: list[CardUser]  # other people first; swipes with no face told apart are in none of them


def search(context: AuditContext, text: str, state: LinkState | None, page: int) -> list[Listing]:
    rows = directory.search(context.db, text, state, *page_window(page))
    faces = passages(context, [row.face for row in rows])
    return [
        Listing(badge, name, state, observations, context.local(last_s) if last_s else None, faces.get(face or 0))
        for badge, name, state, observations, last_s, face in rows
    ]


def chosen_period(context: AuditContext, badge: str, held_s: float | None) -> BadgePeriod:
    """The period of whoever held the ID at `held_s`, or else that of its latest holder."""
    require_known(context.db, badge)
    return periods_of(context.db, badge)[-1] if held_s is None else period_at(context.db, badge, held_s)


def look_up(context: AuditContext, period: BadgePeriod) -> Person:
    context.record("look up", period.badge)
    row, swipes = directory.identity(context.db, period), directory.card_uses(context.db, period)
    return Person(
        id=period.badge,
        holder=_holder(context, period),
        other_holders=[_holder(context, other) for other in periods_of(context.db, period.badge) if other != period],
        other_ids=sorted({other.badge for other in same_person(context.db, period)} - {period.badge}),
        state=row.state if row else "unseen",
        reason=row.reason if row else UNSEEN,
        confidence=row.confidence if row else 0,
        observations=row.observations if row else 0,
        person=row.person if row else None,
        last_seen=context.local(row.last_seen_s) if row else None,
        faces=_ranked_faces(context, row) if row else [],
        swipes=len(swipes),
        # For an ID without consent, the faces at its swipes would be a shortlist by another name.
        users=_users(context, swipes, row.person) if row and row.state != "unlisted" else [],
    )


def _holder(context: AuditContext, period: BadgePeriod) -> Holder:
    held_s = max(period.since_s, min(period.until_s - DAY_S / 2, context.now_s))
    since = context.local(period.since_s) if period.since_s else None
    return Holder(holder_name(context.db, period), since, context.local(held_s).date())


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
    return sorted(users, key=lambda user: (["someone else", "owner", "unsure"].index(user.standing), -user.swipes))


def _relation(swipes: list[CardUse], owner: str | None) -> UserRelation:
    """Only an alert calls a face someone else: one that merely was not matched may still be the owner's."""
    if owner and swipes[0].person == owner:
        return "owner"
    return "someone else" if any(swipe.accused for swipe in swipes) else "unsure"
