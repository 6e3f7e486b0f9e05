"""The joint assignment: who each face is, given its looks, the IDs seen near it and the other faces there."""

from dataclasses import dataclass

import numpy as np

from central.inference.arrays import NOBODY, Bools, Floats, Ints, best_of_each, highest, take, totals
from central.inference.calibration import MIN_SIZE, Calibration
from central.inference.gallery import NEAREST, Scores
from central.inference.matching import edge_chances
from central.inference.scene import SWIPE, WIFI, Owners, Scene

CERTAIN_LOG_RATIO = 60.0


@dataclass(frozen=True)
class Population:
    """What share of the traffic a template's size stands for."""

    faces: float
    newcomers: float  # the share of faces that belong to no template

    @staticmethod
    def of(scene: Scene, sizes: Floats) -> "Population":
        total = int(scene.faces.usable.sum()) + scene.unseen_faces
        return Population(total, float(1 - sizes.sum() / total))


@dataclass(frozen=True)
class Likeness:
    """For each score, from appearance alone."""

    scores: Scores
    log_ratio: Floats
    chance: Floats  # that the face is this person
    lift: Floats  # that chance over the person's share of the traffic


@dataclass(frozen=True)
class Assignment:
    chance: Floats  # (scores,) that the face is this person, all things considered
    made: Floats  # (pairs,) that the face made the sighting
    owned: Floats  # (pairs,) that it did, as its holder's person
    borrowed: Floats  # (pairs,) that it did, though the holder is another person
    person: Ints  # (faces,) the likeliest, or NOBODY
    confidence: Floats  # (faces,)


@dataclass(frozen=True)
class Judged:
    """One model's assignment, and what it rests on."""

    scene: Scene
    scores: Scores
    assignment: Assignment
    owners: Owners


def likeness(
    scores: Scores, calibration: Calibration, population: Population, searched: Bools, certain: Ints | None = None
) -> Likeness:
    """`searched` (faces,) marks those whose nearest people are among the scores; `certain`, corrected scores."""
    log_ratio, size = calibration.log_ratio(scores.cosine, scores.size), scores.size.copy()
    if certain is not None:
        log_ratio[certain], size[certain] = CERTAIN_LOG_RATIO, np.maximum(size[certain], 1)
    ratio, share = np.exp(log_ratio), size / population.faces
    unscored = np.maximum(1 - population.newcomers - totals(scores.face, share, len(searched)), 0)
    # Nobody whom a search passed over is nearer than the last one that it found.
    unscored_ratio = np.where(searched, np.minimum(_last_nearest(scores.face, ratio, len(searched)), 1), 1)
    anyone = totals(scores.face, share * ratio, len(searched)) + population.newcomers + unscored * unscored_ratio
    lift = ratio / anyone[scores.face]
    return Likeness(scores, log_ratio, share * lift, np.where(size < MIN_SIZE, 1, lift))


def assign(scene: Scene, looks: Likeness, owners: Owners) -> Assignment:
    """A face takes at most one sighting of each kind, and a sighting at most one face on each camera."""
    pairs, scores, holder, kind = scene.pairs, looks.scores, scene.pair_holder, scene.pair_kind
    owner = np.where(scene.sightings.learnable[pairs.sighting], owners.person[holder], NOBODY)
    edge = scores.find(pairs.face, owner)
    known = np.where(edge == NOBODY, 0, owners.confidence[holder])
    as_owner = known * (1 - scene.borrowed) * take(looks.lift, edge, 1) * ~rejected(scene, pairs.face, holder)
    as_anyone = as_owner + known * scene.borrowed + 1 - known
    made = edge_chances(pairs.slot, pairs.face * 2 + kind, pairs.odds * as_anyone)
    part = made / np.maximum(as_anyone, 1e-300)
    owned = part * as_owner

    # Each kind of sighting is one more independent witness to who the face is.
    chance, newcomer = looks.chance.copy(), 1 - totals(scores.face, looks.chance, len(scene.faces))
    prior = np.maximum(looks.chance, 1e-12)
    for witness in (kind == SWIPE, kind == WIFI):
        claimed = np.flatnonzero(witness & (edge != NOBODY))
        free = np.maximum(1 - totals(pairs.face[claimed], owned[claimed], len(scene.faces)), 1e-9)
        chance = np.maximum(chance, 1e-12) * (
            free[scores.face] + totals(edge[claimed], owned[claimed], len(prior)) / prior
        )
        newcomer = newcomer * free
    chance /= (totals(scores.face, chance, len(scene.faces)) + np.maximum(newcomer, 0))[scores.face]

    best = best_of_each(scores.face, chance)
    person, confidence = np.full(len(scene.faces), NOBODY), np.zeros(len(scene.faces))
    person[scores.face[best]], confidence[scores.face[best]] = scores.person[best], chance[best]
    return Assignment(chance, made, owned, part * known * scene.borrowed, person, confidence)


def by_timing(scene: Scene) -> Judged:
    """The assignment where nobody is known: it can still count faces against swipes."""
    nothing, holders = np.zeros(0), scene.sightings.holder_count
    scores = Scores(np.zeros(0, int), np.zeros(0, int), nothing, nothing)
    owners = Owners(np.full(holders, NOBODY), np.zeros(holders))
    return Judged(scene, scores, assign(scene, Likeness(scores, nothing, nothing, nothing), owners), owners)


def rejected(scene: Scene, face: Ints, holder: Ints) -> Bools:
    """Whether an operator has said that each face is not that holder's."""
    count, said = scene.sightings.holder_count, scene.corrections.rejected
    return np.isin(face * count + holder, said[:, 0] * count + said[:, 1]) & (holder >= 0)


def _last_nearest(face: Ints, ratio: Floats, count: int) -> Floats:
    """Each face's NEAREST-th highest ratio, or 0."""
    ratio = ratio.copy()
    for _ in range(NEAREST - 1):
        ratio[best_of_each(face, ratio)] = 0
    return highest(face, ratio, count)
