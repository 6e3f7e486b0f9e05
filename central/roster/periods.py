"""The one rule that says who held an ID when, and whose each consent is."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

FOREVER_S = 2.0**40


class RosterRow(NamedTuple):
    """One ID in one person's hands."""

    badge: str
    since_s: float
    until_s: float | None
    name: str
    holder: str  # rows with the same non-empty holder are one person's


class ConsentRow(NamedTuple):
    badge: str
    since_s: float
    until_s: float | None

    @property
    def end_s(self) -> float:
        return FOREVER_S if self.until_s is None else self.until_s


@dataclass(frozen=True, order=True)
class BadgePeriod:
    """One holder's time with one ID."""

    badge: str
    since_s: float = 0
    until_s: float = FOREVER_S


# A person: the roster's `holder`, or a row without one, or a period that no row covers. Names never join two rows,
# because two people can share a name.
HolderKey = str | RosterRow | BadgePeriod


def divide(badge: str, rows: Sequence[RosterRow]) -> dict[BadgePeriod, HolderKey]:
    """Divide all time among the holders of one ID, oldest first. Where its rows overlap, the later is in force."""

    def holder_in(span: tuple[float, float]) -> HolderKey:
        current = [row for row in rows if row.since_s <= span[0] < (row.until_s or FOREVER_S)]
        row = max(current, key=lambda row: row.since_s, default=None)
        return (row.holder or row) if row else BadgePeriod(badge, *span)

    dates = {0, FOREVER_S, *(row.since_s for row in rows), *(row.until_s or FOREVER_S for row in rows)}
    runs = [(holder, list(spans)) for holder, spans in groupby(pairwise(sorted(dates)), key=holder_in)]
    return {BadgePeriod(badge, spans[0][0], spans[-1][1]): holder for holder, spans in runs}


class ConsentRegister:
    """Some IDs' holders and consents. A consent is recorded under an ID, but it is the person's, on all their IDs."""

    def __init__(
        self,
        badges: Iterable[str],
        roster: Iterable[RosterRow],
        consents: Iterable[ConsentRow],
        withdrawals: Mapping[str, float],
    ) -> None:
        rows = defaultdict(list)
        for row in roster:
            rows[row.badge].append(row)
        self.withdrawn_s = withdrawals
        self._holders = {badge: divide(badge, rows[badge]) for badge in badges}
        self.periods: dict[HolderKey, list[BadgePeriod]] = defaultdict(list)
        self.consents: dict[HolderKey, list[ConsentRow]] = defaultdict(list)
        self.withdrawals: dict[HolderKey, dict[str, float]] = defaultdict(dict)
        for holders in self._holders.values():
            for period, holder in holders.items():
                self.periods[holder].append(period)
        for consent in consents:
            for holder in self._signers(consent.badge, consent.since_s):
                self.consents[holder].append(consent)
        for badge, time_s in withdrawals.items():
            for holder in self._signers(badge, time_s):
                self.withdrawals[holder][badge] = time_s

    def holder_at(self, badge: str, time_s: float) -> HolderKey:
        """As `signer`, but once a card is returned it stands for its last holder, until someone else consents."""
        holder = self.signer(badge, time_s)
        if isinstance(holder, BadgePeriod) and holder.since_s and not self.consents[holder]:
            return self.signer(badge, holder.since_s - 1)
        return holder

    def signer(self, badge: str, since_s: float) -> HolderKey:
        """Whose a consent is that is recorded under an ID from a date."""
        return self._signers(badge, since_s)[-1]

    def valid(self, holder: HolderKey) -> list[ConsentRow]:
        """A withdrawn consent counts at no time at all, so work that began before the withdrawal cannot use it."""
        return [
            consent
            for consent in self.consents[holder]
            if not any(
                consent.end_s <= time_s or (badge != consent.badge and consent.since_s <= time_s)
                for badge, time_s in self.withdrawals[holder].items()
            )
        ]

    def covers(self, badge: str, at_s: float, now_s: float) -> bool:
        """Whether whoever held the ID at `at_s` had consented by then, and has not stopped."""
        runs = self._runs(self._signers(badge, at_s)[0])
        return any(run.since_s <= at_s and now_s < run.end_s for run in runs)

    def unbroken(self, badge: str) -> list[ConsentRow]:
        """The unbroken runs of consent of each holder of an ID, none starting before that holder had it."""
        return [
            ConsentRow(badge, max(run.since_s, period.since_s), run.until_s)
            for period, holder in self._holders[badge].items()
            for run in self._runs(holder)
            if run.since_s < period.until_s
        ]

    def _signers(self, badge: str, time_s: float) -> list[HolderKey]:
        """People sign before they get their card, so a date that no row covers is the next holder's too."""
        holders = [holder for period, holder in self._holders[badge].items() if time_s < period.until_s]
        return holders[:2] if isinstance(holders[0], BadgePeriod) else holders[:1]

    def _runs(self, holder: HolderKey) -> list[ConsentRow]:
        runs: list[ConsentRow] = []
        for consent in sorted(self.valid(holder), key=lambda consent: consent.since_s):
            if not runs or consent.since_s > runs[-1].end_s:
                runs.append(consent)
            elif consent.end_s > runs[-1].end_s:
                runs[-1] = runs[-1]._replace(until_s=consent.until_s)
        return runs
