"""Change which faces are one person: start people from strangers, join duplicates and part mixtures."""

import numpy as np

from central.inference.arrays import NOBODY, Bools, Floats, Ints, best_of_each, members, take, totals, unit
from central.inference.assignment import Assignment, Likeness, Population
from central.inference.calibration import Calibration
from central.inference.draft import Draft
from central.inference.gallery import ROWS_AT_ONCE, Gallery, Scores
from central.inference.metric import Metric
from central.inference.scene import Grouping, Owners, Scene

# A stranger is compared with this many strangers before and after. Raising it joins visits further apart, at a
# cost in proportion.
STRANGERS_IN_REACH = 1024
# Two people are joined when one's faces fall short of the other's own by less than this many genuine spreads.
# Raising it joins a person's doors sooner, and look-alikes too.
MAX_SHORTFALL, MAX_SHORTFALL_OF_HOLDERS = 1.5, 0.7
# Two sets of faces are two people when they are less than this share of the way from strangers to one person.
# Raising it parts look-alikes sooner, and one person's changed looks too.
MIXED = 0.4
# Of two sets of which only one swipes the ID, this many genuine spreads between them are enough.
APART = 0.4


def nearest_twins(gallery: Gallery, metric: Metric) -> Ints:
    """(persons,) the most alike among the people with more faces, or NOBODY for the one with most."""
    order = np.argsort(-gallery.sizes, kind="stable")
    templates = unit(metric.project(gallery.templates[order]))
    twin = np.full(len(order), NOBODY)
    for first in range(1, len(order), ROWS_AT_ONCE):
        rows = np.arange(first, min(first + ROWS_AT_ONCE, len(order)))
        products = templates[rows] @ templates[: rows[-1]].T
        products[:, first:][rows[:, None] <= rows[:-1]] = -np.inf
        twin[order[rows]] = order[products.argmax(axis=1)]
    return twin


def duplicates(
    scene: Scene, looks: Likeness, calibration: Calibration, grouping: Grouping, owners: Owners, twin: Ints
) -> Ints:
    """The people whose faces fit their twin's template about as well as the twin's own faces do."""
    face = np.flatnonzero(take(twin, grouping.person, NOBODY) != NOBODY)
    person, weight = grouping.person[face], grouping.weight[face]
    edge = looks.scores.find(face, twin[person])
    sizes = np.maximum(totals(person, weight, grouping.count), 1e-9)
    gap = (calibration.genuine_mean(looks.scores.size[edge]) - looks.scores.cosine[edge]) / calibration.genuine_spread
    shortfall = totals(person, weight * gap, grouping.count) / sizes
    log_ratio = totals(person, weight * looks.log_ratio[edge], grouping.count) / sizes

    holds = np.zeros(grouping.count + 1, bool)
    holds[owners.person[owners.confidence > 0.9]] = True
    lead = log_ratio - np.log(max(grouping.count, 2))  # over the odds of meeting a look-alike among so many
    as_holder = (shortfall < MAX_SHORTFALL_OF_HOLDERS) & (lead > -1)
    as_stranger = lead > np.where(shortfall < MAX_SHORTFALL, -1, 1)
    alike = (twin != NOBODY) & np.where(holds[:-1] | holds[twin], as_holder, as_stranger)
    apart = np.vstack([scene.faces.together, scene.corrections.split])
    apart = apart[(grouping.weight[apart] > 0.9).all(axis=1)]
    for one, other in (grouping.person[apart].T, grouping.person[apart].T[::-1]):
        alike[one[twin[one] == other]] = False
    return np.flatnonzero(alike)


def changed_looks(scene: Scene, draft: Draft, partner: Ints, metric: Metric, calibration: Calibration) -> Ints:
    """The holders whose two faces, which take turns with the ID, are alike enough to be one person."""
    holders = np.flatnonzero(partner != NOBODY)
    faces = members(draft.person, draft.count) if len(holders) else []

    def middle(person: int) -> Floats:
        vectors = unit(metric.project(scene.faces.vectors[faces[person]]))
        mean: Floats = vectors.sum(axis=0) / max(len(vectors), 1)
        return mean

    return holders[
        [bool(middle(draft.owner[each]) @ middle(partner[each]) > _least_alike(calibration)) for each in holders]
    ]


def _least_alike(calibration: Calibration) -> float:
    """The mean cosine below which two sets of faces are two people."""
    return calibration.impostor_mean + MIXED * (calibration.agreement - calibration.impostor_mean)


