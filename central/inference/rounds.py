"""One round of learning: fit the metric and the calibration to a grouping, then assign faces and choose owners."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from central.inference.arrays import NOBODY, Bools, Floats, Ints, spread_out, take, totals
from central.inference.assignment import Assignment, Likeness, Population, assign, likeness
from central.inference.calibration import Calibration, fit_calibration, guess_calibration
from central.inference.claims import weigh_claims
from central.inference.corrections import obey_corrections
from central.inference.draft import Draft
from central.inference.gallery import Gallery, Scores, nearest_people, score, search_templates
from central.inference.metric import Metric, fit_metrics, plain_metric
from central.inference.ownership import Ownership, decide
from central.inference.regrouping import nearest_twins
from central.inference.scene import Grouping, Owners, Scene

LINKABLE_RANGE = (0.05, 0.87)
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


class Rounds:
    """Holds what one round leaves to the next, besides its grouping."""

    def __init__(self, scene: Scene, retime: Callable[[Floats], Floats] | None) -> None:
        self.scene, self._retime = scene, retime
        self.metric = self.plain = plain_metric(scene.faces)
        self.repeated: Bools = (
            totals(scene.sightings.holder, scene.sightings.learnable, scene.sightings.holder_count) > 2
        )
        # The share of repeated IDs that have a likely person. Where few have, chance must not pass for one.
        self.linkable = 0.5
        self.sure: Floats = np.zeros(len(scene.pairs.face))  # that each pair's face is its holder's
        self._searched = np.zeros(len(scene.faces), bool)

    def play(self, draft: Draft, trust: float = 0, also_pinned: Ints | None = None) -> Learned:
        scene = self.scene
        pinned = obey_corrections(scene, draft, self.metric)
        pinned = pinned if also_pinned is None else np.union1d(pinned, also_pinned)
        grouping, owners = draft.finish(np.append(pinned, scene.corrections.confirmed[:, 0]))
        learned = self._learn(grouping, owners.trusted(trust), pinned)
        self._carry_over(learned)
        return learned

    def _learn(self, grouping: Grouping, owners: Owners, pinned: Ints) -> Learned:
        scene, mean, searched, linkable = self.scene, self.plain.mean, self._searched, self.linkable
        faces, everyone = scene.faces, np.arange(len(scene.faces))
        gallery = Gallery.of(faces, grouping)
        # The mean of people, not of faces: a guard in half of all frames would otherwise be the average face.
        metric, fold_metrics = fit_metrics(faces, grouping, np.vstack([gallery.templates, mean]).mean(axis=0))
        twin, impostors = nearest_twins(gallery, metric), _impostors(scene, grouping)
        wanted = [
            (scene.pairs.face, owners.person[scene.pair_holder]),
            (everyone, grouping.person),
            (everyone, take(twin, grouping.person, NOBODY)),
            nearest_people(faces.vectors, np.flatnonzero(searched & faces.usable), search_templates(gallery, metric)),
            impostors,
        ]
        scores = score(faces, wanted, gallery, fold_metrics, grouping)
        calibration = (
            _calibrate(scores, grouping, impostors) if grouping.count > 1 else guess_calibration(faces, metric)
        )
        population = Population.of(scene, gallery.sizes)
        looks = likeness(scores, calibration, population, searched, scores.find(pinned, grouping.person[pinned]))
        assignment = assign(scene, looks, owners)
        claims = weigh_claims(scene, looks, population, grouping, owners, assignment, linkable)
        knowledge = Knowledge(metric, calibration, population, gallery)
        return Learned(knowledge, grouping, looks, assignment, decide(scene, claims, looks, grouping), twin)

    def _carry_over(self, learned: Learned) -> None:
        scene, confidence = self.scene, learned.ownership.owners.confidence
        self.metric = learned.knowledge.metric
        likely = confidence[self.repeated] > 0.8
        self.linkable = float(np.clip((likely.sum() + 1) / (len(likely) + 2), *LINKABLE_RANGE))
        self.sure = learned.assignment.owned * confidence[scene.pair_holder]
        self._searched = totals(scene.pairs.face, self.sure, len(scene.faces)) <= EXPLAINED
        if self._retime:
            self.scene = replace(scene, pairs=replace(scene.pairs, odds=self._retime(self.sure)))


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
