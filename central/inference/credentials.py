"""Number the periods of every ID and their holders, and say which may be learned."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from central.inference.arrays import Ints, members
from central.inference.evidence import Evidence, Period
from central.roster.periods import FOREVER_S, BadgePeriod, RosterRow, divide


@dataclass(frozen=True)
class Credential:
    """One holder's time with one ID. What is learned about one period says nothing about the next."""

    badge: str
    since_s: float
    until_s: float
    holder: int  # shared by the periods that the roster gives to one person
    learn_from_s: float  # infinite without a consent in force

    @property
    def learnable(self) -> bool:
        return self.learn_from_s < self.until_s

    def covers(self, time_s: float) -> bool:
        return max(self.since_s, self.learn_from_s) <= time_s < self.until_s


class Credentials:
    def __init__(self, evidence: Evidence, *, listed: bool, now_s: float) -> None:
        roster, consents = _by_subject(evidence.roster), _by_subject(evidence.consents)
        holders: dict[object, int] = {}
        self.issues: list[Credential] = []
        self._numbers: dict[str, range] = {}
        for badge in evidence.badges:
            first, entries = len(self.issues), roster.get(badge, [])
            rows = [
                RosterRow(badge, entry.since_s, min(entry.until_s, FOREVER_S), "", entry.holder) for entry in entries
            ]
            for period, key in divide(badge, rows).items():
                since_s, until_s = period.since_s, period.until_s
                learn_from_s = _consented(consents.get(badge, []), period, now_s) if listed else 0
                self.issues.append(
                    Credential(badge, since_s, until_s, holders.setdefault(key, len(holders)), learn_from_s)
                )
            self._numbers[badge] = range(first, len(self.issues))
        self.holder_count = len(holders)
        self.of_signal = self._of_signals(evidence)

    def at(self, badge: str, time_s: float) -> Credential:
        return next(each for number in self._numbers[badge] if time_s < (each := self.issues[number]).until_s)

    def _of_signals(self, evidence: Evidence) -> Ints:
        """The number of each signal's credential."""
        signals = evidence.signals
        numbers = np.zeros(len(signals.row), int)
        for badge, own in zip(evidence.badges, members(signals.badge, len(evidence.badges)), strict=True):
            ends_s = [self.issues[number].until_s for number in self._numbers[badge]]
            numbers[own] = self._numbers[badge].start + np.searchsorted(ends_s, signals.start_s[own], "right")
        return numbers


def _consented(runs: Sequence[Period], period: BadgePeriod, now_s: float) -> float:
    """Since when the holder's consent has run without a break."""
    own = (run for run in runs if period.since_s <= run.since_s < period.until_s)
    return next((run.since_s for run in own if run.since_s <= now_s < run.until_s), math.inf)


def _by_subject(periods: Iterable[Period]) -> dict[str, list[Period]]:
    found = defaultdict(list)
    for period in sorted(periods, key=lambda period: period.since_s):
        found[period.subject].append(period)
    return found
