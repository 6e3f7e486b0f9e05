"""The stretches of time for which a log can vouch."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

from protocol.messages import Coverage, Role

Span = tuple[float, float]
# Around a row that may have been a swipe. Raising it allows for slower walkers, and silences more true alerts.
HOLE_MARGIN_S = 30
# How far past its first and last rows a log vouches when no other export will follow. Raising it allows more alerts
# at its two ends, where a swipe may lie just outside the export.
END_MARGIN_S = 60
ZONES_PER_MESSAGE = 10  # ten of the longest names still fit one message
_BUCKET_S = 900
_KEPT_HOLES = 20


class CoverageTracker:
    """A log vouches from its first row to its last, except for missing days and rows that could not be read."""

    def __init__(self, timezone: ZoneInfo) -> None:
        self._timezone = timezone
        self._buckets: dict[float, list[float]] = {}  # the first and last time in each quarter of an hour
        self.holes: dict[str, list[Span]] = {}  # by zone, and under "" for all
        self._sent: dict[tuple[str, float], float] = {}
        self.zones: set[str] = set()

    def saw(self, time_s: float) -> None:
        bucket = self._buckets.setdefault(time_s // _BUCKET_S, [time_s, time_s])
        if time_s > bucket[1]:
            bucket[1] = time_s
        elif time_s < bucket[0]:
            bucket[0] = time_s

    def doubt(self, zone: str, start_s: float, end_s: float) -> None:
        """Leave a hole in one zone, or with "" in all."""
        self.holes.setdefault(zone, []).append((start_s - HOLE_MARGIN_S, end_s + HOLE_MARGIN_S))

    def coverage(self, source: str, role: Role, margin_s: float = 0) -> list[Coverage]:
        """The spans that are new or have grown since the last call."""
        return self.report(source, role, [(max(0, first - margin_s), last + margin_s) for first, last in self.runs()])

    def report(self, source: str, role: Role, runs: Sequence[Span]) -> list[Coverage]:
        """The parts of these stretches, less the holes, that have not been reported yet."""
        grown = defaultdict(list)
        for zone in sorted(self.zones):
            for since_s, until_s in _without(runs, sorted(self.holes.get(zone, []) + self.holes.get("", []))):
                if until_s > self._sent.get((zone, since_s), -1):
                    self._sent[zone, since_s] = until_s
                    grown[since_s, until_s].append(zone)
        self._forget_old_holes()
        if runs:
            self._sent = {span: until_s for span, until_s in self._sent.items() if until_s >= runs[0][0]}
        return [
            Coverage(
                source=source,
                role=role,
                zones=tuple(zones[at : at + ZONES_PER_MESSAGE]),
                since_s=since_s,
                until_s=until_s,
            )
            for (since_s, until_s), zones in sorted(grown.items())
            for at in range(0, len(zones), ZONES_PER_MESSAGE)
        ]

    def runs(self) -> list[list[float]]:
        runs: list[list[float]] = []
        for first_s, last_s in sorted(self._buckets.values()):
            if runs and self.adjoin(runs[-1][1], first_s):
                runs[-1][1] = max(runs[-1][1], last_s)
            else:
                runs.append([first_s, last_s])
        self._buckets = {run[1] // _BUCKET_S: run for run in runs}
        return runs

    def adjoin(self, earlier_s: float, later_s: float) -> bool:
        """Whether no whole day lies between them."""
        return self._day(later_s) - self._day(earlier_s) <= 1

    def _forget_old_holes(self) -> None:
        """The spans between them have been sent, so one hole can stand for them all."""
        for holes in self.holes.values():
            holes.sort()
            if old := holes[:-_KEPT_HOLES]:
                holes[: len(old)] = [(0, max(end_s for _, end_s in old))]

    def _day(self, time_s: float) -> int:
        return datetime.fromtimestamp(time_s, self._timezone).toordinal()


def _without(runs: Iterable[Span], holes: list[Span]) -> Iterator[Span]:
    for since_s, until_s in runs:
        for start_s, end_s in holes:
            if since_s < start_s <= until_s:
                yield since_s, start_s
            if start_s <= until_s:
                since_s = max(since_s, end_s)
        if since_s <= until_s:
            yield since_s, until_s
