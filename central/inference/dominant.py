"""Propose a face for each ID as a dominant set: a local maximum of xᵀAx (identity paper, equation 4)."""

import numpy as np

from central.inference.arrays import NOBODY, Bools, Floats, Ints, best_of_each, members, spread_out, totals, unit
from central.inference.metric import Metric
from central.inference.scene import Scene

# A graph's cost is the square of its faces. These many name a person, and the association finds the rest.
MAX_READS, MAX_FACES = 24, 320
MIN_TIMING_SHARE = 0.02
# Above this many impostor spreads, two faces are no more surely one person. Raising it favours small sets of
# near-identical pictures over a person who is there every time.
MAX_AFFINITY = 3.0


def propose(scene: Scene, metric: Metric, holders: Bools, free: Floats) -> Floats:
    """How well (pairs,) each face belongs to its holder's dominant set. `free` discounts faces that others own."""
    pairs, weight = scene.pairs, np.zeros(len(free))
    odds = pairs.odds * free
    share = odds / (1 + totals(pairs.slot, odds, 0))[pairs.slot]
    wanted = scene.teaches & holders[scene.pair_holder] & (share > MIN_TIMING_SHARE)
    middle, spread = _chance_scores(scene, metric)
    for own in members(np.where(wanted, scene.pair_holder, NOBODY), len(holders)):
        reads = np.unique(pairs.read[own]) if len(own) > 1 else own
        if len(reads) < 2:
            continue
        own = own[np.isin(pairs.read[own], spread_out(reads, MAX_READS), kind="sort")][:MAX_FACES]
        face, read = pairs.face[own], reads.searchsorted(pairs.read[own])
        vectors = unit(metric.project(scene.faces.vectors[face]))
        apart = (read[:, None] != read) & (face[:, None] != face)
        picked, payoff = _dominant_faces((vectors @ vectors.T - middle) / spread * apart, read, share[own])
        weight[own[picked]] = payoff
    return weight


def _chance_scores(scene: Scene, metric: Metric) -> tuple[float, float]:
    """The middle and the spread of the cosines of arbitrary faces, nearly all of which are different people's."""
    vectors = unit(metric.project(scene.faces.vectors[spread_out(np.flatnonzero(scene.faces.usable), MAX_FACES)]))
    low, middle, high = np.quantile(vectors @ vectors.T, (0.16, 0.5, 0.84)).tolist()
    # The upper side is the one that matters, but among few people it holds their own pairs too.
    return middle, max(middle - low, min(high - middle, 1.5 * (middle - low)), vectors.shape[1] ** -0.5)


def _dominant_faces(likeness: Floats, read: Ints, share: Floats) -> tuple[Ints, Floats]:
    """The face of each read that the dominant set pays best, and its payoff as a share of the set's own."""
    timely = (share / share[best_of_each(read, share)][np.unique(read, return_inverse=True)[1]]) ** 0.25
    weights = np.tanh(np.maximum(likeness, 0) / MAX_AFFINITY) * np.outer(timely, timely)
    start = share * (weights @ share) ** 2 + 1e-12
    participation = infection_immunization(weights, start / start.sum())
    payoff = weights @ participation / np.maximum(1 - participation, 1e-6)
    picked = best_of_each(read, payoff)
    return picked, (payoff[picked] / max(payoff.max(), 1e-9)) ** 2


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


def infection_immunization(weights: Floats, start: Floats, tolerance: float = 1e-3, max_steps: int = 200) -> Floats:
    """Participation (n,) reached from `start` by Rota Bulò and Bomze's dynamics. A step costs O(n).

    Each step moves towards the vertex that would gain most, or away from the one that loses most.
    """
    share = start.astype(float)
    payoff = weights @ share
    for _ in range(max_steps):
        cohesion = share @ payoff
        gain = payoff - cohesion
        vertex = np.where(share > 0, np.abs(gain), gain).argmax()
        if abs(gain[vertex]) <= tolerance * cohesion:
            break
        # The line from `share` through the vertex: +1 reaches the vertex, `removal` takes it out.
        removal = share[vertex] / min(share[vertex] - 1, -1e-12)
        curvature = cohesion - 2 * payoff[vertex]
        step = max(removal, min(1.0, -gain[vertex] / curvature)) if curvature < 0 else removal
        share *= 1 - step
        share[vertex] = 0 if step == removal else share[vertex] + step
        payoff += step * (weights[vertex] - payoff)
    return share
