"""Settle the claims of IDs that compete for one person."""

import math
from collections import defaultdict

import numpy as np

from central.inference.arrays import NOBODY, Floats, Ints
from central.inference.claims import Claims
from central.inference.parameters import Prior

# Two IDs compete for a person when they claim this share of the same passages. Otherwise the person may hold both.
RIVAL_OVERLAP = 0.5
# What the evidence against swapping two companions' IDs is worth. It is mostly their order at the reader, which
# may be a habit. Raising it links companions sooner, and crosswise too.
SWAP_WORTH = 0.6


class Contest:
    """Gives each holder its best claim that no stronger rival holds, then weighs the ways of rearranging that."""

    def __init__(self, claims: Claims, log_odds: Floats, options: list[list[int]]) -> None:
        listed = np.array([claim for each in options for claim in each], int)
        self._options, self._by_card = options, claims.by_card
        self._holder: list[int] = claims.holder.tolist()
        self._person: list[int] = claims.person.tolist()
        self._odds: list[float] = log_odds.tolist()
        self._rivals = _rivals(claims, listed)
        self.chosen: dict[int, int] = {}
        for claim in listed[np.argsort(-log_odds[listed], kind="stable")].tolist():
            if self._holder[claim] not in self.chosen and not self._held(self._rivals[claim]):
                self.chosen[self._holder[claim]] = claim
        first_id = {self._person[claim]: claim for claim in reversed(self.chosen.values())}
        for claim in listed.tolist():
            first = first_id.get(self._person[claim], claim)
            if first != claim and self._odds[first] > 0 and first not in self._rivals[claim]:
                self._odds[claim] += math.log(Prior.second_id)

    def chances(self, holder: int) -> tuple[list[float], float]:
        """The chance of each of the holder's options, and that a rival ID takes the chosen one and leaves it none."""
        chosen = self.chosen.get(holder)
        freed = NOBODY if chosen is None else self._person[chosen]
        worth = [self._odds[claim] - self._displacement(claim, freed) for claim in self._options[holder]]
        if chosen is not None and self._by_card[chosen]:
            own = worth[self._options[holder].index(chosen)]
            swaps = [bool(self._held(self._rivals[claim])) for claim in self._options[holder]]
            worth = [own + (each - own) * (SWAP_WORTH if swap else 1) for each, swap in zip(worth, swaps, strict=True)]
        rivals = [] if chosen is None else self._rivals[chosen]
        taken = [self._odds[rival] - self._worth(self._holder[rival]) for rival in rivals]
        best = max(0, *worth, *taken)
        odds, lost = [math.exp(each - best) for each in worth], sum(math.exp(each - best) for each in taken)
        total = sum(odds) + lost + math.exp(-best)
        return [each / total for each in odds], lost / total

    def _held(self, claims: list[int]) -> list[int]:
        return [claim for claim in claims if self.chosen.get(self._holder[claim]) == claim]

    def _worth(self, holder: int) -> float:
        return max(self._odds[self.chosen[holder]], 0) if holder in self.chosen else 0

    def _displacement(self, claim: int, freed: int) -> float:
        """What the rivals now holding the claim's person would lose, given that they may take the freed one."""
        loss = 0.0
        for rival in self._held(self._rivals[claim]):
            others = self._options[self._holder[rival]]
            swapped = [self._odds[other] for other in others if self._person[other] == freed]
            loss += self._worth(self._holder[rival]) - max([0.0, *swapped])
        return loss


def _rivals(claims: Claims, listed: Ints) -> dict[int, list[int]]:
    """For each listed claim, the other holders' claims to the same person for the same passages."""
    faces = claims.faces[listed]
    shared = (faces @ faces.T).tocoo()
    own, one, other = shared.diagonal(), listed[shared.row], listed[shared.col]
    compete = (one != other) & (claims.person[one] == claims.person[other])
    compete &= shared.data > RIVAL_OVERLAP * np.minimum(own[shared.row], own[shared.col])
    rivals = defaultdict(list)
    for claim, rival in zip(one[compete].tolist(), other[compete].tolist(), strict=True):
        rivals[claim].append(rival)
    return rivals
