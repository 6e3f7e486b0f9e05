"""Find IDs, and say who owns one and who has been using it."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, datetime
from sqlite3 import Row
from typing import Literal

from central.console.passages import Passage, page_window, passages
from central.privacy.audit import Desk
from central.privacy.retention import DAY_S
from central.privacy.subjects import (
    Issue,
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


def search(desk: Desk, text: str, state: State | None, page: int) -> list[Listing]:
    """List the IDs whose number, or any holder's name, contains the text. An exact number comes first."""
    desk.db.create_function("fold", 1, str.casefold, deterministic=True)
    rows = desk.db.execute(
        f"""SELECT *, (SELECT track FROM candidates WHERE badge = found.badge AND since_s = found.since_s
                       AND state = 'linked' ORDER BY rank) AS face
            FROM (SELECT * FROM ({DIRECTORY_SQL}) WHERE state = coalesce(?2, state) AND (?1 = ''
                  OR instr(fold(badge), ?1) OR badge IN (SELECT badge FROM roster WHERE instr(fold(name), ?1)))
                  ORDER BY fold(badge) != ?1, badge LIMIT ?3 OFFSET ?4) AS found""",
        (text.strip().casefold(), state, *page_window(page)),
    ).fetchall()
    faces = passages(desk, [row["face"] for row in rows])
    return [
        Listing(badge, name, state, observations or 0, last_s and desk.local(last_s), faces.get(face))
        for badge, name, state, _, observations, last_s, face in rows
    ]


def chosen_issue(desk: Desk, badge: str, held_s: float | None) -> Issue:
    """The time with an ID of whoever held it at `held_s`, or else of its latest holder."""
    require_known(desk.db, badge)
    return issues_of(desk.db, badge)[-1] if held_s is None else issue_at(desk.db, badge, held_s)


def identity(desk: Desk, issue: Issue) -> Row | None:
    query = f"SELECT identities.* FROM {during('identities')} ORDER BY identities.since_s DESC"
    row: Row | None = desk.db.execute(query, packed([issue])).fetchone()
    return row


def look_up(desk: Desk, issue: Issue) -> Person:
    desk.record("look up", issue.badge)
    row = identity(desk, issue)
    swipes = _swipes(desk, issue)
    return Person(
        id=issue.badge,
        holder=_holder(desk, issue),
        other_holders=[_holder(desk, other) for other in issues_of(desk.db, issue.badge) if other != issue],
        other_ids=sorted({other.badge for other in same_person(desk.db, issue)} - {issue.badge}),
        state=row["state"] if row else "unseen",
        reason=row["reason"] if row else UNSEEN,
        confidence=row["confidence"] if row else 0,
        observations=row["observations"] if row else 0,
        person=row["person"] if row else None,
        last_seen=desk.local(row["last_seen_s"]) if row else None,
        faces=_candidates(desk, row) if row else [],
        swipes=len(swipes),
        # For an ID without consent, the faces at its swipes would be a shortlist by another name.
        users=_users(desk, swipes, row["person"]) if row and row["state"] != "unlisted" else [],
    )


def _holder(desk: Desk, issue: Issue) -> Holder:
    (name,) = desk.db.execute(f"SELECT coalesce(max(name), '') FROM {during('roster')}", packed([issue])).fetchone()
    held_s = max(issue.since_s, min(issue.until_s - DAY_S / 2, desk.now_s))
    return Holder(name, desk.local(issue.since_s) if issue.since_s else None, desk.local(held_s).date())


def _candidates(desk: Desk, identity: Row) -> list[Candidate]:
    query = "SELECT track, confidence FROM candidates WHERE badge = ? AND since_s = ? ORDER BY rank"
    confidences = dict(desk.db.execute(query, (identity["badge"], identity["since_s"])).fetchall())
    return [Candidate(confidences[track], passage) for track, passage in passages(desk, list(confidences)).items()]


def _swipes(desk: Desk, issue: Issue) -> list[Row]:
    return desk.db.execute(
        f"""SELECT start_s, swipe_verdicts.track, person, track_verdicts.badge AS owns, EXISTS (
                SELECT 1 FROM alerts WHERE track = swipe_verdicts.track AND +badge = signals.badge AND {STANDING_SQL}
            ) AS accused
            FROM {during("signals", "start_s")} LEFT JOIN swipe_verdicts ON signal = id
            LEFT JOIN track_verdicts USING (track) WHERE kind = 'swipe' ORDER BY start_s""",
        packed([issue]),
    ).fetchall()


def _users(desk: Desk, swipes: list[Row], owner: str | None) -> list[CardUser]:
    groups = defaultdict(list)
    for swipe in swipes:
        if swipe["person"] or swipe["accused"]:
            groups[swipe["person"] or swipe["track"]].append(swipe)
    latest = passages(desk, [group[-1]["track"] for group in groups.values()])
    users = [
        CardUser(_standing(group, owner), len(group), desk.local(group[0]["start_s"]), latest[group[-1]["track"]])
        for group in groups.values()
        if group[-1]["track"] in latest
    ]
    return sorted(users, key=lambda user: (["someone else", "owner", "unsure"].index(user.standing), -user.swipes))


def _standing(swipes: list[Row], owner: str | None) -> Standing:
    """Only an alert calls a face someone else: one that merely was not matched may still be the owner's."""
    if owner and swipes[0]["person"] == owner:
        return "owner"
    return "someone else" if any(swipe["accused"] for swipe in swipes) else "unsure"
