"""A file, folder or pattern of logs, read once."""

import threading
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import BinaryIO
from zoneinfo import ZoneInfo

from edge.signals.log_reader import LogReader, SwipeLog
from edge.signals.radius import RadiusLog, is_detail_file
from edge.signals.settings import LogSource
from edge.source import Batch
from formats.access.coverage import END_MARGIN_S
from formats.access.zones import ZoneMap
from formats.tables.text import open_file
from protocol.errors import InputError
from protocol.health import SourceHealth
from protocol.messages import Signal

BATCH_SIGNALS = 2_000


class LogFiles:
    """Finds and opens the files of one source."""

    def __init__(self, settings: LogSource, timezone: ZoneInfo, known_zones: Collection[str] = ()) -> None:
        self.settings, self.timezone = settings, settings.timezone or timezone
        self.zones = ZoneMap(settings, known_zones)

    def find(self) -> list[Path]:
        source = Path(self.settings.source)
        root, pattern = Path(source.anchor), str(source).removeprefix(source.anchor)
        try:
            if source.exists() and not source.is_dir():
                return [source]
            return sorted(filter(_is_log, source.iterdir() if source.is_dir() else root.glob(pattern)))
        except OSError as error:
            raise InputError(f"{source}: {error.strerror}. Let this user read it and its folders.") from error
        except ValueError as error:
            raise InputError(f"{source}: {error}.") from error

    def open(self, path: Path, file: BinaryIO, *, growing: bool) -> LogReader:
        radius = self.settings.format == "radius" or (self.settings.format is None and is_detail_file(file))
        return (RadiusLog if radius else SwipeLog)(
            path, file, self.settings, self.timezone, self.zones, growing=growing
        )

    @property
    def absence(self) -> str:
        return f"{self.settings.source}: no such file, or nothing in it. Name a log, or a folder or pattern of logs."


class Logs:
    endless = False

    def __init__(self, files: LogFiles, margin_s: float = END_MARGIN_S) -> None:
        self.read: list[LogReader] = []
        self.share = 0.0  # of the work that is done
        self._files, self._margin_s, self._ended = files, margin_s, False

    def batches(self, stop: threading.Event, bookmarks: Mapping[str, str]) -> Iterator[Batch]:
        """Signals keep their names when they are read again, so it needs no bookmarks."""
        if not (paths := self._files.find()):
            raise InputError(self._files.absence)
        for index, path in enumerate(paths):
            with open_file(path) as file:
                self.read.append(log := self._files.open(path, file, growing=False))
                for chunk in in_chunks(log.signals()):
                    if stop.is_set():
                        return
                    self.share = (index + min(1, file.tell() / max(1, path.stat().st_size))) / len(paths)
                    yield Batch(chunk)
            if log.tally.doubtful and not log.tally.read:
                raise InputError(f"{log.problem} No row could be used.")
            coverage = log.spans.coverage(self._files.settings.label, log.kind, self._margin_s)
            yield Batch(coverage, problem=log.problem or None)
        self._ended = True

    def health(self) -> SourceHealth:
        logs = list(self.read)
        return SourceHealth(
            name=self._files.settings.label,
            role=logs[-1].kind if logs else "swipe",
            continuous=False,
            state="ended" if self._ended else "running",
            counts={
                "signals": sum(log.tally.read for log in logs),
                "skipped_rows": sum(log.tally.total_skipped for log in logs),
            },
        )


def tell_if_late(batches: Iterable[Batch], path: Path, kept_hours: float) -> Iterator[Batch]:
    """Pass the batches on, then say if central will have deleted the faces of some of their signals."""
    limit_s, late = time.time() - kept_hours * 3600, 0
    for batch in batches:
        late += sum(isinstance(event, Signal) and event.end_s < limit_s for event in batch.events)
        yield batch
    if late:
        yield Batch(
            problem=f"{path}: {late:,} signals are more than {kept_hours:g} hours old. Central deletes a face that is "
            "near no ID that long after receiving it, so they may link to nothing. Import sooner, or raise "
            "stranger_hours under [privacy]."
        )


def in_chunks(signals: Iterator[Signal]) -> Iterator[list[Signal]]:
    while chunk := list(islice(signals, BATCH_SIGNALS)):
        yield chunk


def _is_log(path: Path) -> bool:
    """Not a hidden file, a spreadsheet's lock file or an upload under way."""
    return path.is_file() and not path.name.startswith((".", "~$")) and path.suffix not in (".tmp", ".part")
