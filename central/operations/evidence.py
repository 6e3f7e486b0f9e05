"""The observations behind a link: each time that an ID was seen, with every face that was there."""

import math
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from sqlite3 import Row

from central.operations.passages import Passage, passages
from central.operations.people import identity
from central.privacy.audit import AuditContext
from central.privacy.removal import listed
from central.privacy.subjects import BadgePeriod, during, packed
from models.descriptor import filter_match
from models.errors import ModelError

PAGE_OBSERVATIONS = 12
MOST_FACES = 6


@dataclass(frozen=True)
class Present:
    passage: Passage
    is_owner: bool
    swiped: bool
    psr: float | None  # its correlation with the rest of the profile; higher is more alike


@dataclass(frozen=True)
class Observation:
    time: datetime
    zone: str
    kind: str
    result: str
    faces: list[Present]


def observations(context: AuditContext, issue: BadgePeriod, page: int) -> list[Observation]:
    """Latest first. An ID without consent shows no face, but for one that was refused."""
    known = identity(context, issue)
    learnable = known is not None and known["state"] != "unlisted"
    signals = context.db.execute(
        f"""SELECT signals.*, observation, track FROM {during("signals", "start_s")}
            LEFT JOIN swipe_verdicts ON signal = id ORDER BY start_s DESC LIMIT :limit OFFSET :offset""",
        packed([issue]) | {"limit": PAGE_OBSERVATIONS, "offset": (page - 1) * PAGE_OBSERVATIONS},
    ).fetchall()
    there = [_tracks_at(context, signal) if learnable or signal["result"] == "refused" else [] for signal in signals]
    described = passages(context, [track for tracks in there for track in tracks])
    owner = known["person"] if known else None
    scores = _correlations(context, known, list(described)) if known and owner else {}

    def present(track: int, signal: Row) -> Present:
        passage = described[track]
        return Present(passage, bool(owner and passage.person == owner), track == signal["track"], scores.get(track))

    return [
        Observation(
            context.local(signal["start_s"]),
            signal["zone"],
            signal["kind"],
            signal["result"],
            faces=[present(track, signal) for track in tracks if track in described],
        )
        for signal, tracks in zip(signals, there, strict=True)
    ]


def _tracks_at(context: AuditContext, signal: Row) -> list[int]:
    """The swiper and the owner first, then the nearest in time."""
    there = "observation = :observation"
    if signal["kind"] == "wifi":
        there = "zone = :zone AND start_s BETWEEN :start_s AND :end_s"
    rows = context.db.execute(
        f"""SELECT id FROM track_verdicts JOIN tracks ON id = track WHERE {there}
            ORDER BY id IS NOT :track, badge IS NOT :badge, abs(time_s - :start_s) LIMIT {MOST_FACES}""",
        dict(signal),
    )
    return [track for (track,) in rows]


def _correlations(context: AuditContext, known: Row, tracks: list[int]) -> dict[int, float]:
    """Each track's PSR against the profile's summed filter. A track of the profile is left out of its own sum."""
    query = "SELECT track FROM candidates WHERE badge = ? AND since_s = ? ORDER BY rank"
    members = [track for (track,) in context.db.execute(query, (known["badge"], known["since_s"]))]
    profile, probes = _filters(context, members), _filters(context, tracks)
    outsiders = [track for track in probes if track not in profile]
    scores: dict[int, float] = {}
    with suppress(ModelError):  # filters from another version of Doorsight go without a score
        for group in (outsiders, *([track] for track in probes if track in profile)):
            if group and (rest := [sums for track, sums in profile.items() if track not in group]):
                scores.update(zip(group, filter_match(rest, [probes[track] for track in group]).tolist(), strict=True))
    return {track: round(score, 1) for track, score in scores.items() if math.isfinite(score)}


def _filters(context: AuditContext, tracks: list[int]) -> dict[int, bytes]:
    query = "SELECT track, filter FROM faces WHERE track IN (SELECT value FROM json_each(?)) AND length(filter)"
    return dict(context.db.execute(query, (listed(tracks),)).fetchall())
