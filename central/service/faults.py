"""The parts of central that are failing now, each with a sentence for the operator."""

import logging
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum

from formats.salvage.files import is_damage
from protocol.errors import InputError

log = logging.getLogger(__name__)


class Part(StrEnum):
    STORING = "Storing events"
    ANSWERING = "Answering boxes"
    CONCLUDING = "Drawing conclusions"
    SENDING = "Sending alerts"
    READING = "Reading the store"
    CHECKING = "Checking the store"
    RECORDING = "Recording the doors' states"
    ERASING = "Finishing an erasure"
    RETENTION = "Retention"
    ROSTER = "Reading the roster"


class FaultRegister:
    def __init__(self) -> None:
        self._sentences: dict[Part, str] = {}
        self._since_s: dict[Part, float] = {}
        self.damaged = False  # some part has met a damaged page of the store

    @property
    def warnings(self) -> list[str]:
        return list(self._sentences.copy().values())

    def failing(self, part: Part, for_s: float = 0) -> bool:
        return part in self._sentences and time.monotonic() - self._since_s[part] >= for_s

    @contextmanager
    def surviving(self, part: Part) -> Iterator[None]:
        """Outlast a full disk, a locked store or a bad file: warn until the same part next succeeds."""
        try:
            yield
        except (sqlite3.DatabaseError, OSError, InputError) as error:
            self.damaged |= is_damage(error)
            advice = "" if isinstance(error, InputError) else ". Check central's disk; it tries again by itself."
            if not self.failing(part):
                self._since_s[part] = time.monotonic()
                log.error("%s is failing: %s%s", part, error, advice)
            # The cause may quote a user's file, so it stays out of the status that consumers read.
            self._sentences[part] = f"{part} is failing" + (f": {error}{advice}" if advice else ". See central's log.")
        else:
            if self._sentences.pop(part, None):
                log.info("%s works again.", part)
