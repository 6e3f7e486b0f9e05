"""What is concluded, in the shape of the store's tables."""

from dataclasses import dataclass

from central.inference.credentials import Issue
from central.inference.results import (
    CandidateResult,
    DoorResult,
    IdentityResult,
    Proposals,
    SwipeResult,
    TrackResult,
)
from central.inference.rounds import Knowledge
from central.inference.timing import Delay


@dataclass(frozen=True)
class Verdicts:
    tracks: list[TrackResult]
    swipes: list[SwipeResult]
    proposals: Proposals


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
    identities: list[IdentityResult]
    candidates: list[CandidateResult]
    doors: list[DoorResult]
    memories: dict[str, Memory]
