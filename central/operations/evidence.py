"""The observations behind a link: each time that an ID was seen, with every face that was there."""

import math
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from central.operations.passages import Passage, passages
from central.privacy.audit import AuditContext
from central.roster.periods import BadgePeriod
from central.store import directory
from central.store.directory import IdentityRow, SignalRow
from central.store.passages import correlation_filters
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
class ObservationView:
    time: datetime
    zone: str
    kind: str
    result: str
    faces: list[Present]


def observations(context: AuditContext, period: BadgePeriod, page: int) -> list[ObservationView]:
    """Latest first. An ID without consent shows faces only at its refused swipes."""
    db = context.db
    known = directory.identity(db, period)
    learnable = known is not None and known.state != "unlisted"
    signals = directory.signals(db, period, PAGE_OBSERVATIONS, (page - 1) * PAGE_OBSERVATIONS)
    there = [
        directory.tracks_at(db, each, MOST_FACES) if learnable or each.result == "refused" else [] for each in signals
    ]
    described = passages(context, [track for tracks in there for track in tracks])
    owner = known.person if known else None
    scores = _correlations(context, known, list(described)) if known and owner else {}

    def present(track: int, signal: SignalRow) -> Present:
        passage = described[track]
        return Present(passage, bool(owner and passage.person == owner), track == signal.track, scores.get(track))

    return [
        ObservationView(
            context.local(signal.start_s),
            signal.zone,
            signal.kind,
            signal.result,
            faces=[present(track, signal) for track in tracks if track in described],
        )
        for signal, tracks in zip(signals, there, strict=True)
    ]


def _correlations(context: AuditContext, known: IdentityRow, tracks: list[int]) -> dict[int, float]:
    """Each track's PSR against the profile's summed filter. A track of the profile is left out of its own sum."""
    profile = correlation_filters(context.db, directory.candidates(context.db, known.badge, known.since_s))
    probes = correlation_filters(context.db, tracks)
    outsiders = [track for track in probes if track not in profile]
    scores: dict[int, float] = {}
    with suppress(ModelError):  # filters from another version of Doorsight go without a score
        for group in (outsiders, *([track] for track in probes if track in profile)):
            if group and (rest := [sums for track, sums in profile.items() if track not in group]):
                scores.update(zip(group, filter_match(rest, [probes[track] for track in group]).tolist(), strict=True))
    return {track: round(score, 1) for track, score in scores.items() if math.isfinite(score)}
