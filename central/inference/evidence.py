"""Everything that conclusions are drawn from, as columns. Names are numbered by their place in a sorted list."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from central.inference.arrays import Bools, Floats, Ints

KINDS = 3
SWIPE, WIFI, REFUSED = range(KINDS)


@dataclass(frozen=True)
class Tracks:
    """In order of start and then name, so that the order of arrival changes nothing."""

    row: Ints  # the store's key
    name: NDArray[np.bytes_]  # in UTF-8
    zone: Ints
    camera: Ints
    start_s: Floats
    end_s: Floats
    time_s: Floats  # when it crossed the line, or else of its best view
    quality: Floats
    entering: Bools
    crossed: Bools  # it was seen to cross the camera's line
    hidden: Bools  # a body whose face was covered or never showed
    path: Floats  # (tracks, 6) x, y and height where it began and where it ended; NaN where the box gave none
    model: Ints  # NOBODY: no usable face
    retained: Bools  # kept past its time, so its swipe may be gone

    def __len__(self) -> int:
        return len(self.row)

    def name_of(self, track: int) -> str:
        return bytes(self.name[track]).decode()


@dataclass(frozen=True)
class Signals:
    """In order of start and then name."""

    row: Ints
    name: NDArray[np.bytes_]  # in UTF-8
    badge: Ints
    zone: Ints
    start_s: Floats
    end_s: Floats
    kind: Ints  # SWIPE, WIFI or REFUSED


@dataclass(frozen=True)
class Span:
    """A source gave every event of a zone from `since_s` to `until_s`."""

    zone: str
    box: str
    source: str
    role: str
    since_s: float
    until_s: float
    awaited: bool  # False once the source is retired
    continuous: bool = False  # the source vouches by the clock, so its silence is an outage


@dataclass(frozen=True)
class Period:
    """A stretch of time that belongs to a badge, or to a box."""

    subject: str
    since_s: float
    until_s: float  # infinite while it has no end
    holder: str = ""


@dataclass(frozen=True)
class Correction:
    kind: str  # is, is-not, merge, split; or kept, for a retained track that carries a profile
    track: int  # a place in Tracks
    badge: str
    other_track: int


@dataclass(frozen=True)
class Evidence:
    tracks: Tracks
    signals: Signals
    zones: Sequence[str]
    cameras: Sequence[tuple[str, str]]  # zone, camera
    badges: Sequence[str]
    models: Sequence[str]
    vectors: Mapping[int, Floats]  # for each model, (tracks, dimensions); zero for other models' tracks
    damaged_vectors: int  # set aside, so that their tracks have no usable face
    spans: Sequence[Span]
    doubts: Sequence[Period]
    roster: Sequence[Period]
    consents: Sequence[Period]
    corrections: Sequence[Correction]  # oldest first
    lost_cards: Sequence[Period]
    shared_cards: Sequence[Period]
    confirmed_alerts: Container[int]  # the rows of the tracks whose alert someone has confirmed
    alerted: Mapping[int, bool]  # for each track's row that has had an alert, whether one above `low` stands
