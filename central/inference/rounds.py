"""One round of EM: fit everything else to a grouping of the faces, then associate faces with reads."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from central.inference.appearance import (
    Calibration,
    Gallery,
    Scores,
    fit_calibration,
    impostor_cosines,
    nearest_people,
    score,
)
from central.inference.arrays import NOBODY, Bools, Floats, Ints, batches, best_of_each, distinct, spread_out, totals
from central.inference.association import CERTAIN, Likeness, Posterior, Rates, associate, estimate_rates
from central.inference.claims import Habits, weigh_claims
from central.inference.dominant import propose
from central.inference.evidence import KINDS, SWIPE
from central.inference.grouping import Regrouper, stays, without_doubles
from central.inference.metric import COHORT, ViewModel, Views, fit_views, plain_metric
from central.inference.ownership import Ownership, decide_ownership
from central.inference.parameters import Limit
from central.inference.scene import Grouping, Pairs, Scene

Retime = Callable[[Floats], Pairs]

MIN_WEIGHT = 0.3  # for a face to be part of a person
TRIAL_TRUST = 0.8  # on trial, an ID's likeliest person is trusted this much, so that a weak start can grow
# What a face that seems wrong still teaches of poor views. Raising it lets a thief of many cards pass for one.
DOUBTED = 0.3
EXPLAINED = 0.995  # a face that its ID explains this surely is not also searched for among everyone
NO_FACES = np.zeros(0, int)


@dataclass(frozen=True)
class FittedModel:
    """All that is needed to judge new faces."""

    view_model: ViewModel
    calibration: Calibration
    gallery: Gallery
    passages: Floats  # (people,) how many each has made
    traffic: float  # and everyone together, with the strangers who are taken to have passed already
    rates: Rates


@dataclass(frozen=True)
class FitResult:
    model: FittedModel
    views: Views
    grouping: Grouping
    looks: Likeness
    ownership: Ownership
    posterior: Posterior
    traffic: Floats  # (faces,) the chance that each is a passage


class Rounds:
    """Holds what one round leaves to the next, besides the grouping."""

    def __init__(self, scene: Scene, retime: Retime | None = None) -> None:
        self.scene, self._retime = scene, retime
        self._plain = self._metric = plain_metric(scene.faces)
        self.views = Views(scene.faces.covered, scene.faces.vectors.shape[1])
        self._view_model: ViewModel | None = None
        self._rates = Rates(scene.borrowed)
        self.repeated = np.bincount(scene.reads.holder, minlength=scene.holders) > 2
        self.repeated[-1] = False
        self.linkable = 0.5  # the share of repeated IDs with a likely person; where few have, chance must not pass
        self._made: Floats = np.zeros(len(scene.pairs.face))
        self._owned: Floats = self._made
        self.searched = np.zeros(len(scene.faces), bool)
        self._personal = np.zeros(scene.holders, bool)
        self.fixed = NO_FACES
        # With faces to spare, the metric and the reliabilities need fitting only once in each stage.
        self.is_small = scene.faces.usable.sum() < Limit.fitted_faces

    def by_holder(self, weight: Floats) -> Grouping:
        """A person for each holder, from weights (pairs,). A face in two sets goes to the one that recurs more."""
        scene, weight = self.scene, weight * self.scene.teaches
        strength = weight * totals(scene.pair_holder, weight, 0)[scene.pair_holder]
        best = np.flatnonzero(weight > MIN_WEIGHT)
        best = best[best_of_each(scene.pairs.face[best], strength[best])]
        person, weights = np.full(len(scene.faces), NOBODY), np.zeros(len(scene.faces))
        person[scene.pairs.face[best]], weights[scene.pairs.face[best]] = scene.pair_holder[best], weight[best]
        self._made, self._owned = np.maximum(self._made, weight), weight
        return Grouping(without_doubles(scene.faces.together, person, weights), weights)

    def play(self, grouping: Grouping, trust: float = 0, refit_views: bool = True) -> FitResult:
        """One round: fit the templates, the calibration and the owners to a grouping, then associate."""
        scene, views, grouping = self.scene, self.views, self._with_confirmed(grouping)
        if refit_views or not self._view_model:
            self._view_model = fit_views(scene.faces, self._by_card(grouping), self._plain.mean, views)
            self._metric = self._view_model.metric
        gallery, traffic = Gallery.of(views, grouping), self._traffic(grouping)
        wanted = scene.pairs.face, self._main_users(grouping)[scene.pair_holder]
        scores, last = score_faces(scene, views, gallery, grouping, wanted, self.searched)
        everyone = float(traffic @ scene.faces.usable) + scene.unseen_faces
        calibration = self._calibrate(scores, grouping, gallery, wanted)
        model = FittedModel(self._view_model, calibration, gallery, grouping.by_person(traffic), everyone, self._rates)
        looks = likeness(model, scores, last, traffic)
        fixed = scores.find(self.fixed, grouping.person[self.fixed])
        looks.ratio[fixed] = CERTAIN

        claims = weigh_claims(scene, looks, grouping, Habits(self._made, self._owned, traffic), self.linkable)
        ownership = decide_ownership(scene, claims, grouping)
        posterior = associate(scene, looks, ownership.trusted(trust), self._rates)
        if not trust:
            self._rates = estimate_rates(scene, posterior)
        self._carry_over(ownership, posterior)
        return FitResult(replace(model, rates=self._rates), views, grouping, looks, ownership, posterior, traffic)

    def _carry_over(self, ownership: Ownership, posterior: Posterior) -> None:
        scene, likely = self.scene, ownership.confidence[self.repeated] > TRIAL_TRUST
        self.linkable = float(np.clip((likely.sum() + 1) / (len(likely) + 2), 0.05, 0.87))
        sure = np.maximum(ownership.confidence, ownership.sharers > 0)[scene.pair_holder]
        self._made, self._owned = posterior.made, posterior.owned * sure
        self._personal = ownership.confidence > TRIAL_TRUST
        personal = self._owned * (ownership.sharers == 0)[scene.pair_holder]
        self.searched = scene.faces.usable & (scene.by_face(personal) <= EXPLAINED)
        if self._retime:
            self.scene = replace(scene, pairs=self._retime(posterior.made))

    def propose(self, holders: Bools) -> Floats:
        witness = self.scene.pairs.face * KINDS + self.scene.pair_kind
        sure = self._owned * ~holders[self.scene.pair_holder]
        return propose(self.scene, self._metric, holders, np.maximum(1 - totals(witness, sure, 0)[witness], 0))

    def _with_confirmed(self, grouping: Grouping) -> Grouping:
        """Each holder's confirmed faces that are like nobody else are a person, whom other faces may then join."""
        face, holder = self.scene.corrections.confirmed[
            self.scene.faces.usable[self.scene.corrections.confirmed[:, 0]]
        ].T
        lone = grouping.person[face] == NOBODY
        return grouping.with_new(face[lone], holder[lone]).tidied(np.append(face, self.fixed))

    def _traffic(self, grouping: Grouping) -> Floats:
        """Someone who stays in view, with no swipe near, is not passing."""
        scene = self.scene
        staying = stays(scene.faces, grouping.person, scene.by_face(self._made) < 0.5) != NOBODY
        return np.where(staying & (scene.by_face(scene.pairs.odds) < 1), 0, scene.pairs.entering)

    def _main_users(self, grouping: Grouping) -> Ints:
        """(holders,) The person who made most of each one's reads."""
        scene, person = self.scene, grouping.person[self.scene.pairs.face]
        pair = np.flatnonzero((self._owned + self._made > MIN_WEIGHT) & (person != NOBODY) & scene.teaches)
        holder, person, place = distinct(scene.pair_holder[pair], person[pair])
        best = best_of_each(holder, totals(place, self._owned[pair] + 0.01 * self._made[pair], len(holder)))
        main = np.full(scene.holders, NOBODY)
        main[holder[best]] = person[best]
        face, holder = scene.corrections.confirmed.T
        main[holder] = np.where(main[holder] == NOBODY, grouping.person[face], main[holder])
        return main

    def _by_card(self, grouping: Grouping) -> Grouping:
        """With each face that may be a poor view of the holder whose card it swiped given to that holder.

        The metric and the reliabilities must learn from the poorest views, which a grouping by looks leaves out.
        """
        scene, main = self.scene, self._main_users(grouping)[self.scene.pair_holder]
        doubted = DOUBTED * min(grouping.count / COHORT, 1)  # among few people, one thief would teach too much
        chance = np.maximum(self._owned, self._made * np.maximum(scene.faces.covered, doubted)[scene.pairs.face])
        loose = (scene.faces.covered | ~np.isin(grouping.person, main[main != NOBODY]))[scene.pairs.face]
        pair = np.flatnonzero(
            loose & scene.teaches & (self._made > 0.5) & (main != NOBODY) & self._personal[scene.pair_holder]
        )
        person, weight = grouping.person.copy(), grouping.weight.copy()
        person[scene.pairs.face[pair]], weight[scene.pairs.face[pair]] = main[pair], chance[pair]
        return Grouping(person, weight)

    def _calibrate(
        self, scores: Scores, grouping: Grouping, gallery: Gallery, wanted: tuple[Ints, Ints]
    ) -> Calibration:
        """Genuine scores are those of faces with their own person, and with the owner of the ID that they used."""
        weight, pair = scores.own.copy(), np.flatnonzero((grouping.person[wanted[0]] == NOBODY) & self.scene.teaches)
        edge = scores.find(wanted[0][pair], wanted[1][pair])
        weight[edge[edge != NOBODY]] = self._owned[pair[edge != NOBODY]]
        genuine = spread_out(np.flatnonzero((weight > 0.01) & (scores.expected > 0.01)), Limit.fitted_faces)
        impostors = impostor_cosines(self.views, grouping, gallery)
        return fit_calibration(impostors, scores.cosine[genuine], scores.expected[genuine], weight[genuine])

    def regrouper(self, result: FitResult) -> Regrouper:
        scene, made = self.scene, result.posterior.made * self.scene.teaches
        pair = np.flatnonzero((made > 0.5) & ~scene.reads.shared[scene.pair_holder])
        pair = pair[np.argsort(scene.pair_kind[pair] == SWIPE, kind="stable")]  # a card outranks a phone
        card = np.full(len(scene.faces), NOBODY)
        card[scene.pairs.face[pair]] = scene.pair_holder[pair]
        absent = np.maximum(1 - scene.by_face(result.posterior.made), 0) * result.traffic * scene.faces.owes
        people = max(result.grouping.count + int((scene.faces.usable & (result.grouping.person == NOBODY)).sum()), 2)
        return Regrouper(self.views, result.model.calibration, scene.faces.together, card, absent, people)


