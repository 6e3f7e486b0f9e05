"""Hours in which a door is open to all, written as "mon-fri 08:00-17:30"."""

import re
from dataclasses import dataclass
from datetime import datetime

DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_DAY, _TIME = f"({'|'.join(DAYS)})[a-z]*", r"([01]?\d|2[0-4])[:.]([0-5]\d)"
_FORM = re.compile(rf"\s*(?:{_DAY}(?:\s*[-–]\s*{_DAY})?\s+)?{_TIME}\s*[-–]\s*{_TIME}\s*", re.IGNORECASE)
MINUTES_A_DAY = 24 * 60


@dataclass(frozen=True)
class Hours:
    days: frozenset[int]  # on which the hours begin; they may run past midnight
    from_minute: int
    minutes: int

    @staticmethod
    def parse(text: str) -> "Hours":
        if not (match := _FORM.fullmatch(text)):
            raise ValueError(f'{text!r} is not in the form "mon-fri 08:00-17:30", "sat 09:00-12:00" or "08:00-17:30"')
        first = DAYS.index((match[1] or "mon").lower())
        last = DAYS.index((match[2] or match[1] or "sun").lower())
        start, end = (60 * int(match[hour]) + int(match[hour + 1]) for hour in (3, 5))
        days = frozenset((first + step) % 7 for step in range((last - first) % 7 + 1))
        return Hours(days, start, (end - start) % MINUTES_A_DAY or MINUTES_A_DAY)

    def __contains__(self, local: datetime) -> bool:
        days_back, minute = divmod(60 * local.hour + local.minute - self.from_minute, MINUTES_A_DAY)
        return minute < self.minutes and (local.weekday() + days_back) % 7 in self.days
