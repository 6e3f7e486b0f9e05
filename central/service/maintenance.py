"""Central's slow maintenance, on a thread of its own: retention, and the roster when its file changes."""

import threading
import time
from contextlib import closing
from pathlib import Path
from typing import Self

from central.config.policy import Policy
from central.privacy.retention import expire
from central.roster.file import load_roster
from central.service.faults import FaultRegister, Part
from central.store.database import FILE_NAME, open_store
from central.store.totals import count_failed_rebuilds
from formats.salvage.files import check_pages
from protocol.errors import InputError

POLL_S = 1.0
# Raising it scans the store less often, and keeps data that much past its limit.
RETENTION_INTERVAL_S = 600.0
STOP_TIMEOUT_S = 5.0


class Maintenance:
    def __init__(self, state: Path, policy: Policy, roster: Path | None, faults: FaultRegister) -> None:
        self._policy, self._roster, self._faults = policy, roster, faults
        self._db, self._file = open_store(state), state / FILE_NAME
        self._pages_checked = False
        self._loaded = self._seen = self._roster_version()
        load_roster(self._db, roster, policy.timezone)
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
                    with self._faults.surviving(Part.RETENTION):
                        expire(self._db, self._policy, time.time())

    def _look_for_damage(self) -> None:
        """Check the store's pages once whenever rebuilds begin to fail, since they run in another process."""
        with self._faults.surviving(Part.CHECKING):
            failing = count_failed_rebuilds(self._db) > 0
            if failing and not self._pages_checked:
                check_pages(self._file)
            self._pages_checked = failing

    def _reload_roster(self) -> None:
        """Load a changed file once it has held still for a poll, so that a half-written one is not taken whole."""
        before, self._seen = self._seen, self._roster_version()
        if self._seen == before != self._loaded:
            with self._faults.surviving(Part.ROSTER):
                try:
                    load_roster(self._db, self._roster, self._policy.timezone)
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
