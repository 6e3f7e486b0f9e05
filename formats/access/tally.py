"""How many rows were read, and why the others were skipped."""

from collections import Counter
from dataclasses import dataclass, field

# Raising it lists more unknown wordings one by one, and lengthens the report on a wrongly chosen column.
MAX_REASONS = 20


@dataclass
class RowTally:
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
