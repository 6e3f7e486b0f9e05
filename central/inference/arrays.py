"""Array types, and sums and choices over groups of array elements."""

from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Texts = NDArray[np.object_]  # of str or None

Columns = TypeVar("Columns", bound=tuple[Any, ...])

NOBODY = -1


def totals(group: Ints, values: Floats | Bools, count: int) -> Floats:
    """The sum of the values in each of `count` groups."""
    return np.bincount(group, values, count).astype(float, copy=False)


def best_of_each(group: Ints, values: Floats) -> Ints:
    """The index of the highest value in each group that has one; the first wins a tie."""
    tied = np.flatnonzero(values == highest(group, values, group.max(initial=0) + 1, -np.inf)[group])
    return tied[firsts(group[tied])]


def members(group: Ints, count: int) -> list[Ints]:
    """The indices in each of `count` groups, in order. NOBODY is in none."""
    order: Ints = np.argsort(group, kind="stable")
    bounds = np.searchsorted(group[order], np.arange(count + 1)).tolist()
    return [order[first:stop] for first, stop in pairwise(bounds)]


def ranges(first: Ints, stop: Ints) -> tuple[Ints, Ints]:
    """Every (i, j) with first[i] <= j < stop[i], as two arrays."""
    lengths = np.maximum(stop - first, 0)
    row = np.repeat(np.arange(len(first)), lengths)
    return row, np.arange(len(row)) + (first - np.cumsum(lengths) + lengths)[row]


def take(values: NDArray[Any], index: Ints, missing: float | None) -> NDArray[Any]:
    """values[index], with `missing` for NOBODY."""
    return np.append(values, np.array(missing, values.dtype))[index]


def spread_out(indices: Ints, limit: int) -> Ints:
    """At most `limit` of the indices, evenly spaced."""
    return indices if len(indices) <= limit else indices[np.linspace(0, len(indices) - 1, limit).astype(int)]


def unit(vectors: Floats) -> Floats:
    lengths: Floats = np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return vectors / lengths


def sigmoid(log_odds: Floats) -> Floats:
    chance: Floats = 1 / (1 + np.exp(-log_odds.clip(-500, 500)))
    return chance


def runs(group: Ints, start: Floats, end: Floats) -> Ints:
    """Number the runs of overlapping stretches in each group, in order of their first stretch's index."""
    order = np.lexsort((start, group))
    # Complex numbers compare by their real part first, so one running maximum serves every group.
    reached = np.maximum.accumulate(group[order] + 1j * end[order])
    fresh = group[order] + 1j * start[order] > np.append(-np.inf, reached)[:-1]
    run = np.empty(len(order), int)
    run[order] = (np.cumsum(np.bincount(order[fresh], minlength=len(order))) - 1)[order[fresh]][np.cumsum(fresh) - 1]
    return run


def firsts(group: Ints) -> Ints:
    """The first index of each group that has one."""
    first = np.full(group.max(initial=0) + 2, len(group))
    np.minimum.at(first, group + 1, np.arange(len(group)))
    return first[first < len(group)]


def highest(group: Ints, values: Floats, count: int, lowest: float = 0) -> Floats:
    """The highest value in each of `count` groups, and at least `lowest`."""
    top = np.full(count, float(lowest))
    np.maximum.at(top, group, values)
    return top


def distinct(first: Ints, second: Ints) -> tuple[Ints, Ints, Ints]:
    """The distinct couples of non-negative numbers in order, as two arrays, and each couple's place among them."""
    keys, place = np.unique(couple(first, second), return_inverse=True)
    return keys >> 32, keys & (2**32 - 1), place


def couple(first: Ints, second: Ints) -> Ints:
    """One number for two, which sorts as they do."""
    return (first.astype(np.int64) << 32) + second


def find(keys: Ints, wanted: Ints) -> Ints:
    """The index of each wanted key among the sorted keys, or NOBODY."""
    index = np.searchsorted(keys, wanted)
    return np.where(np.append(keys, -(2**62))[index] == wanted, index, NOBODY)


def join(wanted: Ints, keys: Ints) -> tuple[Ints, Ints]:
    """Every (i, j) with wanted[i] == keys[j]. The keys are sorted, and none is negative."""
    bounds = np.append(np.searchsorted(keys, np.arange(wanted.max(initial=0) + 2)), 0)
    return ranges(bounds[wanted], bounds[wanted + 1])


def has_near(group: Ints, time_s: Floats, other_group: Ints, other_s: Floats, reach_s: float) -> Bools:
    """Whether each event has one of the others, of its own group, within reach."""
    # Complex numbers sort by their real part and then by their imaginary part.
    others = np.sort(other_group + 1j * other_s)
    near: Bools = others.searchsorted(group + 1j * (time_s - reach_s)) < others.searchsorted(
        group + 1j * (time_s + reach_s)
    )
    return near


def batches(indices: Ints, size: int) -> list[Ints]:
    return [indices[first : first + size] for first in range(0, len(indices), size)]


def select(columns: Columns, rows: Ints | Bools) -> Columns:
    """Some rows of a named tuple of arrays."""
    return type(columns)(*(column[rows] for column in columns))
