"""Keep the conclusions up to date with the evidence: live for new events, and by rebuilds for all of them."""

import logging
import math
import multiprocessing
import os
import sqlite3
import sys
import time
from contextlib import closing, suppress
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Self

from central.aggregation.live import LiveClassification
from central.config.policy import Policy
from central.inference.batch import conclude
from central.store.conclusions import OutdatedError, Snapshot, save_conclusions
from central.store.database import counter, open_store, reading
from central.store.evidence import consent_begins_or_ends, load_evidence
from central.store.rebuilds import note_failed_rebuild

# After a rebuild, the next waits this many times as long as it took. Raising it spares the processor, and delays
# new links and the withdrawal of old alerts.
REST_FACTOR, MIN_REST_S = 4, 2.0

log = logging.getLogger(__name__)


def rebuild(db: sqlite3.Connection, policy: Policy, now_s: float, *, whole: bool = False) -> None:
    """Derive every conclusion afresh. With `whole`, no more events will come, so every observation is closed."""
    while True:
        with reading(db):
            snapshot, evidence = Snapshot.of(db), load_evidence(db)
        conclusions = conclude(evidence, policy, now_s, whole=whole)
        del evidence
        with suppress(OutdatedError):
            return save_conclusions(db, snapshot, conclusions, now_s)
        if counter(db, "decisions") == snapshot.decisions:  # a later rebuild has done the work
            return None


def is_current(db: sqlite3.Connection) -> bool:
    return counter(db, "concluded") == counter(db, "changes")


class Aggregator:
    """Rebuilds run in a process of their own, so that they hold neither the interpreter nor, afterwards, memory."""

    def __init__(self, folder: Path, policy: Policy) -> None:
        self._folder, self._policy = folder, policy
        self._db = open_store(folder)
        self._live = LiveClassification(self._db, policy)
        self._decisions = counter(self._db, "decisions")
        self._child: BaseProcess | None = None
        self._started_s = self._due_s = -math.inf
        self._rebuilt_s: float | None = None  # None: not yet under this policy

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._child:
            self._child.kill()
            self._child.join()
        self._db.close()

    def step(self, now_s: float) -> None:
        self._collect()
        if not self._child and self._wanted(now_s):
            self._start(now_s)
        with suppress(OutdatedError):  # the rebuild that outdated it, or follows the decision, covers these events
            self._live.step(now_s)

    def _wanted(self, now_s: float) -> bool:
        if not is_current(self._db) and counter(self._db, "decisions") != self._decisions:
            return True
        if time.monotonic() < self._due_s:
            return False
        if self._rebuilt_s is None or not is_current(self._db):
            return True
        return consent_begins_or_ends(self._db, self._rebuilt_s, now_s)

    def _start(self, now_s: float) -> None:
        self._decisions, self._rebuilt_s, self._started_s = counter(self._db, "decisions"), now_s, time.monotonic()
        arguments = (self._folder, self._policy, now_s)
        self._child = multiprocessing.get_context("spawn").Process(target=_rebuild_apart, args=arguments, daemon=True)
        self._child.start()

    def _collect(self) -> None:
        if self._child and self._child.exitcode is not None:
            if self._child.exitcode:
                log.error("A rebuild ended with status %d and will be tried again.", self._child.exitcode)
                self._rebuilt_s = None
                with suppress(sqlite3.OperationalError):  # a full disk has a warning of its own
                    note_failed_rebuild(self._db)
            self._due_s = time.monotonic() + max(REST_FACTOR * (time.monotonic() - self._started_s), MIN_REST_S)
            self._child = None


def _rebuild_apart(folder: Path, policy: Policy, now_s: float) -> None:
    os.nice(10)
    with closing(open_store(folder)) as db:
        try:
            rebuild(db, policy, now_s)
        except sqlite3.OperationalError as error:  # a full disk, which the daemon's status reports
            sys.exit(f"The rebuild could not use the store: {error}")
