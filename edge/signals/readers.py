"""A live reader's messages as signals and coverage."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from edge.signals.payloads import Card, read_payload
from edge.signals.settings import ReaderSource
from edge.source import Batch
from formats.access.coverage import HOLE_MARGIN_S
from formats.access.swipes import make_signal
from protocol.health import SourceHealth
from protocol.messages import Coverage, Event, Signal

VOUCH_INTERVAL_S = 0.25
# How long a swipe may take to arrive. Raising it allows for a slower network, and delays every alert by as much.
TRANSIT_S = 0.25
# A PIN this soon after a card belongs to that card's holder. Raising it allows for slower typists, and may take
# someone who entered by PIN alone for a tailgater.
PIN_AFTER_CARD_S = 15
# A longer pause between two polls means that the box slept or its clock jumped.
LONGEST_PAUSE_S = 5
_UNREAD = "no message has held a card yet; check `field`, `pattern` and `card`. Up to six digits are taken for a PIN"


class ReaderPoll(NamedTuple):
    """What one poll of a reader's link found."""

    time_s: float
    link: str  # changes whenever messages may have been missed; empty while the reader cannot be heard
    payloads: Sequence[tuple[float, bytes]] = ()  # each with its time of arrival
    problem: str = ""


Listen = Callable[[threading.Event], Iterator[ReaderPoll]]


class LiveReader:
    endless = True

    def __init__(self, settings: ReaderSource, zone: str, listen: Listen) -> None:
        self._settings, self._zone, self._listen = settings, zone, listen
        self._counts: Counter[str] = Counter()
        self._last = ReaderPoll(0, "")
        self._shown_s: dict[Card, float] = {}  # when each recent card was last read
        self._card_s = self._since_s = self._vouched_s = 0.0

    def batches(self, stop: threading.Event, bookmarks: Mapping[str, str]) -> Iterator[Batch]:
        for heard in self._listen(stop):
            if heard.link != self._last.link or not 0 <= heard.time_s - self._last.time_s < LONGEST_PAUSE_S:
                self._since_s = self._vouched_s = heard.time_s
            problem = heard.problem if heard.problem != self._last.problem else ""
            self._last = heard._replace(payloads=())
            events: list[Event] = [signal for at_s, payload in heard.payloads if (signal := self._take(at_s, payload))]
            events += self._vouch(heard)
            if events or problem:
                yield Batch(events, problem=problem or None)

    def health(self) -> SourceHealth:
        last, counts = self._last, dict(self._counts)
        unread = not counts.get("signals") and (counts.get("keypad") or counts.get("unreadable"))
        return SourceHealth(
            name=self._settings.label,
            role="swipe",
            state="running" if last.link else "failing" if last.problem else "starting",
            problem=last.problem or (_UNREAD if unread else ""),
            counts=counts,
        )

    def _take(self, time_s: float, payload: bytes) -> Signal | None:
        reading = read_payload(payload, self._settings)
        if not isinstance(reading, Card):
            self._counts[reading] += 1
            if reading != "other" and time_s - self._card_s > PIN_AFTER_CARD_S:
                self._since_s = time_s + HOLE_MARGIN_S  # someone may be coming in by right, with no card
            return None
        recent = {card: at_s for card, at_s in self._shown_s.items() if 0 <= time_s - at_s < self._settings.debounce_s}
        self._shown_s, self._card_s = recent | {reading: time_s}, time_s
        self._counts["repeats" if reading in recent else "signals"] += 1
        return None if reading in recent else make_signal(reading.badge, self._zone, time_s, time_s, reading.result)

    def _vouch(self, heard: ReaderPoll) -> list[Coverage]:
        until_s = heard.time_s - TRANSIT_S
        if not heard.link or until_s < self._since_s or heard.time_s - self._vouched_s < 0.8 * VOUCH_INTERVAL_S:
            return []
        self._vouched_s = heard.time_s
        label = self._settings.label
        return [Coverage(source=label, role="swipe", zones=(self._zone,), since_s=self._since_s, until_s=until_s)]
