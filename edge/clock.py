"""Note when this box's clock jumps, so that central can judge even the times before it was reachable."""

import secrets
import time
from pathlib import Path

import msgspec
from msgspec.structs import replace

from protocol.health import Clock, Stretch

# Raising it ignores larger steps; it must stay under the error that central tolerates.
JUMP_S = 1.0
# Raising it spares the disk, and widens the doubt that a crash can leave.
SAVE_INTERVAL_S = 60.0
MOST_STRETCHES = 16
BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
SYNCHRONISED = Path("/run/systemd/timesync/synchronized")


def is_synchronised() -> bool:
    """Whether systemd-timesyncd has set the clock since boot. Other time services leave no such mark."""
    return SYNCHRONISED.exists()


def read_clocks() -> tuple[float, float]:
    """The wall clock and the monotonic clock at one instant, however the thread is interrupted."""
    while True:
        before_s, wall_s, after_s = time.monotonic(), time.time(), time.monotonic()
        if after_s - before_s < JUMP_S / 10:
            return wall_s, after_s


class ClockLog:
    """The stretches of this clock that central has not judged. `saved` is an earlier log's `text`."""

    def __init__(self, saved: str | None) -> None:
        self._boot = BOOT_ID.read_text(encoding="ascii").strip() if BOOT_ID.exists() else secrets.token_hex(16)
        self._stretches = msgspec.json.decode(saved or "[]", type=list[Stretch])
        if self._stretches:
            last = self._stretches[-1]
            self._stretches[-1] = replace(last, until_s=last.until_s + SAVE_INTERVAL_S)
        self._monotonic_s = 0.0

    @property
    def text(self) -> str:
        return msgspec.json.encode(self._stretches).decode()

    def observe(self, wall_s: float, monotonic_s: float) -> bool:
        """Extend the log to now; True if that began a new stretch."""
        self._monotonic_s, base_s = monotonic_s, wall_s - monotonic_s
        last = self._stretches[-1] if self._stretches else None
        if last and last.boot == self._boot and abs(base_s - last.base_s) < JUMP_S:
            self._stretches[-1] = replace(last, until_s=max(wall_s, last.since_s))
            return False
        self._stretches.append(
            Stretch(boot=self._boot, since_s=wall_s, until_s=wall_s, base_s=base_s, trusted=is_synchronised())
        )
        if len(self._stretches) > MOST_STRETCHES:
            self._stretches[:2] = [_joined(*self._stretches[:2])]
        return True

    def report(self, central_s: float | None) -> Clock:
        return Clock(
            stretches=tuple(self._stretches),
            monotonic_s=self._monotonic_s,
            synchronised=is_synchronised(),
            central_s=central_s,
        )

    def judged(self, report: Clock, *, right: bool) -> None:
        """Forget what a report held. It must have been made since the last new stretch."""
        current = self._stretches[-1]
        since_s = min(report.stretches[-1].until_s, current.until_s)
        self._stretches = [replace(current, since_s=since_s, trusted=right)]


def _joined(first: Stretch, second: Stretch) -> Stretch:
    since_s, until_s = min(first.since_s, second.since_s), max(first.until_s, second.until_s)
    return Stretch(boot="several", since_s=since_s, until_s=until_s, base_s=0, trusted=first.trusted and second.trusted)
