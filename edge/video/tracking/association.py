"""Greedy one-to-one assignment."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

Left = TypeVar("Left")
Right = TypeVar("Right")


def cheapest_pairs(
    lefts: Iterable[Left], rights: Sequence[Right], cost: Callable[[Left, Right], float], limit: float = math.inf
) -> dict[Left, Right]:
    """Pair them off, the cheapest pair first, while the cost is under the limit."""
    candidates = [(cost(left, right), left, right) for left in lefts for right in rights]
    pairs: dict[Left, Right] = {}
    for price, left, right in sorted(candidates, key=lambda candidate: candidate[0]):
        if price < limit and left not in pairs and right not in pairs.values():
            pairs[left] = right
    return pairs
