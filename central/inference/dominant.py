"""Propose a face for each ID as a dominant set: a local maximum of xᵀAx (identity paper, equation 4)."""

import numpy as np

from central.inference.arrays import (
    NOBODY,
    Bools,
    Floats,
    Ints,
    batches,
    best_of_each,
    distinct,
    highest,
    members,
    spread_out,
    totals,
    unit,
)
from central.inference.metric import Metric
from central.inference.scene import Scene

# A graph's cost is the square of its faces. These many name a person, and the association finds the rest.
MAX_READS, MAX_FACES, GRAPHS_AT_ONCE = 20, 320, 64
MIN_TIMING_SHARE = 0.02
# Above this many impostor spreads, two faces are no more surely one person. Raising it favours small sets of
# near-identical pictures over a person who is there every time.
MAX_AFFINITY = 3.0


def propose(scene: Scene, metric: Metric, holders: Bools, free: Floats) -> Floats:
    """How well (pairs,) each face belongs to its holder's dominant set. `free` discounts faces that others own."""
    pairs, weight = scene.pairs, np.zeros(len(free))
    odds = pairs.odds * free
    share = odds / (1 + totals(pairs.slot, odds, 0))[pairs.slot]
    graphs = _graphs(scene, np.flatnonzero(scene.teaches & holders[scene.pair_holder] & (share > MIN_TIMING_SHARE)))
    middle, spread = _chance_scores(scene, metric)
    for batch in batches(np.argsort([len(each) for each in graphs], kind="stable"), GRAPHS_AT_ONCE):
        vertex = np.full((len(batch), len(graphs[batch[-1]])), NOBODY)  # a pair, or padding
        for row, graph in enumerate(batch):
            vertex[row, : len(graphs[graph])] = graphs[graph]
        face, read, real = pairs.face[vertex], pairs.read[vertex], vertex != NOBODY
        vectors = unit(metric.project(scene.faces.vectors[face.ravel()])).reshape(*face.shape, -1)
        likeness = np.maximum((vectors @ vectors.mT - middle) / spread, 0)
        apart = (read[:, :, None] != read[:, None]) & (face[:, :, None] != face[:, None])
        timely = (
            real * share[vertex] / highest(pairs.read[vertex[real]], share[vertex[real]], read.max() + 1, 1e-9)[read]
        ) ** 0.25
        payoff = _payoffs(
            np.tanh(likeness / MAX_AFFINITY) * apart * timely[:, :, None] * timely[:, None], share[vertex] * real
        )
        picked = best_of_each(read[real], payoff[real])
        weight[vertex[real][picked]] = payoff[real][picked] ** 2
    return weight


def _graphs(scene: Scene, pair: Ints) -> list[Ints]:
    """For each holder with two reads or more, the pairs of some reads that are evenly spread over time."""
    holder, _, place = distinct(scene.pair_holder[pair], scene.pairs.read[pair])
    count, rank = np.bincount(holder)[holder], np.arange(len(holder)) - holder.searchsorted(holder)
    chosen = (count > 1) & (rank * MAX_READS % count < MAX_READS)
    graphs = members(np.where(chosen[place], holder[place], NOBODY), scene.holders)
    return [pair[own[:MAX_FACES]] for own in graphs if len(own)]


def _chance_scores(scene: Scene, metric: Metric) -> tuple[float, float]:
    """The middle and the spread of the cosines of arbitrary faces, nearly all of which are different people's."""
    vectors = unit(metric.project(scene.faces.vectors[spread_out(np.flatnonzero(scene.faces.usable), MAX_FACES)]))
    low, middle, high = np.quantile(vectors @ vectors.T, (0.16, 0.5, 0.84)).tolist()
    # The upper side is the one that matters, but among few people it holds their own pairs too.
    return middle, max(middle - low, min(high - middle, 1.5 * (middle - low)), vectors.shape[1] ** -0.5)


def _payoffs(weights: Floats, share: Floats) -> Floats:
    """(graphs, n): what each graph's dominant set pays each vertex, as a share of the most that it pays."""
    start = share * ((weights @ share[..., None])[..., 0] ** 2 + 1e-12)
    participation = infection_immunization(weights, start / start.sum(axis=1, keepdims=True))
    payoff = (weights @ participation[..., None])[..., 0] / np.maximum(1 - participation, 1e-6)
    relative: Floats = payoff / np.maximum(payoff.max(axis=1, keepdims=True), 1e-9)
    return relative


def replicator(weights: Floats, tolerance: float = 1e-3, max_steps: int = 1000) -> Floats:
    """Participation (n,) by equation 5, from symmetric weights (n, n) with a zero diagonal.

    Stops when a step gains less than `tolerance` in cohesion. A step costs O(n²).
    """
    share: Floats = np.full(len(weights), 1 / len(weights))
    cohesion = -np.inf
    for _ in range(max_steps):
        payoff = weights @ share
        previous, cohesion = cohesion, float(share @ payoff)
        if cohesion <= 0 or cohesion - previous < tolerance:
            break
        share = share * payoff / cohesion
    return share


def infection_immunization(weights: Floats, start: Floats, tolerance: float = 1e-2, max_steps: int = 200) -> Floats:
    """Participation (graphs, n) reached from `start` by Rota Bulò and Bomze's dynamics. A step costs O(n) a graph.

    Each step moves towards the vertex that would gain most, or away from the one that loses most.
    """
    share, graph = start.astype(float), np.arange(len(start))
    payoff = (weights @ share[..., None])[..., 0]
    for _ in range(max_steps):
        cohesion = np.vecdot(share, payoff)
        gains = payoff - cohesion[:, None]
        vertex = np.where(share > 0, np.abs(gains), gains).argmax(axis=1)
        gain, held = gains[graph, vertex], share[graph, vertex]
        if not (moving := np.abs(gain) > tolerance * cohesion).any():
            break
        # The line from `share` through the vertex: +1 reaches the vertex, `removal` takes it out.
        removal, curvature = held / np.minimum(held - 1, -1e-12), cohesion - 2 * payoff[graph, vertex]
        step = moving * np.where(curvature < 0, (-gain / np.minimum(curvature, -1e-12)).clip(removal, 1), removal)
        share *= 1 - step[:, None]
        share[graph, vertex] = np.where(step == removal, 0, share[graph, vertex] + step)
        payoff += step[:, None] * (weights[graph, vertex] - payoff)
    return share
