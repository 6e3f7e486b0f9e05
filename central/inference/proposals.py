"""Dominant sets propose a face for each ID, from the faces in its salient observations."""

from collections.abc import Iterator

import numpy as np

from central.inference.arrays import Bools, Floats, Ints, best_of_each, members, spread_out, totals, unit
from central.inference.calibration import guess_calibration
from central.inference.dominant import infection_immunization
from central.inference.metric import Metric
from central.inference.scene import Scene

# A graph's cost is the square of its faces. These many observations and faces name a person; the joint assignment
# finds the rest.
MAX_OBSERVATIONS, MAX_FACES = 24, 320
MIN_TIMING_SHARE = 0.02
# Above this many impostor spreads, two faces are no more surely one person. Raising it favours small sets of
# near-identical pictures over a person who is there every time.
MAX_AFFINITY = 3.0


def propose(scene: Scene, metric: Metric, holders: Bools, free: Floats) -> Iterator[tuple[int, Ints, Floats]]:
    """Yield (holder, faces, weights) for the chosen holders. `free` (pairs,) discounts faces that others own."""
    pairs = scene.pairs
    odds = pairs.odds * free
    share = odds / (1 + totals(pairs.slot, odds, 0))[pairs.slot]
    usable = scene.faces.usable[pairs.face] & scene.sightings.learnable[pairs.sighting] & (share > MIN_TIMING_SHARE)
    chosen = np.where(usable & holders[scene.pair_holder], scene.pair_holder, -1)
    guess = guess_calibration(scene.faces, metric)
    for holder, edges in enumerate(members(chosen, len(holders))):
        sightings = np.unique(pairs.sighting[edges]) if len(edges) > 1 else edges
        if len(sightings) < 2:
            continue
        edges = edges[np.isin(pairs.sighting[edges], spread_out(sightings, MAX_OBSERVATIONS))][:MAX_FACES]
        face, sighting = pairs.face[edges], pairs.sighting[edges]
        vectors = unit(metric.project(scene.faces.vectors[face]))
        likeness = (vectors @ vectors.T - guess.impostor_mean) / guess.impostor_spread
        apart = (sighting[:, None] != sighting) & (face[:, None] != face)
        picked, weight = _dominant_faces(likeness * apart, np.unique(sighting, return_inverse=True)[1], share[edges])
        yield holder, face[picked], weight


def _dominant_faces(likeness: Floats, observation: Ints, share: Floats) -> tuple[Ints, Floats]:
    """The face of each observation that the dominant set pays best, and its payoff as a share of the set's own."""
    timely = share / share[best_of_each(observation, share)][observation]
    weights = np.tanh(np.maximum(likeness, 0) / MAX_AFFINITY) * np.outer(timely, timely) ** 0.25
    start = share * (weights @ share) ** 2 + 1e-12
    participation = infection_immunization(weights, start / start.sum())
    payoff = weights @ participation / np.maximum(1 - participation, 1e-6)
    picked = best_of_each(observation, payoff)
    return picked, (payoff[picked] / max(payoff.max(), 1e-9)) ** 2
