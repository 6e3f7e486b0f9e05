"""Dominant sets: local maxima of xᵀAx over the simplex (identity paper, equation 4)."""

import numpy as np

from central.inference.arrays import Floats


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
