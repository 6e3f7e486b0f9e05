"""The time by which retention goes. A wrong clock must not delete what is still young."""

import sqlite3
from datetime import UTC, datetime

from central.store import retention_clock as store
from central.store.retention_clock import ClockState
from formats.tables.times import DAY_S

# A clock that reads earlier than this has not been set since the machine started.
EARLIEST_S = datetime(2020, 1, 1, tzinfo=UTC).timestamp()
# A longer step between two passes is a leap: a wrong clock, or an outage. Raising it lets a wrong clock delete
# things that much too early.
LEAP_S = DAY_S
# How long the clock must run on from a leap before it can be believed. Raising it gives more time to correct it, and
# keeps things that much longer after an outage.
PROBATION_S = DAY_S


def believed_time(db: sqlite3.Connection, now_s: float) -> tuple[float, str]:
    """Return the time to count from, and a warning if that is not the clock's. Call it in a transaction.

    A leap is left out until the clock has held for a day and the times of new swipes agree with it.
    """
    if now_s < EARLIEST_S:
        return 0, "Central's clock is not set, so nothing expires. Set it, or switch on time synchronisation."
    before = store.read_clock(db, now_s)
    clock = before._replace(last_s=now_s)
    if before.last_s >= EARLIEST_S and abs(step_s := now_s - before.last_s) > LEAP_S:
        leap_s = before.leap_s + step_s
        clock = ClockState(now_s, leap_s if abs(leap_s) > LEAP_S else 0, landed_s=now_s)
        if before.leap_s < 0 < step_s:  # what was stored while the clock was behind would now look old
            store.redate_within(db, before.landed_s - LEAP_S / 2, before.last_s + LEAP_S / 2, now_s)
    elif clock.leap_s and now_s - clock.landed_s >= PROBATION_S and store.swiped_near(db, now_s, LEAP_S):
        clock = clock._replace(leap_s=0)
    if clock.leap_s >= 0:
        store.redate_outside(db, EARLIEST_S, now_s + LEAP_S, now_s)
    store.write_clock(db, clock)
    return now_s - max(clock.leap_s, 0), _warning(clock.leap_s)


def _warning(leap_s: float) -> str:
    if not leap_s:
        return ""
    cause = "has leapt ahead, or central was stopped, by" if leap_s > 0 else "has gone back by"
    return (
        f"Central's clock {cause} {abs(leap_s) / DAY_S:.0f} days. Retention waits until the clock has held for a day "
        "and new swipes agree with it. If the clock is wrong, correct it."
    )
