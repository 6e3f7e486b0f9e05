"""Learn who is who: dominant sets propose, and rounds of metric, calibration, assignment and ownership decide."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from central.inference.arrays import NOBODY, Bools, Floats, Ints, spread_out, take, totals
from central.inference.assignment import Assignment, Likeness, Population, assign, likeness
from central.inference.calibration import Calibration, fit_calibration
from central.inference.claims import weigh_claims
from central.inference.gallery import Gallery, Scores, nearest_people, score, search_templates
from central.inference.metric import Metric, fit_metrics, plain_metric
from central.inference.ownership import Ownership, decide
from central.inference.proposals import propose
from central.inference.regrouping import (
    Draft,
    duplicates,
    nearest_twins,
    obey_corrections,
    pair_strangers,
    without_doubles,
)
from central.inference.scene import Grouping, Owners, Scene

ROUNDS = 10
PROPOSING_ROUNDS = (2, 4)
# While learning, an ID's likeliest person is trusted at least this much, so that a weak start can grow.
TRIAL_CONFIDENCE = 0.8
MIN_WEIGHT = 0.3
# A face that its ID explains this surely is not also searched for among everyone.
EXPLAINED = 0.995
IMPOSTOR_SAMPLE = 20_000


@dataclass(frozen=True)
class Knowledge:
    """All that is needed to judge new faces."""

    metric: Metric
    calibration: Calibration
    population: Population
    gallery: Gallery


@dataclass(frozen=True)
class Learned:
    knowledge: Knowledge
    grouping: Grouping
    looks: Likeness
    assignment: Assignment
    ownership: Ownership
    twin: Ints


def learn(scene: Scene, retime: Callable[[Floats], Floats] | None = None) -> Learned:
    """The scene needs two usable faces. `retime` gives new odds for the pairs from how surely each is its holder's."""
    holders, faces = scene.sightings.holder_count, len(scene.faces)
    metric = plain_metric(scene.faces)
    draft = Draft(
        Grouping(np.full(faces, NOBODY), np.zeros(faces), 0), Owners(np.full(holders, NOBODY), np.zeros(holders))
    )
    _add_proposals(scene, draft, metric, np.ones(holders, bool), np.zeros(len(scene.pairs.face)))
    explained = np.ones(faces, bool)
    for number in range(1, ROUNDS + 1):
        grouping, owners = draft.finish(obey_corrections(scene, draft, metric))
        learned = _round(scene, grouping, owners, metric.mean, ~explained)
        if number == ROUNDS:
            break
        metric, owned = learned.knowledge.metric, learned.assignment.owned
        sure = owned * learned.ownership.owners.confidence[scene.pair_holder]
        explained = totals(scene.pairs.face, sure, faces) > EXPLAINED
        if retime:
            scene = replace(scene, pairs=replace(scene.pairs, odds=retime(sure)))
        draft = _next_draft(scene, learned, last=number == ROUNDS - 1)
        if number in PROPOSING_ROUNDS:
            _add_proposals(scene, draft, metric, learned.ownership.owners.confidence < 0.5, sure)
    return replace(learned, assignment=assign(scene, learned.looks, learned.ownership.owners))


def _round(scene: Scene, grouping: Grouping, owners: Owners, mean: Floats, searched: Bools) -> Learned:
    faces, everyone = scene.faces, np.arange(len(scene.faces))
    metric, fold_metrics = fit_metrics(faces, grouping, mean)
    gallery = Gallery.of(faces, grouping)
    twin, impostors = nearest_twins(gallery, metric), _impostors(scene, grouping)
    wanted = [
        (scene.pairs.face, owners.person[scene.pair_holder]),
        (everyone, grouping.person),
        (everyone, take(twin, grouping.person, NOBODY)),
        nearest_people(faces.vectors, np.flatnonzero(searched & faces.usable), search_templates(gallery, metric)),
        impostors,
    ]
    scores = score(faces, wanted, gallery, fold_metrics, grouping)
    calibration = _calibrate(scores, grouping, impostors)
    population = Population.of(int(faces.usable.sum()), gallery.sizes)
    looks = likeness(scores, calibration, population, searched)
    assignment = assign(scene, looks, Owners(owners.person, np.maximum(owners.confidence, TRIAL_CONFIDENCE)))
    claims = weigh_claims(scene, looks, population, grouping, owners, assignment)
    knowledge = Knowledge(metric, calibration, population, gallery)
    return Learned(knowledge, grouping, looks, assignment, decide(scene, claims, looks, grouping), twin)


def _next_draft(scene: Scene, learned: Learned, *, last: bool) -> Draft:
    known, assignment, owners = learned.knowledge, learned.assignment, learned.ownership.owners
    person = np.where(assignment.confidence > MIN_WEIGHT, assignment.person, NOBODY)
    person = without_doubles(scene, person, assignment.confidence)
    draft = Draft(Grouping(person, assignment.confidence, learned.grouping.count), owners)
    same = duplicates(scene, learned.looks, known.calibration, learned.grouping, owners, learned.twin)
    draft.join(same, learned.twin[same])
    if not last:
        pair_strangers(scene, draft, known.metric, known.calibration, known.population)
    return draft


def _add_proposals(scene: Scene, draft: Draft, metric: Metric, holders: Bools, sure: Floats) -> None:
    """Give the holders new people, from faces that no sure holder of the same kind of ID has."""
    witness = scene.pairs.face * 2 + scene.pair_kind
    free = np.maximum(1 - totals(witness, sure, 0)[witness] + sure, 0)
    claimed = np.zeros(len(scene.faces))
    for holder, faces, weight in propose(scene, metric, holders, free):
        won = weight > np.maximum(claimed[faces], MIN_WEIGHT)
        claimed[faces[won]] = weight[won]
        draft.owner[holder] = draft.start_person(faces[won], weight[won])


def _impostors(scene: Scene, grouping: Grouping) -> tuple[Ints, Ints]:
    """(face, person) known to differ because they shared a frame, and as many chosen at random."""
    together = scene.faces.together[spread_out(np.arange(len(scene.faces.together)), IMPOSTOR_SAMPLE // 2)]
    grouped = np.flatnonzero(grouping.person >= 0)
    others = np.random.default_rng(0).choice(grouped, (min(4 * len(grouped), IMPOSTOR_SAMPLE), 2))
    face, other = np.vstack([together, together[:, ::-1], others]).T
    differ = grouping.person[face] != grouping.person[other]
    return face[differ], grouping.person[other[differ]]


def _calibrate(scores: Scores, grouping: Grouping, impostors: tuple[Ints, Ints]) -> Calibration:
    impostor = scores.find(*impostors)
    face = spread_out(np.flatnonzero(grouping.person >= 0), IMPOSTOR_SAMPLE)
    own = scores.find(face, grouping.person[face])
    return fit_calibration(
        scores.cosine[impostor[impostor != NOBODY]], scores.cosine[own], scores.size[own], grouping.weight[face]
    )
