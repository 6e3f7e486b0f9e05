"""The model of docs/method.md: `fit` learns it from a scene by EM, and `predict` applies it to another."""

from dataclasses import replace

import numpy as np

from central.inference.appearance import Scores
from central.inference.arrays import NOBODY, Bools, Floats, distinct, highest, join
from central.inference.association import Likeness, Posterior, Rates, associate
from central.inference.grouping import Regrouper, obey_comparisons, without_doubles
from central.inference.metric import Views
from central.inference.parameters import Limit, Threshold
from central.inference.rounds import (
    MIN_WEIGHT,
    NO_FACES,
    TRIAL_TRUST,
    FitResult,
    FittedModel,
    Retime,
    Rounds,
    likeness,
    score_faces,
)
from central.inference.scene import CardUsers, Grouping, Scene

FAILED_TRIAL = 0.2  # the share of IDs with a likely person under which a trial has taught nothing


def fit(scene: Scene, retime: Retime | None = None) -> FitResult:
    """The scene needs a usable face. `retime` refits the timing to the chance that each face made each read."""
    rounds = Rounds(scene, retime)
    result = _obey_corrections(rounds, _group_by_looks(rounds, _try_proposals(rounds)))
    users, _ = result.ownership.settled(scene.reads.consented)
    return replace(result, posterior=associate(rounds.scene, result.looks, users, result.model.rates, judging=True))


def predict(
    model: FittedModel, scene: Scene, views: Views, users: CardUsers, staff: Bools, grouping: Grouping
) -> Posterior:
    """`grouping` gives the faces that are already part of a template."""
    pair, user = join(scene.pair_holder, users.holder)
    wanted = scene.pairs.face[pair], users.person[user]
    scores, last = score_faces(scene, views, model.gallery, grouping, wanted, scene.faces.usable)
    return associate(
        scene, likeness(model, scores, last, np.ones(len(scene.faces))), users, model.rates, staff, judging=True
    )


def count_only(scene: Scene) -> Posterior:
    """Where nobody is known, people can still be counted against swipes."""
    nothing = np.zeros(0)
    scores = Scores(NO_FACES, NO_FACES, nothing, nothing, nothing)
    looks = Likeness(scores, nothing, nothing, np.ones(len(scene.faces)), nothing)
    return associate(scene, looks, CardUsers(NO_FACES, NO_FACES, nothing), Rates(scene.borrowed))


def _try_proposals(rounds: Rounds) -> Grouping:
    """Try a dominant set for each ID that has no likely person. A set on trial keeps only faces that made its reads."""
    scene, holder = rounds.scene, rounds.scene.pair_holder
    unsure: Bools = np.ones(scene.holders, bool)
    weight: Floats = np.zeros(len(holder))
    linked = 0.0
    for number in range(Limit.trial_rounds):
        weight = np.where(unsure[holder], rounds.propose(unsure), weight)
        rounds.searched &= scene.by_face(unsure[holder]) > 0
        confidence, weight, regrouper = _try(rounds, weight, refit_views=rounds.is_small or not number)
        unsure, before = confidence < 0.5, linked
        linked = (confidence[rounds.repeated] >= Threshold.linked).sum() / max(rounds.repeated.sum(), 1)
        stalled = linked > 0.5 and linked - before < Limit.settled
        if number and (stalled or linked > 1 - 2 * Limit.settled):
            break
    # The sets that found no owner may mix people, so they are dissolved. If most did, so is what they taught.
    weight = weight * ~unsure[holder] * (rounds.linkable >= FAILED_TRIAL)
    if rounds.linkable < FAILED_TRIAL:
        _, _, regrouper = _try(rounds, weight, refit_views=True)
    return regrouper.pair_lone_faces(rounds.by_holder(weight), scene.faces.usable)


def _try(rounds: Rounds, weight: Floats, *, refit_views: bool) -> tuple[Floats, Floats, Regrouper]:
    """Play one trial round, and keep only each holder's confidence, each pair's new weight and the merging rule."""
    result = rounds.play(rounds.by_holder(weight), trust=TRIAL_TRUST, refit_views=refit_views)
    return result.ownership.confidence, result.posterior.owned, rounds.regrouper(result)


def _group_by_looks(rounds: Rounds, grouping: Grouping) -> FitResult:
    """Let every face find its person, with or without an ID."""
    result = rounds.play(grouping)
    for _ in range(Limit.open_rounds - 1):
        regrouper, before = rounds.regrouper(result), result.posterior
        weight = before.confidence * (before.confidence > MIN_WEIGHT)
        person = without_doubles(regrouper.together, np.where(weight > 0, before.person, NOBODY), weight)
        grouping = regrouper.split(Grouping(person, weight), result.looks.scores).tidied(NO_FACES)
        del result  # to make room
        grouping = regrouper.merge(regrouper.pair_lone_faces(grouping, rounds.scene.faces.usable))
        result = rounds.play(grouping, refit_views=rounds.is_small)
        if _changes(before, result.posterior) <= Limit.settled * len(weight) - 1:
            break
    return result


def _obey_corrections(rounds: Rounds, result: FitResult) -> FitResult:
    """Merges and splits come last, so that they shape nothing else and undoing one restores what was there."""
    usable = rounds.scene.faces.usable
    compared = [said for said in rounds.scene.corrections.compared if usable[said[0]] and usable[said[1]]]
    if not compared:
        return result
    grouping = obey_comparisons(result.grouping, rounds.views, compared)
    said = [face for one, other, _ in compared for face in (one, other)]
    rounds.fixed = np.flatnonzero(np.isin(grouping.person, grouping.person[said]))
    grouping.weight[said] = 1
    return rounds.play(grouping, refit_views=False)


def _changes(before: Posterior, after: Posterior) -> int:
    """How many faces have gained, lost or changed their company between two rounds."""
    labels = (np.where(each.confidence > Threshold.sure, each.person + 1, 0) for each in (before, after))
    *sides, place = distinct(*labels)
    counts = np.bincount(place).astype(float)
    return max(len(place) - int(highest(side, counts, side.max() + 1).sum()) for side in sides)
