"""What reading any log keeps track of."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from zoneinfo import ZoneInfo

from edge.signals.spans import Spans
from formats.tables.text import Lines
from protocol.messages import Signal, SignalKind

# Raising it lists more unknown wordings one by one, and lengthens the report on a wrongly chosen column.
MAX_REASONS = 20


@dataclass
class Tally:
    read: int = 0
    without_seconds: int = 0
    total_skipped: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    first_lines: dict[str, int] = field(default_factory=dict)
    doubtful: set[str] = field(default_factory=set)  # the reasons that may have hidden a signal

    def skip(self, reason: str, line: int, *, doubtful: bool = False) -> None:
        if doubtful and reason not in self.skipped and len(self.skipped) >= MAX_REASONS:
            reason = "other faults"
        self.skipped[reason] += 1
        self.total_skipped += 1
        self.first_lines.setdefault(reason, line)
        if doubtful:
            self.doubtful.add(reason)

    def explain(self, *, only_doubtful: bool = False) -> list[str]:
        return [
            f"{count:,} skipped, first on line {self.first_lines[reason]}: {reason}"
            for reason, count in self.skipped.most_common()
            if reason in self.doubtful or not only_doubtful
        ]


class Log(ABC):
    """One file as it is being read."""

    kind: SignalKind
    layout: str  # how the file was understood, for its user to check

    def __init__(self, path: Path, lines: Lines | None, timezone: ZoneInfo) -> None:
        self.path, self.lines = path, lines
        self.tally, self.spans = Tally(), Spans(timezone)

    @abstractmethod
    def signals(self) -> Iterator[Signal]:
        """Those added since the last call."""

    @property
    def growing(self) -> bool:
        return self.lines is not None and self.lines.growing

    @property
    def waiting(self) -> bool:
        """Whether it takes a later row to tell what the last ones mean."""
        return False

    @property
    def problem(self) -> str:
        faults = self.tally.explain(only_doubtful=True)
        return f"{self.path}: {'; '.join(faults[:3])}." if faults else ""
