"""What the agent and `doorsight run` ask of a camera, a log or a reader."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from protocol.health import SourceHealth
from protocol.messages import Event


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
