"""Which people attended each ID's sightings, and how much likelier that is if one of them holds it."""

from dataclasses import dataclass

import numpy as np

from central.inference.arrays import Floats, Ints, highest, ranges, totals
from central.inference.assignment import Assignment, Likeness
from central.inference.scene import Scene

NEGLIGIBLE_LIFT = 0.05


@dataclass(frozen=True)
class Attendance:
    """A claim is a (holder, person) that has been seen together. Claims are in order of holder."""

    holder: Ints  # (claims,)
    person: Ints
    log_ratio: Floats  # of all the holder's sightings: made by this person, against made by anyone
    peak: Floats  # the highest that it has been
    peak_at: Ints  # the sighting at which it was
    claim: Ints  # (hits,) with `pair`: a face near a sighting that may be the claim's person
    pair: Ints
    chance: Floats  # that it is, and made the sighting
    part: Floats  # one passage in front of two cameras counts half on each


class _Slots:
    """By timing alone, who made each sighting on each camera."""

    def __init__(self, scene: Scene) -> None:
        pairs, usable = scene.pairs, scene.faces.usable[scene.pairs.face]
        seen = (1 - scene.borrowed) * (1 - scene.missed)
        self.by_holder = seen * usable * pairs.odds / (1 + totals(pairs.slot, pairs.odds, 0))[pairs.slot]  # (pairs,)
        self.miss = 1 - totals(pairs.slot, self.by_holder, 0)  # that the holder shows no usable face in it
        self.sighting = np.zeros(len(self.miss), int)
        self.sighting[pairs.slot] = pairs.sighting
        watched = totals(pairs.slot, usable, 0) > 0
        self.part = watched / np.maximum(totals(self.sighting, watched, 0), 1)[self.sighting]


def attendance(scene: Scene, looks: Likeness, assignment: Assignment) -> Attendance:
    """Each sighting multiplies a claim's ratio by miss + Σ by_holder × lift, over the faces near it."""
    slots = _Slots(scene)
    pair, edge, lifted = _likely_faces(scene, looks, slots)
    slot = scene.pairs.slot[pair]
    (holder, person), claim = _distinct(scene.pair_holder[pair], looks.scores.person[edge])
    (visit_claim, visit_slot), visit = _distinct(claim, slot)
    ratio = slots.miss[visit_slot] + totals(visit, lifted, len(visit_slot))
    chance = lifted / ratio[visit] * np.maximum(looks.chance, assignment.chance)[edge]

    # Every sighting costs every claim a miss, and a visit gains it back.
    slot_holder, loss = scene.sightings.holder[slots.sighting], slots.part * np.log(slots.miss)
    gain = slots.part[visit_slot] * np.log(ratio) - loss[visit_slot]
    log_ratio = totals(visit_claim, gain, len(holder)) + totals(slot_holder, loss, scene.sightings.holder_count)[holder]
    so_far = _running(visit_claim, gain) + _running(slot_holder, loss)[visit_slot]
    peak = highest(visit_claim, so_far, len(holder), -np.inf)
    peak_at = highest(visit_claim, slots.sighting[visit_slot] * (so_far == peak[visit_claim]), len(holder)).astype(int)
    return Attendance(holder, person, log_ratio, peak, peak_at, claim, pair, chance, slots.part[slot])


def _likely_faces(scene: Scene, looks: Likeness, slots: _Slots) -> tuple[Ints, Ints, Floats]:
    """Each pair with each score of its face, and their product, where that is worth counting."""
    alike = np.flatnonzero(looks.lift > NEGLIGIBLE_LIFT)
    pair, place = ranges(*np.searchsorted(looks.scores.face[alike], (scene.pairs.face, scene.pairs.face + 1)))
    lifted = slots.by_holder[pair] * looks.lift[alike[place]]
    counts = lifted > NEGLIGIBLE_LIFT * slots.miss[scene.pairs.slot[pair]]
    return pair[counts], alike[place[counts]], lifted[counts]


def _distinct(first: Ints, second: Ints) -> tuple[tuple[Ints, Ints], Ints]:
    """The distinct couples in order, and each couple's place among them."""
    base = second.max(initial=0) + 1
    keys, place = np.unique(first * base + second, return_inverse=True)
    return np.divmod(keys, base), place


def _running(group: Ints, values: Floats) -> Floats:
    """The sum of each value and those before it in its group."""
    order = np.argsort(group, kind="stable")
    sums = np.cumsum(values[order])
    running = np.empty(len(values))
    running[order] = sums - (sums - values[order])[np.searchsorted(group[order], group[order])]
    return running
