"""What people tell central about faces. Corrections are evidence, so every rebuild honours them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from central.operations.concluding import conclude
from central.operations.passages import Passage, page_window, passages, select_passages, track_row
from central.operations.people import chosen_issue, identity
from central.privacy.audit import AuditContext
from central.privacy.subjects import NotFoundError
from central.store.database import mark_decided, transaction
from protocol.errors import InputError

Kind = Literal["is", "is-not", "merge", "split"]
MOST_CHOICES = 12
NEARBY_S = 900


@dataclass(frozen=True)
class Claim:
    """`is` and `is-not` say whether `track` shows the owner of `id`; `merge` and `split`, whether it shows the
    person in `other_track`."""

    kind: Kind
    track: str
    id: str | None = None
    other_track: str | None = None


@dataclass(frozen=True)
class Correction:
    number: int
    kind: Kind
    passage: Passage
    id: str | None
    other: Passage | None
    made_by: str
    made: datetime
    undone: datetime | None


@dataclass(frozen=True)
class Surroundings:
    """A passage with the faces that someone correcting it is likely to compare it with."""

    passage: Passage
    same_journey: list[Passage]
    nearby: list[Passage]
    corrections: list[Correction]


def correct(context: AuditContext, claim: Claim) -> int:
    """Record a claim, in place of any other about the same pair, and return its number."""
    with transaction(context.db):
        pair = _pair(context, claim)
        context.db.execute(
            """UPDATE corrections SET undone_s = ?4 WHERE undone_s IS NULL AND (
                   track = ?1 AND (badge = ?2 OR other_track = ?3) OR track = ?3 AND other_track = ?1)""",
            (*pair, context.now_s),
        )
        (number,) = context.db.execute(
            "INSERT INTO corrections VALUES (NULL, ?, ?, ?, ?, ?, ?, NULL) RETURNING id",
            (claim.kind, *pair, context.actor, context.now_s),
        ).fetchall()[0]
        context.record(
            "correct", pair[1] or passages(context, pair[:1])[pair[0]].id, f"{claim.kind}, correction {number}"
        )
        mark_decided(context.db)
    conclude(context)
    return int(number)


def undo(context: AuditContext, number: int) -> None:
    with transaction(context.db):
        rows = context.db.execute(
            "UPDATE corrections SET undone_s = ? WHERE id = ? AND undone_s IS NULL RETURNING kind, track, badge",
            (context.now_s, number),
        ).fetchall()
        if not rows:
            raise NotFoundError("There is no such correction, or it has been undone already.")
        kind, track, badge = rows[0]
        if kind == "is":
            context.db.execute("UPDATE keepsakes SET badge = NULL WHERE track = ? AND badge = ?", (track, badge))
        context.record("undo", badge, f"{kind}, correction {number}")
        mark_decided(context.db)
    conclude(context)


def list_corrections(context: AuditContext, page: int) -> list[Correction]:
    return _corrections(context, "1 ORDER BY id DESC LIMIT ? OFFSET ?", *page_window(page))


def corrections_of(context: AuditContext, badge: str) -> list[Correction]:
    return _corrections(context, "badge = ? AND undone_s IS NULL ORDER BY id DESC", badge)


def surroundings(context: AuditContext, name: str) -> Surroundings:
    track = track_row(context, name)
    passage = passages(context, [track])[track]
    context.record("look up", passage.id, f"track {passage.track}")
    nearest = f"ORDER BY abs(time_s - ?3) LIMIT {MOST_CHOICES}"
    journey = f"SELECT id FROM track_verdicts JOIN tracks ON id = track WHERE id != ?1 AND person = ?2 {nearest}"
    nearby = f"""SELECT id FROM tracks LEFT JOIN track_verdicts ON id = track
                 WHERE start_s BETWEEN ?3 - {NEARBY_S} AND ?3 + {NEARBY_S} AND id != ?1 AND model IS NOT NULL
                 AND coalesce(person != ?2, 1) {nearest}"""
    facts = (track, passage.person, passage.time.timestamp())
    made = _corrections(context, "(track = ?1 OR other_track = ?1) AND undone_s IS NULL ORDER BY id DESC", track)
    return Surroundings(
        passage, select_passages(context, journey, *facts), select_passages(context, nearby, *facts), made
    )


def _pair(context: AuditContext, claim: Claim) -> tuple[int, str | None, int | None]:
    track = track_row(context, claim.track)
    if claim.kind in ("is", "is-not"):
        return track, _learnable_id(context, claim, track), None
    if not claim.other_track or (other := track_row(context, claim.other_track)) == track:
        raise InputError("Name a second track to compare this one with.")
    return track, None, other


def _learnable_id(context: AuditContext, claim: Claim, track: int) -> str:
    if not (badge := (claim.id or "").strip()):
        raise InputError("Give the ID that this face owns, or does not own.")
    (time_s,) = context.db.execute("SELECT time_s FROM tracks WHERE id = ?", (track,)).fetchone()
    known = identity(context, chosen_issue(context, badge, time_s))
    if known is None:
        raise InputError("That ID had not been seen under its holder of that time. Correct it after its first swipe.")
    query = "SELECT 1 FROM consents WHERE badge = ?1 AND since_s <= ?2 AND coalesce(?3 < until_s, 1)"
    consented = context.db.execute(query, (badge, time_s, context.now_s)).fetchone()
    if known["state"] == "unlisted" or (context.policy.privacy.learn == "listed" and not consented):
        raise InputError("That ID has no recorded consent for that time, so this face may not be linked to it.")
    return badge


def _corrections(context: AuditContext, condition: str, *parameters: object) -> list[Correction]:
    rows = context.db.execute(f"SELECT * FROM corrections WHERE {condition}", parameters).fetchall()
    faces = passages(context, [row[column] for row in rows for column in ("track", "other_track")])
    return [
        Correction(
            number,
            kind,
            faces[track],
            badge,
            faces.get(other),
            by,
            context.local(made_s),
            undone_s and context.local(undone_s),
        )
        for number, kind, track, badge, other, by, made_s, undone_s in rows
        if track in faces
    ]
