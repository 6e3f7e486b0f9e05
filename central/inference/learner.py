"""Learn who is who: dominant sets propose, and rounds of metric, calibration, assignment and ownership decide."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from central.inference.arrays import NOBODY, Bools, Floats, Ints, highest, spread_out, take, totals
from central.inference.assignment import Assignment, Likeness, Population, assign, likeness
from central.inference.calibration import Calibration, fit_calibration, guess_calibration
from central.inference.claims import weigh_claims
from central.inference.corrections import move_confirmed, obey_corrections
from central.inference.draft import Draft
from central.inference.gallery import Gallery, Scores, nearest_people, score, search_templates
from central.inference.metric import Metric, fit_metrics, plain_metric
from central.inference.ownership import Ownership, decide
from central.inference.proposals import propose
from central.inference.regrouping import (
    changed_looks,
    duplicates,
    nearest_twins,
    pair_strangers,
    part_mixtures,
    without_doubles,
)
from central.inference.scene import LINKED, Grouping, Owners, Scene

MAX_TRIAL_ROUNDS, MAX_OPEN_ROUNDS = 4, 6
# A stage ends early once a round changes less than this share. Raising it saves rounds on a large site.
SETTLED = 0.01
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
    """The scene needs a usable face. `retime` gives new odds for the pairs from how surely each is its holder's."""
    rounds = _Rounds(scene, retime)
    learned = _group_by_looks(rounds, _try_proposals(rounds))
    if len(scene.corrections.confirmed):
        draft = _draft(rounds.scene, learned, learned.assignment.confidence)
        learned = rounds.play(draft, also_pinned=move_confirmed(scene, draft))
    return replace(learned, assignment=assign(rounds.scene, learned.looks, learned.ownership.owners.linked()))


class _Rounds:
    """What one round leaves to the next, besides its grouping."""

    def __init__(self, scene: Scene, retime: Callable[[Floats], Floats] | None) -> None:
        self.scene, self._retime = scene, retime
        self.metric = self.plain = plain_metric(scene.faces)
        self.linkable = 0.5
        self.sure: Floats = np.zeros(len(scene.pairs.face))  # that each pair's face is its holder's
        self._searched = np.zeros(len(scene.faces), bool)

    def play(self, draft: Draft, trust: float = 0, also_pinned: Ints | None = None) -> Learned:
        scene = self.scene
        pinned = obey_corrections(scene, draft, self.metric)
        pinned = pinned if also_pinned is None else np.union1d(pinned, also_pinned)
        grouping, owners = draft.finish(np.append(pinned, scene.corrections.confirmed[:, 0]))
        learned = _round(scene, grouping, owners.trusted(trust), self.plain.mean, self._searched, pinned, self.linkable)
        owners = learned.ownership.owners
        self.metric, self.linkable = learned.knowledge.metric, _linkable(scene, owners)
        self.sure = learned.assignment.owned * owners.confidence[scene.pair_holder]
        self._searched = totals(scene.pairs.face, self.sure, len(scene.faces)) <= EXPLAINED
        if self._retime:
            self.scene = replace(scene, pairs=replace(scene.pairs, odds=self._retime(self.sure)))
        return learned


def _try_proposals(rounds: _Rounds) -> Draft:
    """Try out a dominant set for each ID, twice if need be. Dissolve those that find no owner: they may mix people."""
    holders = rounds.scene.sightings.holder_count
    draft, unsure = Draft.empty(len(rounds.scene.faces), holders), np.ones(holders, bool)
    for number in range(MAX_TRIAL_ROUNDS):
        if number % 2 == 0:
            _add_proposals(rounds.scene, draft, rounds.metric, unsure, rounds.sure)
        learned = rounds.play(draft, TRIAL_CONFIDENCE)
        draft, unsure = _trial_draft(rounds.scene, learned), learned.ownership.owners.confidence < PROMISING
        if (
            number
            and (learned.ownership.owners.confidence[_repeated(rounds.scene)] < LINKED).sum() <= SETTLED * holders / 2
        ):
            break
    calibration = learned.knowledge.calibration
    if rounds.linkable < FAILED_TRIAL:
        rounds.metric, unsure = rounds.plain, np.ones(holders, bool)
        calibration = guess_calibration(rounds.scene.faces, rounds.metric)
    draft.person[~np.isin(draft.person, draft.owner[~unsure])] = NOBODY
    pair_strangers(rounds.scene, draft, rounds.metric, calibration, learned.knowledge.population)
    return draft


def _group_by_looks(rounds: _Rounds, draft: Draft) -> Learned:
    """Let every face find its person, with or without an ID."""
    learned = rounds.play(draft)
    for _ in range(MAX_OPEN_ROUNDS - 1):
        draft, known = _open_draft(rounds.scene, learned), learned.knowledge
        pair_strangers(rounds.scene, draft, known.metric, known.calibration, known.population)
        before, learned = learned.assignment, rounds.play(draft)
        if _disagreement(before, learned.assignment) <= SETTLED * len(before.person) - 1:
            break
    return learned


def _disagreement(before: Assignment, after: Assignment) -> int:
    """How many faces have gained, lost or changed their company between two rounds."""
    one, other = (np.where(each.confidence > 0.9, each.person, NOBODY) + 1 for each in (before, after))
    couples, counts = np.unique(one * (other.max() + 1) + other, return_counts=True)
    return max(
        len(one) - int(highest(side, counts.astype(float), side.max() + 1).sum())
        for side in np.divmod(couples, other.max() + 1)
    )


def _round(
    scene: Scene, grouping: Grouping, owners: Owners, mean: Floats, searched: Bools, pinned: Ints, linkable: float
) -> Learned:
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
    calibration = _calibrate(scores, grouping, impostors) if grouping.count > 1 else guess_calibration(faces, metric)
    population = Population.of(int(faces.usable.sum()), gallery.sizes)
    looks = likeness(scores, calibration, population, searched, scores.find(pinned, grouping.person[pinned]))
    assignment = assign(scene, looks, owners)
    claims = weigh_claims(scene, looks, population, grouping, owners, assignment, linkable)
    knowledge = Knowledge(metric, calibration, population, gallery)
    return Learned(knowledge, grouping, looks, assignment, decide(scene, claims, looks, grouping), twin)


def _repeated(scene: Scene) -> Bools:
    return totals(scene.sightings.holder, scene.sightings.learnable, scene.sightings.holder_count) > 2


def _linkable(scene: Scene, owners: Owners) -> float:
    """The share of repeated IDs that have a likely person. Where few have, chance must not pass for one."""
    repeated = _repeated(scene)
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
    partner = learned.ownership.partner
    changed = changed_looks(scene, draft, partner, known.metric, known.calibration)
    draft.join(np.append(same, partner[changed]), np.append(learned.twin[same], draft.owner[changed]))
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
