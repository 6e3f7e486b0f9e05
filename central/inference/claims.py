"""Weigh the evidence that a holder is a person: that they come together, and that neither comes alone."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import gammaln

from central.inference.arrays import NOBODY, Bools, Floats, Ints, totals
from central.inference.assignment import Assignment, Likeness, Population
from central.inference.attendance import Attendance, attendance
from central.inference.scene import SWIPE, Grouping, Owners, Scene

# How many passages without the ID are usual for each one with it. Raising it forgives more of them, and lets a
# guard pass for a holder for longer.
ABSENCES_PER_SWIPE, ABSENCES_PER_SESSION = 0.2, 0.6
# What a Wi-Fi session's evidence is worth beside a swipe's: phones stay behind, join late and travel in groups.
SESSION_WORTH = 0.75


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
    met, sightings = attendance(scene, looks, assignment), scene.sightings
    count, sighting = len(met.holder), scene.pairs.sighting[met.pair]
    hits = totals(met.claim, met.chance * met.part, count)
    swiped = totals(sightings.holder, sightings.kind == SWIPE, sightings.holder_count)[met.holder] > 0

    size = _sizes(grouping, grouping.person >= 0)[met.person]
    nearby = totals(scene.pair_holder, scene.faces.usable[scene.pairs.face], sightings.holder_count)[met.holder]
    prior = np.log(linkable / (1 - linkable) * np.maximum(size, 1) / population.faces)
    prior += _exclusiveness(size, hits) * np.maximum(1 - nearby / population.faces, 0)
    absences = np.where(
        swiped, _unswiped(scene, met, grouping, owners, assignment), size - totals(met.claim, met.chance, count)
    )
    usual = 0.5 + hits * np.where(swiped, ABSENCES_PER_SWIPE, ABSENCES_PER_SESSION)
    prior += np.maximum(absences, 0) * np.log(usual / (1 + usual))  # a geometric count with that mean

    worth, witness = np.where(swiped, 1, SESSION_WORTH), (scene.pairs.face * 2 + scene.pair_kind)[met.pair]
    first_hit = np.full(count, len(sightings.holder))
    np.minimum.at(first_hit, met.claim[met.chance > 0.5], sighting[met.chance > 0.5])
    return Claims(
        holder=met.holder,
        person=met.person,
        log_odds=worth * (prior + met.log_ratio),
        hits=hits,
        faces=csr_array((met.chance, (met.claim, witness)), (count, 2 * len(scene.faces))),
        sightings=csr_array((met.chance, (met.claim, sighting)), (count, len(sightings.holder))),
        first_hit=first_hit,
        established=worth * (prior + met.peak),
        established_at=met.peak_at,
    )


def _exclusiveness(size: Floats, hits: Floats) -> Floats:
    """Log odds for a person being seen so little elsewhere, if their share of the traffic were spread by chance."""
    hits = np.maximum(hits, 1)
    size = np.maximum(size, hits)
    log_odds: Floats = (hits - 1) * np.log(size) - gammaln(size) + gammaln(size - hits + 1)
    return log_odds


def _unswiped(scene: Scene, met: Attendance, grouping: Grouping, owners: Owners, assignment: Assignment) -> Floats:
    """How many passages each claim's person made with neither this ID nor another of their own."""
    expected = scene.faces.expected
    present = totals(met.claim, met.chance * expected[scene.pairs.face[met.pair]], len(met.holder))
    by_holder = totals(scene.pair_holder, assignment.owned * (scene.pair_kind == SWIPE), len(owners.person))
    by_holder *= owners.confidence
    owning = owners.person != NOBODY
    by_person = totals(owners.person[owning], by_holder[owning], grouping.count)
    with_other_ids = by_person[met.person] - by_holder[met.holder] * (owners.person[met.holder] == met.person)
    unswiped: Floats = _sizes(grouping, expected & (grouping.person >= 0))[met.person] - present - with_other_ids
    return unswiped


def _sizes(grouping: Grouping, counted: Bools) -> Floats:
    return totals(grouping.person[counted], grouping.weight[counted], grouping.count)
