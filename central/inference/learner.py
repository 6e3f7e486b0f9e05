"""Learn who is who: dominant sets propose, and rounds of metric, calibration, assignment and ownership decide."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from central.inference.arrays import NOBODY, Bools, Floats, Ints, highest, spread_out, take, totals
from central.inference.assignment import Assignment, Likeness, Population, assign, likeness
from central.inference.calibration import Calibration, fit_calibration, guess_calibration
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
    part_mixtures,
    without_doubles,
)
from central.inference.scene import Grouping, Owners, Scene

# The first rounds try out the dominant sets, and propose again for IDs that stay unsure. Sets that still have no
# owner are then dissolved, since they may mix people, and the other rounds group those faces by their looks.
PROPOSING_ROUND, TRIAL_ROUNDS, ROUNDS = 2, 4, 10
PROMISING = 0.5
# If fewer IDs than this have a likely person after the trial, its metric and calibration are not to be trusted either.
FAILED_TRIAL = 0.3
LINKABLE_RANGE = (0.05, 0.87)
# On trial, an ID's likeliest person is trusted at least this much, so that a weak start can grow.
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
    explained, linkable = np.ones(faces, bool), 0.5
    for number in range(1, ROUNDS + 1):
        grouping, owners = draft.finish(obey_corrections(scene, draft, metric))
        trusted = owners.trusted(TRIAL_CONFIDENCE) if number <= TRIAL_ROUNDS else owners
        learned = _round(scene, grouping, trusted, metric.mean, ~explained, linkable)
        linkable = _linkable(scene, learned.ownership.owners)
        if number == ROUNDS:
            break
        metric, owned = learned.knowledge.metric, learned.assignment.owned
        sure = owned * learned.ownership.owners.confidence[scene.pair_holder]
        explained = totals(scene.pairs.face, sure, faces) > EXPLAINED
        if retime:
            scene = replace(scene, pairs=replace(scene.pairs, odds=retime(sure)))
        draft = _trial_draft(scene, learned) if number <= TRIAL_ROUNDS else _open_draft(scene, learned)
        unsure = learned.ownership.owners.confidence < PROMISING
        if number == PROPOSING_ROUND:
            _add_proposals(scene, draft, metric, unsure, sure)
        calibration = learned.knowledge.calibration
        if number == TRIAL_ROUNDS:
            if linkable < FAILED_TRIAL:
                metric, unsure = plain_metric(scene.faces), np.ones(holders, bool)
                calibration = guess_calibration(scene.faces, metric)
            draft.person[~np.isin(draft.person, draft.owner[~unsure])] = NOBODY
        if TRIAL_ROUNDS <= number < ROUNDS - 1:
            pair_strangers(scene, draft, metric, calibration, learned.knowledge.population)
    return replace(learned, assignment=assign(scene, learned.looks, learned.ownership.owners.linked()))


def _round(scene: Scene, grouping: Grouping, owners: Owners, mean: Floats, searched: Bools, linkable: float) -> Learned:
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
    calibration = _calibrate(scores, grouping, impostors) if grouping.count > 1 else guess_calibration(faces, metric)
    population = Population.of(int(faces.usable.sum()), gallery.sizes)
    looks = likeness(scores, calibration, population, searched)
    assignment = assign(scene, looks, owners)
    claims = weigh_claims(scene, looks, population, grouping, owners, assignment, linkable)
    knowledge = Knowledge(metric, calibration, population, gallery)
    return Learned(knowledge, grouping, looks, assignment, decide(scene, claims, looks, grouping), twin)


def _linkable(scene: Scene, owners: Owners) -> float:
    """The share of repeated IDs that have a likely person. Where few have, a chance recurrence must not pass for one."""
    sightings = scene.sightings
    repeated = totals(sightings.holder, sightings.learnable, sightings.holder_count) > 2
    return float(np.clip(((owners.confidence[repeated] > 0.8).sum() + 1) / (repeated.sum() + 2), *LINKABLE_RANGE))


def _trial_draft(scene: Scene, learned: Learned) -> Draft:
    """A set on trial holds only faces that its ID was there for. Left to grow by looks, a mixed one would spread."""
    owned = highest(scene.pairs.face, learned.assignment.owned, len(scene.faces))
    return _draft(scene, learned, np.minimum(owned, learned.assignment.confidence))


def _open_draft(scene: Scene, learned: Learned) -> Draft:
    known, owners = learned.knowledge, learned.ownership.owners
    draft = _draft(scene, learned, learned.assignment.confidence)
    parted = part_mixtures(scene, draft, learned.looks.scores, known.metric, known.calibration, learned.assignment)
    same = duplicates(scene, learned.looks, known.calibration, learned.grouping, owners, learned.twin)
    same = same[~np.isin(same, parted) & ~np.isin(learned.twin[same], parted)]
    draft.join(same, learned.twin[same])
    return draft


def _draft(scene: Scene, learned: Learned, weight: Floats) -> Draft:
    person = without_doubles(scene, np.where(weight > MIN_WEIGHT, learned.assignment.person, NOBODY), weight)
    return Draft(Grouping(person, weight, learned.grouping.count), learned.ownership.owners)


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
