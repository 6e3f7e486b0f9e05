"""Find IDs, and say who owns one and who has been using it."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, datetime
from sqlite3 import Row
from typing import Literal

from central.operations.passages import Passage, page_window, passages
from central.privacy.audit import AuditContext
from central.privacy.retention import DAY_S
from central.privacy.subjects import (
    BadgePeriod,
    during,
    holder_name_sql,
    issue_at,
    issues_of,
    packed,
    require_known,
    same_person,
)
from central.privacy.traces import STANDING_SQL

State = Literal["linked", "learning", "ambiguous", "unlisted", "unseen"]
Standing = Literal["owner", "someone else", "unsure"]
UNSEEN = "No swipe or Wi-Fi session of this ID has been judged yet."

# Every ID that central knows of, under its latest holder, with its conclusions if it has any.
DIRECTORY_SQL = f"""
    SELECT badge, {holder_name_sql("latest.badge", "latest.since_s")} AS name, coalesce(state, 'unseen') AS state,
           since_s, observations, last_seen_s
    FROM (SELECT badge, max(since_s) AS since_s FROM (
              SELECT badge, since_s FROM identities UNION ALL SELECT badge, 0 FROM consents
              UNION ALL SELECT badge, min(since_s) FROM roster GROUP BY badge, name, holder
          ) GROUP BY badge) AS latest
    LEFT JOIN identities USING (badge, since_s)"""


@dataclass(frozen=True)
class Listing:
    id: str
    name: str
    state: State
    observations: int
    last_seen: datetime | None
    face: Passage | None  # of a linked ID only


@dataclass(frozen=True)
class Candidate:
    confidence: float
    passage: Passage


@dataclass(frozen=True)
class CardUser:
    """One person who has swiped the card, with their latest swipe."""

    standing: Standing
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
    state: State
    reason: str  # why it is not linked, and what is missing
    confidence: float
    observations: int
    person: str | None
    last_seen: datetime | None
    faces: list[Candidate]  # the profile of a linked ID; otherwise the shortlist, best first
    swipes: int
    users: list[CardUser]  # other people first; swipes with no face told apart are in none of them


def search(context: AuditContext, text: str, state: State | None, page: int) -> list[Listing]:
    """List the IDs whose number, or any holder's name, contains the text. An exact number comes first."""
    context.db.create_function("fold", 1, str.casefold, deterministic=True)
    rows = context.db.execute(
        f"""SELECT *, (SELECT track FROM candidates WHERE badge = found.badge AND since_s = found.since_s
                       AND state = 'linked' ORDER BY rank) AS face
            FROM (SELECT * FROM ({DIRECTORY_SQL}) WHERE state = coalesce(?2, state) AND (?1 = ''
                  OR instr(fold(badge), ?1) OR badge IN (SELECT badge FROM roster WHERE instr(fold(name), ?1)))
                  ORDER BY fold(badge) != ?1, badge LIMIT ?3 OFFSET ?4) AS found""",
        (text.strip().casefold(), state, *page_window(page)),
    ).fetchall()
    faces = passages(context, [row["face"] for row in rows])
    return [
        Listing(badge, name, state, observations or 0, last_s and context.local(last_s), faces.get(face))
        for badge, name, state, _, observations, last_s, face in rows
    ]


def chosen_issue(context: AuditContext, badge: str, held_s: float | None) -> BadgePeriod:
    """The time with an ID of whoever held it at `held_s`, or else of its latest holder."""
    require_known(context.db, badge)
    return issues_of(context.db, badge)[-1] if held_s is None else issue_at(context.db, badge, held_s)


def identity(context: AuditContext, issue: BadgePeriod) -> Row | None:
    query = f"SELECT identities.* FROM {during('identities')} ORDER BY identities.since_s DESC"
    row: Row | None = context.db.execute(query, packed([issue])).fetchone()
    return row


def look_up(context: AuditContext, issue: BadgePeriod) -> Person:
    context.record("look up", issue.badge)
    row = identity(context, issue)
    swipes = _swipes(context, issue)
    return Person(
        id=issue.badge,
        holder=_holder(context, issue),
        other_holders=[_holder(context, other) for other in issues_of(context.db, issue.badge) if other != issue],
        other_ids=sorted({other.badge for other in same_person(context.db, issue)} - {issue.badge}),
        state=row["state"] if row else "unseen",
        reason=row["reason"] if row else UNSEEN,
        confidence=row["confidence"] if row else 0,
        observations=row["observations"] if row else 0,
        person=row["person"] if row else None,
        last_seen=context.local(row["last_seen_s"]) if row else None,
        faces=_candidates(context, row) if row else [],
        swipes=len(swipes),
        # For an ID without consent, the faces at its swipes would be a shortlist by another name.
        users=_users(context, swipes, row["person"]) if row and row["state"] != "unlisted" else [],
    )


def _holder(context: AuditContext, issue: BadgePeriod) -> Holder:
    (name,) = context.db.execute(f"SELECT coalesce(max(name), '') FROM {during('roster')}", packed([issue])).fetchone()
    held_s = max(issue.since_s, min(issue.until_s - DAY_S / 2, context.now_s))
    return Holder(name, context.local(issue.since_s) if issue.since_s else None, context.local(held_s).date())


def _candidates(context: AuditContext, identity: Row) -> list[Candidate]:
    query = "SELECT track, confidence FROM candidates WHERE badge = ? AND since_s = ? ORDER BY rank"
    confidences = dict(context.db.execute(query, (identity["badge"], identity["since_s"])).fetchall())
    return [Candidate(confidences[track], passage) for track, passage in passages(context, list(confidences)).items()]


def _swipes(context: AuditContext, issue: BadgePeriod) -> list[Row]:
    return context.db.execute(
        f"""SELECT start_s, swipe_verdicts.track, person, track_verdicts.badge AS owns, EXISTS (
                SELECT 1 FROM alerts WHERE track = swipe_verdicts.track AND +badge = signals.badge AND {STANDING_SQL}
            ) AS accused
            FROM {during("signals", "start_s")} LEFT JOIN swipe_verdicts ON signal = id
            LEFT JOIN track_verdicts USING (track) WHERE kind = 'swipe' ORDER BY start_s""",
        packed([issue]),
    ).fetchall()


def _users(context: AuditContext, swipes: list[Row], owner: str | None) -> list[CardUser]:
    groups = defaultdict(list)
    for swipe in swipes:
        if swipe["person"] or swipe["accused"]:
            groups[swipe["person"] or swipe["track"]].append(swipe)
    latest = passages(context, [group[-1]["track"] for group in groups.values()])
    users = [
        CardUser(_standing(group, owner), len(group), context.local(group[0]["start_s"]), latest[group[-1]["track"]])
        for group in groups.values()
        if group[-1]["track"] in latest
    ]
    return sorted(users, key=lambda user: (["someone else", "owner", "unsure"].index(user.standing), -user.swipes))


def _standing(swipes: list[Row], owner: str | None) -> Standing:
    """Only an alert calls a face someone else: one that merely was not matched may still be the owner's."""
    if owner and swipes[0]["person"] == owner:
        return "owner"
    return "someone else" if any(swipe["accused"] for swipe in swipes) else "unsure"
