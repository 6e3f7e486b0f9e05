"""A live reader's messages as signals and coverage."""

import threading
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple
from zoneinfo import ZoneInfo

from edge.signals.payloads import Card, read_payload
from edge.signals.settings import ReaderSource
from edge.source import Batch
from formats.access.cards import UNPADDED
from formats.access.liveness import PATIENCE_S, Liveness
from formats.access.swipes import make_signal
from formats.access.tally import MANY_ROWS, UNPADDED_ADVICE
from protocol.health import SourceHealth, SourceState
from protocol.messages import NO_CARD, Event, Signal

VOUCH_INTERVAL_S = 0.25
# How long a swipe may take to arrive. Raising it allows for a slower network, and delays every alert by as much.
TRANSIT_S = 0.25
# A PIN this soon after a card belongs to that card's holder. Raising it allows for slower typists, and may take
# someone who entered by PIN alone for a tailgater.
PIN_AFTER_CARD_S = 15
# A retained last will comes within this time of connecting, if there is one.
STARTING_S = 5
# So many evenly spaced messages are a heartbeat. Lowering it may take a burst of door events for one.
REGULAR_BEATS = 5
_UNREAD = "no message has held a card yet; check `field`, `pattern` and `card`. Up to six digits are taken for a PIN"
_CHECK = "Check its power and network, its topic, and that the broker's ACL lets this box read that topic."
_QUIET = (
    "nothing shows that the reader is alive. Give it a last will and name that in `availability_topic`, or have it "
    "publish a heartbeat; and check that the broker's ACL lets this box read its topic."
)


class ReaderPoll(NamedTuple):
    """What one poll of a reader's link found."""

    time_s: float
    link: str  # changes whenever messages may have been missed; empty while the reader cannot be heard
    payloads: Sequence[tuple[float, bytes]] = ()  # each with its time of arrival
    problem: str = ""
    supervised: bool = True  # whether the link would show it if the reader died, as a last will does


Listen = Callable[[threading.Event], Iterator[ReaderPoll]]


class LiveReader:
    endless = True

    def __init__(self, settings: ReaderSource, zone: str, timezone: ZoneInfo, listen: Listen) -> None:
        self._settings, self._zone, self._listen = settings, zone, listen
        self._counts: Counter[str] = Counter()
        self._liveness = Liveness(timezone, 0, TRANSIT_S)
        self._liveness.tracker.zones.add(zone)
        self._last = ReaderPoll(0, "")
        self._shown_s: dict[Card, float] = {}  # when each recent card was last read
        self._beats_s: deque[float] = deque(maxlen=REGULAR_BEATS)  # when the last messages with no card came
        self._unreadable_run = 0  # since the last card
        self._period_s = 0.0  # between them, if they are regular
        self._card_s = self._linked_s = self._heard_s = self._vouched_s = 0.0

    def batches(self, stop: threading.Event, bookmarks: Mapping[str, str]) -> Iterator[Batch]:
        self._last = ReaderPoll(0, "")
        for poll in self._listen(stop):
            if poll.link != self._last.link or not poll.link:
                self._liveness.interrupt(poll.time_s)
                self._linked_s, self._vouched_s = poll.time_s, 0
            problem = poll.problem if poll.problem != self._last.problem else ""
            self._last = poll._replace(payloads=())
            events: list[Event] = [signal for at_s, payload in poll.payloads if (signal := self._take(at_s, payload))]
            if poll.link and abs(poll.time_s - self._vouched_s) >= 0.8 * VOUCH_INTERVAL_S:
                self._vouched_s, promised = poll.time_s, poll.supervised and not self._beat_stopped()
                events += self._liveness.report(self._settings.label, poll.time_s, promised=promised)
            if events or problem:
                yield Batch(events, problem=problem or None)

    def health(self) -> SourceHealth:
        counts = dict(self._counts)
        state, problem = self._state(counts)
        return SourceHealth(
            name=self._settings.label,
            role="swipe",
            state=state,
            problem=problem,
            counts=counts,
            zones=(self._zone,),
            continuous=True,
        )

    def _state(self, counts: Mapping[str, int]) -> tuple[SourceState, str]:
        last = self._last
        if not last.link:
            return "failing" if last.problem else "starting", last.problem
        if not counts.get("signals") and (counts.get("keypad") or counts.get("unreadable")):
            return "failing" if counts.get("keypad", 0) + counts.get("unreadable", 0) > 2 else "quiet", _UNREAD
        if self._unreadable_run >= MANY_ROWS:
            return "failing", "its latest messages cannot be read; check `field`, `pattern` and `card`"
        if self._beat_stopped():
            return "failing", f"its heartbeat has stopped. {_CHECK}"
        if last.supervised or last.time_s - self._heard_s <= self._liveness.patience_s:
            unpadded = f"some UIDs lack leading zeros and fit several cards; {UNPADDED_ADVICE}"
            return "running", unpadded if counts.get("unpadded") else ""
        if last.time_s - self._linked_s < STARTING_S:
            return "starting", ""
        if self._settings.preset == "tasmota" and not self._heard_s:
            return "failing", f"not even its last will has been heard. {_CHECK}"
        return "quiet", _QUIET

    def _beat_stopped(self) -> bool:
        """It outweighs a retained "online", which stays if the reader set no last will."""
        silent_s = self._last.time_s - self._heard_s
        return bool(self._period_s) and silent_s > 1.5 * self._period_s + STARTING_S

    def _note_beat(self, time_s: float) -> None:
        self._beats_s.append(time_s)
        gaps_s = [later - earlier for earlier, later in pairwise(self._beats_s)]
        regular = len(self._beats_s) == REGULAR_BEATS and max(gaps_s) <= 1.2 * min(gaps_s)
        self._period_s = max(gaps_s) if regular else 0
        self._liveness.patience_s = max(PATIENCE_S, 1.5 * self._period_s)

    def _take(self, time_s: float, payload: bytes) -> Signal | None:
        self._heard_s = time_s
        if self._last.link:
            self._liveness.heartbeat(time_s)
        reading = read_payload(payload, self._settings)
        if not isinstance(reading, Card):
            self._counts[reading] += 1
            self._unreadable_run += reading == "unreadable"
            if reading == "other":
                self._note_beat(time_s)
            elif time_s - self._card_s > PIN_AFTER_CARD_S:
                self._liveness.tracker.doubt(self._zone, time_s, time_s)  # someone may be coming in by right
            return None
        self._unreadable_run = 0
        recent = {card: at_s for card, at_s in self._shown_s.items() if 0 <= time_s - at_s < self._settings.debounce_s}
        self._shown_s = recent | {reading: time_s}
        self._card_s = self._card_s if reading.badge == NO_CARD else time_s
        self._counts["repeats" if reading in recent else "signals"] += 1
        if reading.badge.startswith(UNPADDED):
            self._counts["unpadded"] += 1
        if reading in recent:
            return None
        return make_signal(reading.badge, self._zone, time_s, time_s, reading.result, holder_name=reading.holder_name)
