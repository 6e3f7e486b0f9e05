"""Learn who is who: dominant sets propose, and rounds of metric, calibration, assignment and ownership decide."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from central.inference.arrays import NOBODY, Bools, Floats, highest, totals
from central.inference.assignment import Assignment, assign
from central.inference.calibration import guess_calibration
from central.inference.corrections import move_confirmed
from central.inference.draft import Draft
from central.inference.metric import Metric
from central.inference.proposals import propose
from central.inference.regrouping import (
    changed_looks,
    duplicates,
    pair_strangers,
    part_mixtures,
    without_doubles,
)
from central.inference.rounds import Learned, Rounds
from central.inference.scene import LINKED, Grouping, Scene

MAX_TRIAL_ROUNDS, MAX_OPEN_ROUNDS = 4, 6
# A stage ends early once a round changes less than this share. Raising it saves rounds on a large site.
SETTLED = 0.01
PROMISING = 0.5
# If fewer IDs than this have a likely person after the trial, its metric and calibration are not to be trusted either.
FAILED_TRIAL = 0.3
# On trial, an ID's likeliest person is trusted at least this much, so that a weak start can grow.
TRIAL_CONFIDENCE = 0.8
MIN_WEIGHT = 0.3


def learn(scene: Scene, retime: Callable[[Floats], Floats] | None = None) -> Learned:
    """The scene needs a usable face. `retime` gives new odds for the pairs from how surely each is its holder's."""
    rounds = Rounds(scene, retime)
    learned = _group_by_looks(rounds, _try_proposals(rounds))
    if len(scene.corrections.confirmed):
        draft = _draft(rounds.scene, learned, learned.assignment.confidence)
        learned = rounds.play(draft, also_pinned=move_confirmed(scene, draft))
    return replace(learned, assignment=assign(rounds.scene, learned.looks, learned.ownership.owners.linked()))


def _try_proposals(rounds: Rounds) -> Draft:
    """Try out a dominant set for each ID, twice if need be. Dissolve those that find no owner: they may mix people."""
    holders = rounds.scene.sightings.holder_count
    draft, unsure = Draft.empty(len(rounds.scene.faces), holders), np.ones(holders, bool)
    for number in range(MAX_TRIAL_ROUNDS):
        if number % 2 == 0:
            _add_proposals(rounds.scene, draft, rounds.metric, unsure, rounds.sure)
        learned = rounds.play(draft, TRIAL_CONFIDENCE)
        confidence = learned.ownership.owners.confidence
        draft, unsure = _trial_draft(rounds.scene, learned), confidence < PROMISING
        if number and (confidence[rounds.repeated] < LINKED).sum() <= SETTLED * holders / 2:
            break
    calibration = learned.knowledge.calibration
    if rounds.linkable < FAILED_TRIAL:
        rounds.metric, unsure = rounds.plain, np.ones(holders, bool)
        calibration = guess_calibration(rounds.scene.faces, rounds.metric)
    draft.person[~np.isin(draft.person, draft.owner[~unsure])] = NOBODY
    pair_strangers(rounds.scene, draft, rounds.metric, calibration, learned.knowledge.population)
    return draft


def _group_by_looks(rounds: Rounds, draft: Draft) -> Learned:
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
        strength = weight * weight.sum()  # a face in two sets goes to the one that recurs more
        won = (weight > MIN_WEIGHT) & (strength > claimed[faces])
        claimed[faces[won]] = strength[won]
        draft.owner[holder] = draft.start_person(faces[won], weight[won])
