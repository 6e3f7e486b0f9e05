"""What the agent and `doorsight run` ask of a camera, a log or a reader."""

import threading
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from protocol.health import SourceHealth
from protocol.messages import Event

# More than can arrive at one door between two packets of video.
REMEMBERED_SWIPES = 64


@dataclass(frozen=True)
class Batch:
    """Events in order, kept all together or not at all."""

    events: Sequence[Event] = ()
    # A key and a value to keep with the events, from which the source resumes after a restart.
    bookmark: tuple[str, str] | None = None
    # What a user should hear, such as one bad clip among many. The source goes on.
    problem: str | None = None


class Source(Protocol):
    @property
    def endless(self) -> bool:
        """True for a stream, a reader or a followed log; False for files that are read once."""

    def batches(self, stop: threading.Event, bookmarks: Mapping[str, str]) -> Iterator[Batch]:
        """Yield until the input ends or `stop` is set. An endless source reconnects by itself."""

    def health(self) -> SourceHealth:
        """May be called from any thread."""


class RecentSwipes:
    """How the agent tells on-signal cameras of live swipes. Safe to share between threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._times_s: defaultdict[str, deque[float]] = defaultdict(lambda: deque(maxlen=REMEMBERED_SWIPES))

    def note(self, zone: str, time_s: float) -> None:
        with self._lock:
            self._times_s[zone].append(time_s)

    def any_between(self, zone: str, since_s: float, until_s: float) -> bool:
        with self._lock:
            return any(since_s <= time_s <= until_s for time_s in self._times_s[zone])
