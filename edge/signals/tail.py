"""One log file that a daemon reads as it grows, resuming after a restart."""

import os
import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import msgspec

from edge.signals.logs import LogFiles, in_chunks
from edge.source import Batch
from formats.tables.text import open_file
from protocol.errors import InputError
from protocol.messages import Signal


class LogPosition(msgspec.Struct, frozen=True):
    """How far a file has been sent. It counts signals, not bytes, so that a rewritten file is noticed."""

    signals: int = 0
    checksum: int = 0  # of their names
    finished: str = ""  # the file's stamp, if it has been read to its end and closed

    def after(self, name: str) -> "LogPosition":
        return LogPosition(self.signals + 1, zlib.crc32(name.encode(), self.checksum))


def stamp(status: os.stat_result) -> str:
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns}"


class Tail:
    _unsent: Iterator[Signal]

    def __init__(self, files: LogFiles, path: Path, sent: LogPosition, key: str) -> None:
        self._label, self._key, self.mark = files.settings.label, key, LogPosition()
        self._file = open_file(path)
        try:
            self._resume(files, path, sent)
        except InputError:
            self._file.close()
            raise

    def read(self) -> Iterator[Batch]:
        for chunk in in_chunks(self._unsent):
            for signal in chunk:
                self.mark = self.mark.after(signal.name)
            yield Batch(chunk, self._bookmark())
        self._unsent = self.log.signals()

    def vouch(self) -> Iterator[Batch]:
        if coverage := self.log.spans.coverage(self._label, self.log.kind):
            yield Batch(coverage)

    def finish(self, final_stamp: str = "") -> Iterator[Batch]:
        """Send what was held back for a later line to settle."""
        if self.log.lines:
            self.log.lines.cut_off()
        yield from self.read()
        yield from self.vouch()
        self.mark = msgspec.structs.replace(self.mark, finished=final_stamp)
        yield Batch(bookmark=self._bookmark())

    def close(self) -> None:
        self._file.close()

    @property
    def status(self) -> os.stat_result:
        return os.fstat(self._file.fileno())

    def _resume(self, files: LogFiles, path: Path, sent: LogPosition) -> None:
        self.log = files.open(path, self._file, growing=True)
        self._unsent = self.log.signals()
        for signal in islice(self._unsent, sent.signals):
            self.mark = self.mark.after(signal.name)
        if (self.mark.signals, self.mark.checksum) != (sent.signals, sent.checksum):
            self._file.seek(0)
            self.mark = LogPosition()
            self._resume(files, path, LogPosition())

    def _bookmark(self) -> tuple[str, str]:
        return self._key, msgspec.json.encode(self.mark).decode()
