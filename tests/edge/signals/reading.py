"""Write a log and read it as `doorsight run` does."""

import threading
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from edge.signals.settings import LogSource
from edge.signals.sources import open_signals
from protocol.messages import Coverage, Signal

BERLIN = ZoneInfo("Europe/Berlin")
HEADER = "time,id,zone,result\n"


@dataclass
class Outcome:
    signals: list
    coverage: list
    problems: list

    @classmethod
    def of(cls, batches):
        batches = list(batches)
        events = [event for batch in batches for event in batch.events]
        return cls(
            [event for event in events if isinstance(event, Signal)],
            [event for event in events if isinstance(event, Coverage)],
            [batch.problem for batch in batches if batch.problem],
        )

    @property
    def badges(self):
        return [signal.badge for signal in self.signals]

    def vouches(self, zone, time_s):
        return any(zone in span.zones and span.since_s <= time_s <= span.until_s for span in self.coverage)


def at(text):
    time = datetime.fromisoformat(text)
    return time.replace(tzinfo=time.tzinfo or BERLIN).timestamp()


def read(path, content=None, known_zones=(), **settings):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    source = open_signals(LogSource(source=str(path), **settings), BERLIN, follow=False, known_zones=known_zones)
    return Outcome.of(source.batches(threading.Event(), {}))


@contextmanager
def running(settings, broker=None, bookmarks=None):
    """Yield the source, and a function that gives all that it has said so far."""
    source, stop, batches = open_signals(settings, BERLIN, broker=broker, follow=True), threading.Event(), []
    bookmarks = {} if bookmarks is None else bookmarks

    def keep():
        for batch in source.batches(stop, dict(bookmarks)):
            batches.append(batch)
            bookmarks.update(filter(None, [batch.bookmark]))

    thread = threading.Thread(target=keep)
    thread.start()
    try:
        yield source, lambda: Outcome.of(batches)
    finally:
        stop.set()
        thread.join()