def score_faces(
    scene: Scene, views: Views, gallery: Gallery, grouping: Grouping, wanted: tuple[Ints, Ints], searched: Bools
) -> tuple[Scores, Ints]:
    """Score the wanted couples, each face's own person and the nearest people to each searched face.

    Also return (faces,) the score of the last person that each search found, or NOBODY.
    """
    faces = np.flatnonzero(searched)
    nearest = nearest_people(views, faces, gallery)
    face = np.concatenate([wanted[0], np.arange(len(searched)), np.repeat(faces, nearest.shape[1])])
    person = np.concatenate([wanted[1], grouping.person, nearest.ravel()])
    scores = score(views, face, np.where(scene.faces.usable[face], person, NOBODY), gallery, grouping)
    last = np.full(len(searched), NOBODY)
    if nearest.size:
        last[faces] = scores.find(faces, nearest[:, -1])
    return scores, last


def likeness(model: FittedModel, scores: Scores, last: Ints, traffic: Floats) -> Likeness:
    """The mean ratio of the people whom a search passed over is the chance that a true match scores as low."""
    calibration, unscored, searched = model.calibration, np.ones(len(last)), last != NOBODY
    unscored[searched] = calibration.share_below(scores.cosine[last[searched]], scores.expected[last[searched]])
    share = np.maximum(model.passages[scores.person] - scores.own * traffic[scores.face], 0.1) / model.traffic
    ratio = np.empty(len(share))
    for rows in batches(np.arange(len(ratio)), 8 * Limit.rows_at_once):
        ratio[rows] = np.exp(calibration.log_ratio(scores.cosine[rows], scores.expected[rows]))
    return Likeness(scores, ratio, share, unscored, model.passages / model.traffic)
