"""What is concluded, in the shape of the store's tables."""

from dataclasses import dataclass
from typing import NamedTuple

from central.inference.credentials import Issue
from central.inference.rounds import Knowledge
from central.inference.timing import Delay


class TrackVerdict(NamedTuple):
    track: int
    observation: str
    person: str | None
    badge: str | None
    confidence: float | None


class SwipeVerdict(NamedTuple):
    signal: int
    observation: str
    track: int | None
    confidence: float | None


class Alert(NamedTuple):
    name: str
    time_s: float
    zone: str
    kind: str
    badge: str | None
    track: int
    severity: str


class Identity(NamedTuple):
    badge: str
    since_s: float
    state: str
    person: str | None
    observations: int
    noise: float
    confidence: float
    reason: str
    last_seen_s: float


class Candidate(NamedTuple):
    badge: str
    since_s: float
    rank: int
    track: int
    confidence: float


class Door(NamedTuple):
    zone: str
    delay_s: float
    spread_s: float
    passages: int
    trusted: bool
    withheld: int


@dataclass(frozen=True)
class Verdicts:
    tracks: list[TrackVerdict]
    swipes: list[SwipeVerdict]
    alerts: list[Alert]
    closed: set[int]  # the tracks whose alerts are all in `alerts`


@dataclass(frozen=True)
class Link:
    """An issue's person in one model's gallery."""

    issue: Issue
    person: int
    confidence: float
    look_alike: float  # the chance that a matching face without the ID is someone else


@dataclass(frozen=True)
class Memory:
    """What a rebuild leaves for judging one model's new tracks."""

    knowledge: Knowledge
    names: list[str]  # of the gallery's people
    links: list[Link]  # a person's most used ID first
    delays: list[tuple[tuple[str, str], Delay]]


@dataclass(frozen=True)
class Conclusions:
    verdicts: Verdicts
    identities: list[Identity]
    candidates: list[Candidate]
    doors: list[Door]
    memories: dict[str, Memory]
