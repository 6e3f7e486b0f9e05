"""How many rows were read, and why the others were skipped."""

from collections import Counter
from dataclasses import dataclass, field

from formats.access.cards import UNPADDED
from protocol.messages import NO_CARD

# Raising it lists more unknown wordings one by one, and lengthens the report on a wrongly chosen column.
MAX_REASONS = 20
# So many rows on end with no ID, no entry or no known wording mean a wrong setting. Raising it reports that later.
MANY_ROWS = 10
EXIT = "an exit, or a swipe with no entry"
UNPADDED_ADVICE = f"their IDs begin with {UNPADDED!r} until you list those cards' whole UIDs under `uids`"


@dataclass
class RowTally:
    read: int = 0
    without_card: int = 0
    unpadded: int = 0
    without_seconds: int = 0
    total_skipped: int = 0
    unreadable_run: int = 0  # rows that may have been swipes, since the last signal
    skipped: Counter[str] = field(default_factory=Counter)
    first_lines: dict[str, int] = field(default_factory=dict)
    doubtful: set[str] = field(default_factory=set)  # the reasons that may have hidden a signal

    def count(self, badge: str) -> None:
        self.read += 1
        self.unreadable_run = 0
        if badge == NO_CARD:
            self.without_card += 1
        elif badge.startswith(UNPADDED):
            self.unpadded += 1

    def add(self, other: "RowTally") -> None:
        self.read += other.read
        self.without_card += other.without_card
        self.unpadded += other.unpadded
        for reason, count in other.skipped.items():
            self.skip(reason, other.first_lines[reason], doubtful=reason in other.doubtful, count=count)
        if other.read:
            self.unreadable_run = other.unreadable_run

    def skip(self, reason: str, line: int, *, doubtful: bool = False, count: int = 1) -> None:
        if doubtful and reason not in self.skipped and len(self.skipped) >= MAX_REASONS:
            reason = "other faults"
        self.skipped[reason] += count
        self.total_skipped += count
        self.first_lines.setdefault(reason, line)
        if doubtful:
            self.doubtful.add(reason)
            self.unreadable_run += count

    def explain(self, *, only_doubtful: bool = False) -> list[str]:
        return [
            f"{count:,} skipped, first on line {self.first_lines[reason]}: {reason}"
            for reason, count in self.skipped.most_common()
            if reason in self.doubtful or not only_doubtful
        ]

    @property
    def failing(self) -> bool:
        """Whether it has lately been unable to read any swipe."""
        return self.unreadable_run >= MANY_ROWS

    @property
    def faults(self) -> list[str]:
        """What the user should mend."""
        faults = self.explain(only_doubtful=True)[:3]
        if self.read == self.without_card >= MANY_ROWS:
            faults.append("no entry has an ID; name the right column with columns.id")
        if not self.read and self.skipped[EXIT] >= MANY_ROWS:
            faults.append("every swipe is an exit; if that is wrong, list the true ones under `exits`")
        if self.unpadded:
            faults.append(f"{self.unpadded:,} UIDs lack leading zeros and fit several cards; {UNPADDED_ADVICE}")
        return faults
