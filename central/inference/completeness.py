"""Where the record of a zone is complete, so that a missing swipe means something."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from central.inference.arrays import Bools, Floats
from central.inference.evidence import Period, Span

# A source this far behind another of its role is no longer waited for. Raising it lets a slower box have its say,
# and delays the first alerts after a source dies.
MAX_LAG_S = 60.0
# A break this short in a log's coverage marks a row that could not be read. A longer one is time that it left out.
MAX_HOLE_S = 120.0


class Completeness:
    """Of one zone. Wi-Fi sources do not count: they raise no alerts, so nothing waits for them."""

    def __init__(self, spans: Iterable[Span], doubts: Sequence[Period]) -> None:
        self._sources: dict[tuple[str, str, str], list[Span]] = defaultdict(list)
        for span in spans:
            self._sources[span.box, span.source, span.role].append(span)
        boxes = {box for box, _, _ in self._sources}
        self._doubts = [doubt for doubt in doubts if doubt.subject in boxes]

    @property
    def closed_s(self) -> float:
        """The time that every camera and swipe source has passed, except those that have fallen behind."""
        return min(self._reached_s("camera"), self._reached_s("swipe"))

    def doubtful(self, start_s: Floats, end_s: Floats) -> Bools:
        since_s, until_s = _joined(self._doubts)
        return until_s[np.searchsorted(since_s, end_s, "right") - 1] >= start_s

    def recorded(self, role: str, start_s: Floats, end_s: Floats) -> Bools:
        """Whether the sources of the role, between them, cover each stretch."""
        since_s, until_s = _joined([span for spans in self._of_role(role) for span in spans])
        return until_s[np.searchsorted(since_s, start_s, "right") - 1] >= end_s

    def swipes_may_be_missing(self, start_s: Floats, end_s: Floats) -> Bools:
        """Whether a live reader was silent in each stretch, or a log had a row there that it could not read.

        The swipes that did arrive can still be judged, but someone without one may have used that reader.
        """
        missing = np.zeros(len(start_s), bool)
        for spans in self._of_role("swipe"):
            since_s, until_s = _joined(spans)
            break_s = np.append(since_s[1:], math.inf) - until_s  # after each span
            before = np.searchsorted(since_s, start_s, "right") - 1
            live = any(span.continuous and span.awaited for span in spans)
            missing |= (before > 0) & (until_s[before] < end_s) & (live | (break_s[before] <= MAX_HOLE_S))
        return missing

    def _of_role(self, role: str) -> list[list[Span]]:
        return [spans for (_, _, source_role), spans in self._sources.items() if source_role == role]

    def _reached_s(self, role: str) -> float:
        """Coverage that ends while its box's clock is in doubt does not count."""
        reached_s = [
            max((span.until_s for span in spans if not self._in_doubt(span)), default=-math.inf)
            for spans in self._of_role(role)
            if any(span.awaited for span in spans)
        ]
        return min((time_s for time_s in reached_s if time_s >= max(reached_s) - MAX_LAG_S), default=math.inf)

    def _in_doubt(self, span: Span) -> bool:
        return any(d.subject == span.box and d.since_s <= span.until_s <= d.until_s for d in self._doubts)


def by_zone(zones: Iterable[str], spans: Iterable[Span], doubts: Sequence[Period]) -> list[Completeness]:
    found = defaultdict(list)
    for span in spans:
        found[span.zone].append(span)
    return [Completeness(found[zone], doubts) for zone in zones]


def _joined(stretches: Sequence[Span | Period]) -> tuple[Floats, Floats]:
    """Starts and ends of the stretches with overlaps joined, after an empty one that precedes all time."""
    times_s = [(-math.inf, -math.inf), *((each.since_s, each.until_s) for each in stretches)]
    since_s, until_s = np.array(sorted(times_s)).T
    until_s = np.maximum.accumulate(until_s)
    fresh = np.append(True, since_s[1:] > until_s[:-1])
    return since_s[fresh], until_s[np.append(fresh[1:], True)]
