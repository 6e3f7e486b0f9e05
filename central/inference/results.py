"""What inference concludes, in the shape of the store's tables. Tracks and signals are given by their rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

from central.alert_kinds import AlertKind, Severity

if TYPE_CHECKING:  # readers of results start faster without numpy
    from central.inference.arrays import Bools, Floats, Ints, Texts

IdentityState = Literal["linked", "shared", "ambiguous", "learning", "unlisted"]


class TrackResults(NamedTuple):
    """Columns, in order of the first. A missing number is NaN, or -1 for a row."""

    track: Ints
    observation: Texts
    person: Texts
    badge: Texts
    confidence: Floats
    entered_s: Floats  # missing for someone who did not come in


class SwipeResults(NamedTuple):
    """Columns, as in TrackResults."""

    signal: Ints
    observation: Texts
    track: Ints
    confidence: Floats
    verified: Bools  # a face was seen, and is that of someone who may use the card
    delay_s: Floats  # from this swipe to the time at which its face is due


class ProposedAlert(NamedTuple):
    name: str
    time_s: float
    zone: str
    kind: AlertKind
    badge: str | None  # wrong-face only, as is `signal`
    track: int
    severity: Severity
    chance: float = 1.0  # that the alert is right
    signal: int | None = None
    refused: bool = False  # the reader refused that swipe
    lost: bool = False  # the card had been marked as lost
    incident: str | None = None  # the name of the first alert of a crowd, or of one person's uses of one card
    asks_reissue: bool = False
    stranger: float = 1.0  # the chance that the face is of someone with no ID


class Entitlement(NamedTuple):
    chance: float  # that the person made a swipe of their own, or owed none
    signal: int | None  # the swipe that entitles them


@dataclass(frozen=True)
class Proposals:
    """The word on each track that can be judged now: an alert, or how surely it needs none."""

    alerts: list[ProposedAlert]
    judged: Ints  # the rows of those tracks, in order
    chance: Floats  # as in Entitlement, for each of them
    signal: Ints  # likewise, with -1 for none
    threshold: float  # the chance from which a wrong face is proposed

    def entitlement(self, track: int) -> Entitlement | None:
        """None where the record is incomplete, a clock is in doubt, or the track was not looked at."""
        place = self.judged.searchsorted(track)
        if place == len(self.judged) or self.judged[place] != track:
            return None
        return Entitlement(float(self.chance[place]), int(self.signal[place]) if self.signal[place] >= 0 else None)


@dataclass(frozen=True)
class EventResults:
    tracks: TrackResults
    swipes: SwipeResults
    proposals: Proposals


class IdentityResult(NamedTuple):
    badge: str
    since_s: float
    state: IdentityState
    person: str | None
    observations: int
    noise: float
    confidence: float
    reason: str
    last_seen_s: float
    caught: float | None = None
    false_per_1000: float | None = None
    advice: str = ""


class CandidateResult(NamedTuple):
    badge: str
    since_s: float
    rank: int
    track: int
    confidence: float


class DoorResult(NamedTuple):
    zone: str
    delay_s: float  # the latest, from a swipe to its passage
    spread_s: float
    passages: int  # swipes met by their holder's face
    trusted: bool  # it has seen enough of those for its timing to be known
    withheld: int  # alerts not raised, because the reader's clock was out of step
    caught: float | None = None  # the estimated share of thefts that would raise an alert
    false_per_1000: float | None = None  # false alerts to expect in 1,000 swipes
    advice: str = ""  # what would raise `caught`
    fault: str = ""  # a stuck reader, or clocks too far apart
    blinded: bool = False  # the fault stops every alert