def part_mixtures(
    scene: Scene, draft: Draft, scores: Scores, metric: Metric, calibration: Calibration, assignment: Assignment
) -> list[int]:
    """Split each person whose faces fall into two sets that are two people, and return them."""
    grouped = np.flatnonzero(draft.person >= 0)
    person, edge = draft.person[grouped], scores.find(grouped, draft.person[grouped])
    poor = scores.cosine[edge] < calibration.genuine_mean(scores.size[edge]) - calibration.genuine_spread
    owned = totals(scene.pairs.face, assignment.owned, len(scene.faces)) > 0.5
    absent = scene.faces.expected & ~owned
    many = np.maximum(2, 0.2 * np.bincount(person, minlength=draft.count))
    scattered, swiping = totals(person, poor, draft.count) >= many, totals(person, owned[grouped], draft.count) > 1
    divided = swiping & (totals(person, absent[grouped], draft.count) > many)
    suspects = np.where(take(scattered | divided, draft.person, False), draft.person, NOBODY)
    parted = []
    for who, faces in enumerate(members(suspects, draft.count)):
        if len(faces) > 3:
            vectors = unit(metric.project(scene.faces.vectors[faces]))
            leaving = faces[_other_person(vectors, owned[faces], absent[faces], calibration)]
            if len(leaving):
                draft.start_person(leaving, draft.weight[leaving])
                parted.append(who)
    return parted


def _other_person(vectors: Floats, owned: Bools, absent: Bools, calibration: Calibration) -> Bools:
    """The set of faces that is someone else: one that is unalike, or that looks a little apart and never swipes."""
    axis = _two_sides(vectors)
    axis ^= owned[axis].sum() > owned[~axis].sum()
    for side in (axis, absent):
        if min(side.sum(), (~side).sum()) > 1:
            across = vectors[side].mean(axis=0) @ vectors[~side].mean(axis=0)
            gap = (_agreement(vectors[side]) + _agreement(vectors[~side])) / 2 - across
            never_swipes = absent[side].sum() > max(3, 0.7 * side.sum()) and owned[~side].mean() > 0.5
            if across < _least_alike(calibration) or (never_swipes and gap > APART * calibration.genuine_spread):
                return side
    return np.zeros(len(vectors), bool)


def _agreement(vectors: Floats) -> float:
    """The mean cosine of all pairs of unit vectors."""
    return float(np.square(vectors.sum(axis=0)).sum() / len(vectors) - 1) / (len(vectors) - 1)


def _two_sides(vectors: Floats) -> Bools:
    """Which side of their first principal axis the vectors lie on."""
    centred = vectors - vectors.mean(axis=0)
    place = centred @ centred[np.einsum("ij,ij->i", centred, centred).argmax()]
    for _ in range(4):
        place = unit(centred @ (place @ centred))
    side: Bools = place > (place.min() + place.max()) / 2
    return side


def pair_strangers(
    scene: Scene, draft: Draft, metric: Metric, calibration: Calibration, population: Population
) -> None:
    """Start a person from each two ungrouped faces that are each other's nearest, and likelier one person than two."""
    strangers = np.flatnonzero(scene.faces.usable & (draft.person == NOBODY))
    nearest, cosine = np.zeros(len(strangers), int), np.zeros(len(strangers))
    for first in range(0, len(strangers), STRANGERS_IN_REACH):
        low = max(first - STRANGERS_IN_REACH, 0)
        vectors = unit(metric.project(scene.faces.vectors[strangers[low : first + 2 * STRANGERS_IN_REACH]]))
        rows = np.arange(first, min(first + STRANGERS_IN_REACH, len(strangers)))
        products = vectors[rows - low] @ vectors.T
        products[rows - first, rows - low] = -1
        nearest[rows], cosine[rows] = low + products.argmax(axis=1), products.max(axis=1)
    likely = calibration.log_ratio(cosine, np.ones(len(cosine))) > np.log(population.faces * population.newcomers) - 1
    index = np.arange(len(strangers))
    for one in index[likely & (nearest[nearest] == index) & (index < nearest)]:
        draft.start_person(strangers[[one, nearest[one]]], 1.0)


def without_doubles(scene: Scene, person: Ints, confidence: Floats) -> Ints:
    """Of two faces in one frame that took the same person, the less sure one gives it up."""
    doubles = scene.faces.together[person[scene.faces.together[:, 0]] == person[scene.faces.together[:, 1]]]
    person = person.copy()
    person[doubles.ravel()[best_of_each(np.arange(doubles.size) // 2, -confidence[doubles.ravel()])]] = NOBODY
    return person
