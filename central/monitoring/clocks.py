"""Measure a box's clock, and record the stretches in which its events cannot be believed."""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass

from central.store.boxes import add_doubt
from protocol.health import CLEARANCE_S, Clock
from protocol.receipts import Doubt

# Raising it keeps learning from worse clocks, and lets a swipe meet the next person's face.
CLOCK_TOLERANCE_S = 3.0
# A reading is uncertain by half its round trip. Raising it serves slower links, and blurs the tolerance.
ROUND_TRIP_S = 2.0
# A lost swipe's face passes some seconds before or after it. Raising it hides more true alerts around a loss.
MARGIN_S = 30.0
LATEST_S = 2**33


@dataclass(frozen=True)
class ClockMeasurement:
    error_s: float  # the box's clock less central's, now
    doubts: tuple[Doubt, ...]

    @property
    def right(self) -> bool:
        return abs(self.error_s) <= CLOCK_TOLERANCE_S


def measure_clock(clock: Clock, received_s: float) -> ClockMeasurement | None:
    """None if the message was too long on its way: delay must not be taken for a slow clock."""
    if clock.central_s is None or abs(received_s - clock.central_s) > ROUND_TRIP_S:
        return None
    true_base_s = (received_s + clock.central_s) / 2 - clock.monotonic_s
    return ClockMeasurement(clock.stretches[-1].base_s - true_base_s, tuple(_doubts(clock, true_base_s)))


def record_doubt(db: sqlite3.Connection, box: str, doubt: Doubt) -> None:
    """Call it inside a transaction."""
    add_doubt(db, box, doubt.since_s - MARGIN_S, doubt.until_s + MARGIN_S)


def _doubts(clock: Clock, true_base_s: float) -> Iterator[Doubt]:
    """A stretch with a wrong clock is doubted twice: at the times on its events, and at their true times."""
    current = clock.stretches[-1]
    for stretch in clock.stretches:
        until_s = stretch.until_s + (CLEARANCE_S if stretch is current else 0)
        if stretch.boot != current.boot:  # another boot's monotonic time cannot be compared
            if not stretch.trusted:
                yield _bounded(stretch.since_s, until_s)
        elif abs(error_s := stretch.base_s - true_base_s) > CLOCK_TOLERANCE_S:
            yield _bounded(stretch.since_s, until_s)
            yield _bounded(stretch.since_s - error_s, until_s - error_s)


def _bounded(*times_s: float) -> Doubt:
    return Doubt(*sorted(min(max(time_s, 0), LATEST_S) for time_s in times_s))
