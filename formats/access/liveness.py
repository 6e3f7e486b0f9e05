"""The time for which a live source can vouch. Its silence may mean that nobody came, or that it is dead."""

from collections import deque
from zoneinfo import ZoneInfo

import msgspec

from formats.access.coverage import END_MARGIN_S, CoverageTracker, Span
from protocol.messages import Coverage

# A sign of life vouches this far on either side, so that its own passage can be judged. Raising it allows for slower
# walkers, and calls more people tailgaters just after a source has died.
GRACE_S = 20
# Signs of life this far apart vouch for the time between them. Raising it forgives a slower heartbeat, and vouches
# across a longer break.
PATIENCE_S = 90.0
# An event that takes longer to arrive is part of a backlog, which vouches as a log does: from one row to the next.
LATE_S = 60
# How long a backlog may pause. Raising it allows for a slower sender, and delays the alerts at the backlog's end.
BACKLOG_PAUSE_S = 10
# A longer pause between two reports means that this machine slept or its clock jumped.
LONGEST_PAUSE_S = 30


class LivenessState(msgspec.Struct, kw_only=True):
    """What is worth keeping over a restart."""

    spans: list[Span] = []  # in order; the last may reach into the future
    sign_s: float = 0  # the latest event or heartbeat
    oldest_s: float = 0  # the earliest event
    newest_s: float = 0  # the latest event
    in_backlog: bool = False  # whether that one came late
    zones: set[str] = set()
    holes: dict[str, list[Span]] = {}


class Liveness:
    """An event takes up to `delay_s` to arrive. A `lossless` source, such as a table, gives all that was missed."""

    def __init__(
        self,
        timezone: ZoneInfo,
        now_s: float,
        delay_s: float,
        *,
        lossless: bool = False,
        state: LivenessState | None = None,
    ) -> None:
        self.state = state or LivenessState()
        self.tracker = CoverageTracker(timezone)
        self.tracker.zones, self.tracker.holes = self.state.zones, self.state.holes
        self.patience_s = PATIENCE_S
        self._delay_s, self._lossless = delay_s, lossless
        self._settling: deque[tuple[float, float]] = deque()  # when each sign will count, and its own time
        self._lag_s = delay_s  # how far the source's word is behind the clock
        self.interrupt(now_s)

    def interrupt(self, now_s: float) -> None:
        """Events may have been missed until now."""
        state = self.state
        state.spans = [(start_s, min(end_s, state.sign_s)) for start_s, end_s in state.spans if start_s <= state.sign_s]
        self._listening_s = self._reported_s = now_s
        self._heard = False
        self._promised_s: float | None = None

    def heartbeat(self, now_s: float) -> None:
        self._sign(now_s, now_s, now_s)

    def saw(self, first_s: float, last_s: float, now_s: float) -> None:
        """Take the times of the first and last of some events that arrived together."""
        if last_s > now_s + LATE_S:  # its clock is wrong, so whoever has just swiped will seem not to have
            self.tracker.doubt("", now_s, now_s)
            return
        state, last_s = self.state, min(last_s, now_s)
        first_s = min(first_s, last_s)
        late = now_s - first_s > LATE_S
        if late and first_s < (state.oldest_s or now_s):
            joins = state.in_backlog and last_s < state.oldest_s and self.tracker.adjoin(last_s, state.oldest_s)
            self._add(first_s - END_MARGIN_S, state.oldest_s if joins else last_s)
        state.oldest_s = min(first_s, state.oldest_s or first_s)
        if last_s < state.newest_s or (last_s == state.newest_s and not state.in_backlog):  # repeats, or out of order
            self._add(first_s, last_s)
            return
        # One late event proves little: a sender that retries for some minutes has still lost what came before.
        if late and (state.in_backlog or self._lossless) and self.tracker.adjoin(state.newest_s, first_s):
            first_s = min(first_s, state.newest_s)
        state.newest_s, state.in_backlog = last_s, now_s - last_s > LATE_S
        self._sign(first_s, last_s, now_s)

    def wait(self, now_s: float) -> None:
        """In place of a report, while the source knows of an event that is still on its way."""
        self._reported_s = now_s

    def conclude(self, source: str) -> list[Coverage]:
        """The coverage of a source that has ended."""
        return self.tracker.report(source, "swipe", self.state.spans)

    def report(self, source: str, now_s: float, *, promised: bool) -> list[Coverage]:
        """The coverage that has grown. `promised` says that silence just now means that nobody swiped."""
        if not 0 <= now_s - self._reported_s < LONGEST_PAUSE_S:
            self.interrupt(now_s)
        self._reported_s = now_s
        while self._settling and self._settling[0][0] <= now_s:
            due_s, time_s = self._settling.popleft()
            self._lag_s = due_s - time_s
        until_s = now_s - self._lag_s
        spans = [(start_s, min(end_s, until_s)) for start_s, end_s in self.state.spans if start_s <= until_s]
        self.state.spans = [span for span in self.state.spans[:-1] if span[1] > until_s] + self.state.spans[-1:]
        self._promised_s = (self._promised_s or now_s) if promised else None
        if self._promised_s and self._promised_s <= now_s - self._delay_s:
            spans = _merged([*spans, (self._promised_s, now_s - self._delay_s)])
        return self.tracker.report(source, "swipe", spans)

    def _sign(self, first_s: float, last_s: float, now_s: float) -> None:
        state, retried, late = self.state, first_s < self._listening_s, now_s - last_s > LATE_S
        if (self._heard or retried) and 0 <= first_s - state.sign_s <= self.patience_s:
            first_s = state.sign_s
        elif now_s - first_s > LATE_S:
            first_s -= GRACE_S
        elif not retried:
            first_s = max(first_s - GRACE_S, self._listening_s)
        self._add(first_s, last_s + (END_MARGIN_S if late else GRACE_S))
        self._heard, state.sign_s = True, max(state.sign_s, last_s)
        due_s = now_s + max(self._delay_s, BACKLOG_PAUSE_S * late)
        self._settling.append((due_s, last_s))
        self._lag_s = max(self._lag_s, due_s - last_s)

    def _add(self, start_s: float, end_s: float) -> None:
        self.state.spans = _merged([*self.state.spans, (max(0, start_s), end_s)])


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start_s, end_s in sorted(spans):
        if merged and start_s <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(merged[-1][1], end_s))
        else:
            merged.append((start_s, end_s))
    return merged
