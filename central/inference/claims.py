"""Weigh the evidence that a holder is a person: that they come together, and that neither comes alone."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import gammaln

from central.inference.arrays import NOBODY, Bools, Floats, Ints, ranges, take, totals
from central.inference.assignment import Assignment, Likeness, Population
from central.inference.scene import SWIPE, Grouping, Owners, Scene

# At least this share of sightings miss their maker's face though other faces are seen. Raising it forgives more
# misses, and needs more passages to tell a holder from a frequent companion.
MISSED = 0.08
# How many passages without the ID are usual for each one with it. Raising it forgives more of them, and lets a
# guard pass for a holder for longer.
ABSENCES_PER_SWIPE, ABSENCES_PER_SESSION = 0.2, 0.6
MIN_LIFT = 0.05


@dataclass(frozen=True)
class Claims:
    """Each (holder, person) that has been seen together, in order of holder."""

    holder: Ints
    person: Ints
    log_odds: Floats  # that the holder is this person, against nobody seen
    hits: Floats  # sightings that this person probably attended
    faces: csr_array  # (claims, faces × kinds) the chance that the face was this person at one of those sightings
    sightings: csr_array  # (claims, sightings) the chance that this person attended each
    first_hit: Ints  # the first such sighting
    established: Floats  # the best log odds at any earlier time
    established_at: Ints  # the sighting at which they were reached


def weigh_claims(
    scene: Scene,
    looks: Likeness,
    population: Population,
    grouping: Grouping,
    owners: Owners,
    assignment: Assignment,
    linkable: float,
) -> Claims:
    """`linkable` is the chance, before looking, that an ID has one holder whom the cameras know."""
    pairs, scores = scene.pairs, looks.scores
    timing, miss = _timing_shares(scene)
    # One passage in front of several cameras is still one passage.
    slot_sighting = np.zeros(len(miss), int)
    slot_sighting[pairs.slot] = pairs.sighting
    watched = totals(pairs.slot, scene.faces.usable[pairs.face], len(miss)) > 0
    part = watched / np.maximum(totals(slot_sighting, watched, len(scene.sightings.holder)), 1)[slot_sighting]

    alike = np.flatnonzero(looks.lift > MIN_LIFT)
    pair, place = ranges(*(np.searchsorted(scores.face[alike], pairs.face, side) for side in ("left", "right")))
    lifted = timing[pair] * (1 - scene.borrowed) * looks.lift[alike[place]]
    counts = lifted > MIN_LIFT * miss[pairs.slot[pair]]
    pair, edge, lifted = pair[counts], alike[place[counts]], lifted[counts]

    keys, claim = np.unique(scene.pair_holder[pair] * grouping.count + scores.person[edge], return_inverse=True)
    holder, person = np.divmod(keys, max(grouping.count, 1))
    visits, visit = np.unique(claim * len(miss) + pairs.slot[pair], return_inverse=True)
    visit_claim, visit_slot = np.divmod(visits, max(len(miss), 1))
    support = totals(visit, lifted, len(visits))
    gain = part[visit_slot] * np.log1p(support / miss[visit_slot])
    hit = lifted / (support + miss[visit_slot])[visit] * _recognised(looks, assignment)[edge]
    hits = totals(claim, hit * part[pairs.slot[pair]], len(keys))

    slot_holder = scene.sightings.holder[slot_sighting]
    loss = _running(slot_holder, part * np.log(miss))
    total_loss = totals(slot_holder, part * np.log(miss), scene.sightings.holder_count)
    sizes = totals(grouping.person[grouping.person >= 0], grouping.weight[grouping.person >= 0], grouping.count)
    present = totals(claim, hit * scene.faces.expected[pairs.face[pair]], len(keys))
    prior = np.log(np.maximum(sizes[person], 1) / population.faces)
    inside = totals(scene.pair_holder, scene.faces.usable[pairs.face], len(owners.person))[holder]
    prior += _exclusiveness(sizes[person], hits) * np.maximum(1 - inside / population.faces, 0)
    prior += np.log(linkable / (1 - linkable))
    prior += _absence(scene, grouping, owners, assignment, holder, person, present, hits)

    so_far = _running(visit_claim, gain) + loss[visit_slot]
    peak = np.full(len(keys), -np.inf)
    np.maximum.at(peak, visit_claim, so_far)
    at_peak, first_hit = np.zeros(len(keys), int), np.full(len(keys), len(scene.sightings.holder))
    at_peak[visit_claim[so_far == peak[visit_claim]]] = slot_sighting[visit_slot[so_far == peak[visit_claim]]]
    np.minimum.at(first_hit, claim[hit > 0.5], pairs.sighting[pair[hit > 0.5]])
    columns = pairs.face[pair] * 2 + scene.pair_kind[pair]
    faces = csr_array((hit, (claim, columns)), (len(keys), 2 * len(scene.faces)))
    log_odds = prior + totals(visit_claim, gain, len(keys)) + total_loss[holder]
    attended = csr_array((hit, (claim, pairs.sighting[pair])), (len(keys), len(scene.sightings.holder)))
    return Claims(holder, person, log_odds, hits, faces, attended, first_hit, prior + peak, at_peak)


def _exclusiveness(size: Floats, hits: Floats) -> Floats:
    """Log odds for a person being seen so little elsewhere, if their share of the traffic were spread by chance."""
    hits = np.maximum(hits, 1)
    size = np.maximum(size, hits)
    log_odds: Floats = (hits - 1) * np.log(size) - gammaln(size) + gammaln(size - hits + 1)
    return log_odds


def _recognised(looks: Likeness, assignment: Assignment) -> Floats:
    return np.maximum(looks.chance, assignment.chance)


def _timing_shares(scene: Scene) -> tuple[Floats, Floats]:
    """By timing alone: the chance (pairs,) that each face made the sighting, and (slots,) that nobody whose looks
    could confirm it did."""
    pairs = scene.pairs
    missed = MISSED if scene.borrowed else 0.005
    timing = (1 - missed) * pairs.odds / (1 + totals(pairs.slot, pairs.odds, 0))[pairs.slot]
    timing *= scene.faces.usable[pairs.face]
    return timing, 1 - (1 - scene.borrowed) * totals(pairs.slot, timing, 0)


def _absence(
    scene: Scene,
    grouping: Grouping,
    owners: Owners,
    assignment: Assignment,
    holder: Ints,
    person: Ints,
    present: Floats,
    hits: Floats,
) -> Floats:
    """The log chance of so many passages by the person with neither this ID nor another of their own."""
    expected: Bools = scene.faces.expected & (grouping.person >= 0)
    passages = totals(grouping.person[expected], grouping.weight[expected], grouping.count)
    by_holder = totals(scene.pair_holder, assignment.owned * (scene.pair_kind == SWIPE), len(owners.person))
    by_holder *= owners.confidence
    owning = owners.person != NOBODY
    by_person = totals(owners.person[owning], by_holder[owning], grouping.count)
    swipes = totals(scene.sightings.holder, scene.sightings.kind == SWIPE, len(owners.person))[holder] > 0
    with_other_ids = swipes * (by_person[person] - by_holder[holder] * (take(owners.person, holder, NOBODY) == person))
    usual = 0.5 + hits * np.where(swipes, ABSENCES_PER_SWIPE, ABSENCES_PER_SESSION)
    absent: Floats = np.maximum(passages[person] - present - with_other_ids, 0) * np.log(usual / (1 + usual))
    return absent


def _running(group: Ints, values: Floats) -> Floats:
    """The sum of each value and those before it in its group."""
    order = np.argsort(group, kind="stable")
    sums = np.cumsum(values[order])
    running = np.empty(len(values))
    running[order] = sums - (sums - values[order])[np.searchsorted(group[order], group[order])]
    return running
