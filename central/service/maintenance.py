"""Central's slow maintenance, on a thread of its own: retention, and the roster when its file changes."""

import logging
import threading
import time
from contextlib import closing
from pathlib import Path
from typing import Self

from central.config.policy import Policy
from central.operations.roster import load_roster
from central.privacy.retention import DAY_S, apply_retention
from central.service.faults import FaultRegister, Part
from central.store.database import FILE_NAME, open_store
from central.store.doors import drop_periods_before
from central.store.totals import count_failed_rebuilds
from formats.salvage.files import check_pages
from protocol.errors import InputError

POLL_S = 1.0
# Raising it scans the store less often, and keeps data that much past its limit.
RETENTION_INTERVAL_S = 600.0
DOOR_HISTORY_DAYS = 731
STOP_TIMEOUT_S = 5.0

log = logging.getLogger(__name__)


class Maintenance:
    def __init__(self, state: Path, policy: Policy, roster: Path | None, faults: FaultRegister) -> None:
        self._policy, self._roster, self._faults = policy, roster, faults
        self._state, self._db = state, open_store(state)
        self.clock_warning = ""
        self._pages_checked = False
        self._loaded = self._seen = self._roster_version()
        self._load_roster()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="maintenance", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join(STOP_TIMEOUT_S)  # work that takes longer is in transactions, and resumes at the next start

    def check(self) -> None:
        if not self._thread.is_alive():
            raise RuntimeError("the thread that applies retention has ended")

    def _run(self) -> None:
        expire_s = 0.0
        with closing(self._db):
            while not self._stop.wait(POLL_S):
                self._reload_roster()
                self._look_for_damage()
                if time.monotonic() >= expire_s:
                    expire_s = time.monotonic() + RETENTION_INTERVAL_S
                    self._expire()

    def _expire(self) -> None:
        with self._faults.surviving(Part.RETENTION):
            self.clock_warning = apply_retention(self._db, self._state, self._policy, now_s := time.time())
            if not self.clock_warning:
                drop_periods_before(self._db, now_s - DOOR_HISTORY_DAYS * DAY_S)

    def _load_roster(self) -> None:
        if overridden := load_roster(self._db, self._roster, self._policy.timezone):
            log.warning("Edits override %d changed rows of the roster file. See the Roster page.", len(overridden))

    def _look_for_damage(self) -> None:
        """Check the store's pages once whenever rebuilds begin to fail, since they run in another process."""
        with self._faults.surviving(Part.CHECKING):
            failing = count_failed_rebuilds(self._db) > 0
            if failing and not self._pages_checked:
                check_pages(self._state / FILE_NAME)
            self._pages_checked = failing

    def _reload_roster(self) -> None:
        """Load a changed file once it has held still for a poll, so that a half-written one is not taken whole."""
        before, self._seen = self._seen, self._roster_version()
        if self._seen == before != self._loaded:
            with self._faults.surviving(Part.ROSTER):
                try:
                    self._load_roster()
                except InputError:  # only another change can mend it
                    self._loaded = self._seen
                    raise
                self._loaded = self._seen

    def _roster_version(self) -> tuple[int, int] | None:
        try:
            facts = self._roster.stat() if self._roster else None
        except OSError:
            return None
        return (facts.st_ctime_ns, facts.st_size) if facts else None
