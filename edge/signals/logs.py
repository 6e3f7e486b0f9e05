"""Logs that are read once."""

import threading
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from zoneinfo import ZoneInfo

from edge.signals.naming import Zones
from edge.signals.settings import SignalSource
from edge.signals.swipes import SwipeLog
from edge.source import Batch
from edge.tables.text import open_file
from protocol.health import SourceHealth

BATCH_SIGNALS = 2_000
# How far past its first and last rows a whole log vouches. Raising it lets more alerts be raised at its two ends,
# where a swipe may lie just outside the export.
MARGIN_S = 60


class Logs:
    def __init__(self, settings: SignalSource, timezone: ZoneInfo, known_zones: Iterable[str] = ()) -> None:
        self.settings, self._timezone = settings, settings.timezone or timezone
        self._zones = Zones(settings, known_zones)

    endless = False

    def batches(self, stop: threading.Event, bookmarks: Mapping[str, str]) -> Iterator[Batch]:
        path = Path(self.settings.source)
        with open_file(path) as file:
            log = SwipeLog(path, file, self.settings, self._timezone, self._zones, growing=False)
            signals = log.signals()
            while chunk := list(islice(signals, BATCH_SIGNALS)):
                yield Batch(chunk)
            yield Batch(
                log.spans.coverage(self.settings.label, log.role, MARGIN_S),
                problem="; ".join(log.tally.explain(only_doubtful=True)) or None,
            )

    def health(self) -> SourceHealth:
        return SourceHealth(name=self.settings.label, role="swipe", state="running")
