"""What people tell central about faces. Corrections are evidence, so every rebuild honours them."""

from dataclasses import dataclass
from datetime import datetime

from central.operations.concluding import conclude
from central.operations.passages import Passage, find_passage, page_window, passage_list, passages
from central.operations.people import chosen_period
from central.operations.similar import similar_tracks
from central.privacy.audit import AuditContext
from central.privacy.hashing import site_hasher
from central.privacy.subjects import NotFoundError
from central.roster.periods import BadgePeriod
from central.store import corrections as stored
from central.store.audit import AuditRow, add_entry
from central.store.consents import has_consent
from central.store.corrections import CorrectionKind, CorrectionRow
from central.store.database import mark_decided, transaction
from central.store.directory import badges_of, candidates, identity
from central.store.passages import PassageRow, describe, other_people, same_person
from central.store.roster import period_at, same_holder
from protocol.errors import InputError

MOST_CHOICES = 12
MOST_SIMILAR = 6
NEARBY_S = 900


@dataclass(frozen=True)
class Claim:
    """`is` and `is-not` say whether `track` shows the owner of `id`; `merge` and `split`, whether it shows the
    person in `other_track`."""

    kind: CorrectionKind
    track: str
    id: str | None = None
    other_track: str | None = None


@dataclass(frozen=True)
class CorrectionView:
    number: int
    kind: CorrectionKind
    passage: Passage
    id: str | None
    other: Passage | None
    made_by: str
    made: datetime
    undone: datetime | None


@dataclass(frozen=True)
class PassageDetail:
    """A passage with the faces that someone correcting it is likely to compare it with."""

    passage: Passage
    same_journey: list[Passage]
    similar: list[Passage]  # the likeliest other sightings, one for each other person
    nearby: list[Passage]
    corrections: list[CorrectionView]


def correct(context: AuditContext, claim: Claim) -> int:
    """Record a claim, in place of any other about the same pair, and return its number."""
    with transaction(context.db):
        passage = find_passage(context, claim.track)
        pair = _pair(context, claim, passage)
        number = stored.add(context.db, claim.kind, pair, context.actor, context.now_s)
        _audit(context, "correct", f"{claim.kind}, correction {number}", pair)
        mark_decided(context.db)
    conclude(context)
    return number


def joined_holders(context: AuditContext, claim: Claim) -> list[Passage]:
    """A face of each of two holders whom the claim would make one person, though the roster does not. Else none."""
    one = find_passage(context, claim.track)
    others = [find_passage(context, claim.other_track).row] if claim.kind == "merge" and claim.other_track else []
    if claim.kind == "is":
        known = identity(context.db, chosen_period(context, _learnable_id(context, claim, one.time_s), one.time_s))
        others = list(candidates(context.db, known.badge, known.since_s))[:1] if known and known.person else []
    for other in describe(context.db, others):
        if one.badge and other.badge and one.person != other.person:
            theirs = same_holder(context.db, period_at(context.db, one.badge, one.time_s))
            if period_at(context.db, other.badge, other.time_s) not in theirs:
                return passage_list(context, [one.row, other.row])
    return []


def undo(context: AuditContext, number: int) -> None:
    with transaction(context.db):
        if not (undone := stored.undo(context.db, number, context.now_s)):
            raise NotFoundError("There is no such correction, or it has been undone already.")
        _audit(context, "undo", f"{undone.kind}, correction {number}", (undone.track, undone.badge, undone.other_track))
        mark_decided(context.db)
    conclude(context)


def list_corrections(context: AuditContext, page: int) -> list[CorrectionView]:
    return _views(context, stored.latest(context.db, *page_window(page)))


def corrections_of(context: AuditContext, period: BadgePeriod) -> list[CorrectionView]:
    return _views(context, stored.about_holder(context.db, period))


def passage_detail(context: AuditContext, name: str) -> PassageDetail:
    row = find_passage(context, name)
    context.record("look up", row.badge, f"track {row.track}", row.time_s)
    return PassageDetail(
        passages(context, [row.row])[row.row],
        passage_list(context, same_person(context.db, row, MOST_CHOICES)),
        passage_list(context, similar_tracks(context, row, MOST_SIMILAR)),
        passage_list(context, other_people(context.db, row, NEARBY_S, MOST_CHOICES)),
        _views(context, stored.about_track(context.db, row.row)),
    )


def corrections_on(context: AuditContext, track: str) -> list[CorrectionView]:
    return _views(context, stored.about_track(context.db, find_passage(context, track).row))


def _audit(context: AuditContext, action: str, detail: str, pair: stored.Pair) -> None:
    """Record it for everyone in it. A merge may have unlinked them, so its own entries say who they were."""
    faces = describe(context.db, [pair[0], pair[2]])
    held = {badge: face.time_s for face in faces for badge in (face.badge, *badges_of(context.db, face.person))}
    held[pair[1]] = faces[0].time_s
    hasher = site_hasher(context.db)
    subjects: dict[bytes | None, float | None] = {hasher(badge): held[badge] for badge in held if badge}
    if action == "undo":
        subjects |= stored.audited_subjects(context.db, detail)
    for subject, held_s in (subjects or {None: None}).items():
        add_entry(context.db, AuditRow(context.now_s, context.actor, action, subject, detail, held_s))


def _pair(context: AuditContext, claim: Claim, passage: PassageRow) -> stored.Pair:
    if claim.kind in ("is", "is-not"):
        return passage.row, _learnable_id(context, claim, passage.time_s), None
    if not claim.other_track or (other := find_passage(context, claim.other_track).row) == passage.row:
        raise InputError("Name a second track to compare this one with.")
    return passage.row, None, other


def _learnable_id(context: AuditContext, claim: Claim, time_s: float) -> str:
    if not (badge := (claim.id or "").strip()):
        raise InputError("Give the ID that this face owns, or does not own.")
    known = identity(context.db, chosen_period(context, badge, time_s))
    if known is None:
        raise InputError("That ID had not been seen under its holder of that time. Correct it after its first swipe.")
    consented = context.policy.privacy.learn == "everyone" or has_consent(context.db, badge, time_s, context.now_s)
    if known.state == "unlisted" or not consented:
        raise InputError("That ID has no recorded consent for that time, so this face may not be linked to it.")
    return badge


def _views(context: AuditContext, rows: list[CorrectionRow]) -> list[CorrectionView]:
    faces = passages(context, [track for row in rows for track in (row.track, row.other_track)])
    return [
        CorrectionView(
            number=row.id,
            kind=row.kind,
            passage=faces[row.track],
            id=row.badge,
            other=faces.get(row.other_track or 0),
            made_by=row.made_by,
            made=context.local(row.made_s),
            undone=context.local(row.undone_s) if row.undone_s else None,
        )
        for row in rows
        if row.track in faces
    ]
