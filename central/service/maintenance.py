"""Central's slow maintenance, on a thread of its own: retention, and the roster when its file changes."""

import logging
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Self

from central.config.policy import Policy
from central.privacy.retention import expire
from central.roster.file import load_roster
from central.store.database import open_store
from protocol.errors import InputError

POLL_S = 1.0
# Raising it scans the store less often, and keeps data that much past its limit.
RETENTION_INTERVAL_S = 600.0
STOP_TIMEOUT_S = 5.0

log = logging.getLogger(__name__)


class FaultRegister:
    """The parts of central that are failing now, each with a sentence for the operator."""

    def __init__(self) -> None:
        self._sentences: dict[str, str] = {}

    @property
    def warnings(self) -> list[str]:
        return list(self._sentences.copy().values())

    def failing(self, part: str) -> bool:
        return part in self._sentences

    @contextmanager
    def surviving(self, part: str) -> Iterator[None]:
        """Outlast a full disk, a locked store or a bad file: warn until the same part next succeeds."""
        try:
            yield
        except (sqlite3.OperationalError, OSError, InputError) as error:
            advice = "" if isinstance(error, InputError) else ". Check central's disk; it tries again by itself."
            if not self.failing(part):
                log.error("%s is failing: %s%s", part, error, advice)
            # The cause may quote a user's file, so it stays out of the status that consumers read.
            self._sentences[part] = f"{part} is failing" + (f": {error}{advice}" if advice else ". See central's log.")
        else:
            if self._sentences.pop(part, None):
                log.info("%s works again.", part)


class Maintenance:
    def __init__(
        self,
        state: Path,
        policy: Policy,
        roster: Path | None,
        faults: FaultRegister,
    ) -> None:
        self._policy, self._roster, self._faults = policy, roster, faults
        self._db = open_store(state)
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
                if time.monotonic() >= expire_s:
                    expire_s = time.monotonic() + RETENTION_INTERVAL_S
                    with self._faults.surviving("Retention"):
                        expire(self._db, self._policy, time.time())

    def _reload_roster(self) -> None:
        """Load a changed file once it has held still for a poll, so that a half-written one is not taken whole."""
        before, self._seen = self._seen, self._roster_version()
        if self._seen == before != self._loaded:
            with self._faults.surviving("Reading the roster"):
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
