"""Where the record of a zone is complete, so that a missing swipe means something."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from central.inference.arrays import Bools, Floats
from central.inference.evidence import Period, Span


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
        """The time that every awaited source has passed. A box's word from a doubtful stretch does not count."""
        reached = [
            max((span.until_s for span in spans if not self._in_doubt(span)), default=-math.inf)
            for (_, _, role), spans in self._sources.items()
            if role != "wifi" and any(span.awaited for span in spans)
        ]
        return min(reached, default=math.inf)

    def doubtful(self, start_s: Floats, end_s: Floats) -> Bools:
        since_s, until_s = _joined([(doubt.since_s, doubt.until_s) for doubt in self._doubts])
        return until_s[np.searchsorted(since_s, end_s, "right") - 1] >= start_s

    def recorded(self, role: str, start_s: Floats, end_s: Floats) -> Bools:
        """Whether some source of the role covers each stretch, and none has a gap in it."""
        covered, gap = np.zeros(len(start_s), bool), np.zeros(len(start_s), bool)
        for (_, _, source_role), spans in self._sources.items():
            if source_role == role:
                since_s, until_s = _joined([(span.since_s, span.until_s) for span in spans])
                inside = until_s[np.searchsorted(since_s, start_s, "right") - 1] >= end_s
                covered |= inside
                gap |= ~inside & (start_s > since_s[1]) & (end_s < until_s[-1])
        return covered & ~gap

    def _in_doubt(self, span: Span) -> bool:
        return any(d.subject == span.box and d.since_s <= span.until_s <= d.until_s for d in self._doubts)


def by_zone(zones: Iterable[str], spans: Iterable[Span], doubts: Sequence[Period]) -> list[Completeness]:
    found = defaultdict(list)
    for span in spans:
        found[span.zone].append(span)
    return [Completeness(found[zone], doubts) for zone in zones]


def _joined(stretches: list[tuple[float, float]]) -> tuple[Floats, Floats]:
    """Starts and ends of the stretches with overlaps joined, after an empty one that precedes all time."""
    since_s, until_s = np.array(sorted([(-math.inf, -math.inf), *stretches])).T
    until_s = np.maximum.accumulate(until_s)
    fresh = np.append(True, since_s[1:] > until_s[:-1])
    return since_s[fresh], until_s[np.append(fresh[1:], True)]
