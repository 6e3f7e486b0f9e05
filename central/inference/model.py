"""The model of docs/method.md: `fit` learns it from a scene by EM, and `predict` applies it to another."""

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
from central.inference.arrays import (
    NOBODY,
    Bools,
    Floats,
    Ints,
    batches,
    best_of_each,
    distinct,
    highest,
    join,
    spread_out,
    totals,
)
from central.inference.association import CERTAIN, Likeness, Posterior, Rates, associate, estimate_rates
from central.inference.claims import Habits, weigh_claims
from central.inference.dominant import propose
from central.inference.evidence import SWIPE
from central.inference.grouping import Regrouper, obey_comparisons, stays, without_doubles
from central.inference.metric import ViewModel, Views, fit_views, plain_metric
from central.inference.ownership import Ownership, decide_ownership
from central.inference.parameters import Limit, Threshold
from central.inference.scene import CardUsers, Grouping, Pairs, Scene

Retime = Callable[[Floats], Pairs]

MIN_WEIGHT = 0.3  # for a face to be part of a person
TRIAL_TRUST = 0.8  # on trial, an ID's likeliest person is trusted this much, so that a weak start can grow
FAILED_TRIAL = 0.2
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


def fit(scene: Scene, retime: Retime | None = None) -> FitResult:
    """The scene needs a usable face. `retime` refits the timing to the chance that each face made each read."""
    fitter = Fitter(scene, retime)
    result = fitter.obey_corrections(fitter.group_by_looks(fitter.try_proposals()))
    users, _ = result.ownership.settled(scene.reads.consented)
    return replace(result, posterior=associate(fitter.scene, result.looks, users, result.model.rates))


def predict(
    model: FittedModel, scene: Scene, views: Views, users: CardUsers, staff: Bools, grouping: Grouping
) -> Posterior:
    """`grouping` gives the faces that are already part of a template."""
    pair, user = join(scene.pair_holder, users.holder)
    wanted = scene.pairs.face[pair], users.person[user]
    scores, last = _score(scene, views, model.gallery, grouping, wanted, scene.faces.usable)
    return associate(scene, _likeness(model, scores, last, np.ones(len(scene.faces))), users, model.rates, staff)


def count_only(scene: Scene) -> Posterior:
    """Where nobody is known, people can still be counted against swipes."""
    nothing = np.zeros(0)
    scores = Scores(NO_FACES, NO_FACES, nothing, nothing, nothing)
    looks = Likeness(scores, nothing, nothing, np.ones(len(scene.faces)), nothing)
    return associate(scene, looks, CardUsers(NO_FACES, NO_FACES, nothing), Rates(scene.borrowed))


class Fitter:
    """Rounds of EM. It holds what one round leaves to the next, besides the grouping."""

    def __init__(self, scene: Scene, retime: Retime | None = None) -> None:
        self.scene, self._retime = scene, retime
        self._plain = self._metric = plain_metric(scene.faces)
        self._views = Views(*scene.faces.vectors.shape)
        self._view_model: ViewModel | None = None
        self._rates = Rates(scene.borrowed)
        self._repeated = np.bincount(scene.reads.holder, minlength=scene.holders) > 2
        self._repeated[-1] = False
        self._linkable = 0.5  # the share of repeated IDs with a likely person; where few have, chance must not pass
        self._made: Floats = np.zeros(len(scene.pairs.face))
        self._owned: Floats = self._made
        self._searched = np.zeros(len(scene.faces), bool)
        self._personal = np.zeros(scene.holders, bool)
        self._fixed = NO_FACES
        # With faces to spare, the metric and the reliabilities need fitting only once in each stage.
        self._is_small = scene.faces.usable.sum() < Limit.fitted_faces

    def try_proposals(self) -> Grouping:
        """Try a dominant set for each ID, twice if need be. A set on trial keeps only faces that made its reads."""
        unsure, weight, linked = np.ones(self.scene.holders, bool), self._owned, 0.0
        for number in range(Limit.trial_rounds):
            weight = np.where(unsure[self.scene.pair_holder], self._propose(unsure), weight)
            self._searched &= self.scene.by_face(unsure[self.scene.pair_holder]) > 0
            confidence, weight, regrouper = self._try(weight, refit_views=self._is_small or not number)
            unsure = confidence < 0.5
            before, linked = (
                linked,
                (confidence[self._repeated] >= Threshold.linked).sum() / max(self._repeated.sum(), 1),
            )
            if number and (linked > 1 - 2 * Limit.settled or linked - before < Limit.settled < linked - 0.5):
                break
        # The sets that found no owner may mix people, so they are dissolved. If most did, so is what they taught.
        if self._linkable < FAILED_TRIAL:
            unsure[:], regrouper = True, self._try(0 * weight, refit_views=True)[2]
        grouping = self.by_holder(weight * ~unsure[self.scene.pair_holder])
        return regrouper.pair_lone_faces(grouping, self.scene.faces.usable)

    def _try(self, weight: Floats, *, refit_views: bool) -> tuple[Floats, Floats, Regrouper]:
        result = self.play(self.by_holder(weight), trust=TRIAL_TRUST, refit_views=refit_views)
        return result.ownership.confidence, result.posterior.owned, self._regrouper(result)

    def group_by_looks(self, grouping: Grouping) -> FitResult:
        """Let every face find its person, with or without an ID."""
        result = self.play(grouping)
        for _ in range(Limit.open_rounds - 1):
            regrouper, before = self._regrouper(result), result.posterior
            weight = before.confidence * (before.confidence > MIN_WEIGHT)
            person = without_doubles(regrouper.together, np.where(weight > 0, before.person, NOBODY), weight)
            grouping = regrouper.split(Grouping(person, weight), result.looks.scores).tidied(NO_FACES)
            grouping = regrouper.merge(regrouper.pair_lone_faces(grouping, self.scene.faces.usable))
            del result  # to make room
            result = self.play(grouping, refit_views=self._is_small)
            if _changes(before, result.posterior) <= Limit.settled * len(weight) - 1:
                break
        return result

    def obey_corrections(self, result: FitResult) -> FitResult:
        """Merges and splits come last, so that they shape nothing else and undoing one restores what was there."""
        usable = self.scene.faces.usable
        compared = [said for said in self.scene.corrections.compared if usable[said[0]] and usable[said[1]]]
        if not compared:
            return result
        grouping = obey_comparisons(result.grouping, self._views, compared)
        said = [face for one, other, _ in compared for face in (one, other)]
        self._fixed = np.flatnonzero(np.isin(grouping.person, grouping.person[said]))
        grouping.weight[said] = 1
        return self.play(grouping, refit_views=False)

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
        scene, views, grouping = self.scene, self._views, self._with_confirmed(grouping)
        if refit_views or not self._view_model:
            self._view_model = fit_views(scene.faces, self._by_card(grouping), self._plain.mean, views)
            self._metric = self._view_model.metric
        gallery, traffic = Gallery.of(views, grouping), self._traffic(grouping)
        wanted = scene.pairs.face, self._main_users(grouping)[scene.pair_holder]
        scores, last = _score(scene, views, gallery, grouping, wanted, self._searched)
        everyone = float(traffic @ scene.faces.usable) + scene.unseen_faces
        calibration = self._calibrate(scores, grouping, gallery, wanted)
        model = FittedModel(self._view_model, calibration, gallery, grouping.by_person(traffic), everyone, self._rates)
        looks = _likeness(model, scores, last, traffic)
        fixed = scores.find(self._fixed, grouping.person[self._fixed])
        looks.ratio[fixed] = CERTAIN

        claims = weigh_claims(scene, looks, grouping, Habits(self._made, self._owned, traffic), self._linkable)
        ownership = decide_ownership(scene, claims, grouping)
        posterior = associate(scene, looks, ownership.trusted(trust), self._rates)
        if not trust:
            self._rates = estimate_rates(scene, posterior)
        self._carry_over(ownership, posterior)
        return FitResult(replace(model, rates=self._rates), views, grouping, looks, ownership, posterior, traffic)

    def _carry_over(self, ownership: Ownership, posterior: Posterior) -> None:
        scene, likely = self.scene, ownership.confidence[self._repeated] > TRIAL_TRUST
        self._linkable = float(np.clip((likely.sum() + 1) / (len(likely) + 2), 0.05, 0.87))
        sure = np.maximum(ownership.confidence, ownership.sharers > 0)[scene.pair_holder]
        self._made, self._owned = posterior.made, posterior.owned * sure
        self._personal = ownership.confidence > TRIAL_TRUST
        personal = self._owned * (ownership.sharers == 0)[scene.pair_holder]
        self._searched = scene.faces.usable & (scene.by_face(personal) <= EXPLAINED)
        if self._retime:
            self.scene = replace(scene, pairs=self._retime(posterior.made))

    def _propose(self, holders: Bools) -> Floats:
        witness = self.scene.pairs.face * 3 + self.scene.pair_kind
        sure = self._owned * ~holders[self.scene.pair_holder]
        return propose(self.scene, self._metric, holders, np.maximum(1 - totals(witness, sure, 0)[witness], 0))

    def _with_confirmed(self, grouping: Grouping) -> Grouping:
        """Each holder's confirmed faces that are like nobody else are a person, whom other faces may then join."""
        face, holder = self.scene.corrections.confirmed[
            self.scene.faces.usable[self.scene.corrections.confirmed[:, 0]]
        ].T
        lone = grouping.person[face] == NOBODY
        return grouping.with_new(face[lone], holder[lone]).tidied(np.append(face, self._fixed))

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
        chance = np.maximum(self._owned, self._made * scene.faces.covered[scene.pairs.face])
        loose = ~np.isin(grouping.person, main[main != NOBODY])[scene.pairs.face]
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
        impostors = impostor_cosines(self._views, grouping, gallery)
        return fit_calibration(impostors, scores.cosine[genuine], scores.expected[genuine], weight[genuine])

    def _regrouper(self, result: FitResult) -> Regrouper:
        scene, made = self.scene, result.posterior.made * self.scene.teaches
        pair = np.flatnonzero((made > 0.5) & ~scene.reads.shared[scene.pair_holder])
        pair = pair[np.argsort(scene.pair_kind[pair] == SWIPE, kind="stable")]  # a card outranks a phone
        card = np.full(len(scene.faces), NOBODY)
        card[scene.pairs.face[pair]] = scene.pair_holder[pair]
        absent = np.maximum(1 - scene.by_face(result.posterior.made), 0) * result.traffic * scene.faces.owes
        people = max(result.grouping.count + int((scene.faces.usable & (result.grouping.person == NOBODY)).sum()), 2)
        return Regrouper(self._views, result.model.calibration, scene.faces.together, card, absent, people)


def _score(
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


def _likeness(model: FittedModel, scores: Scores, last: Ints, traffic: Floats) -> Likeness:
    """The mean ratio of the people whom a search passed over is the chance that a true match scores as low."""
    calibration, unscored, searched = model.calibration, np.ones(len(last)), last != NOBODY
    unscored[searched] = calibration.share_below(scores.cosine[last[searched]], scores.expected[last[searched]])
    share = np.maximum(model.passages[scores.person] - scores.own * traffic[scores.face], 0.1) / model.traffic
    ratio = np.empty(len(share))
    for rows in batches(np.arange(len(ratio)), 8 * Limit.rows_at_once):
        ratio[rows] = np.exp(calibration.log_ratio(scores.cosine[rows], scores.expected[rows]))
    return Likeness(scores, ratio, share, unscored, model.passages / model.traffic)


def _changes(before: Posterior, after: Posterior) -> int:
    """How many faces have gained, lost or changed their company between two rounds."""
    labels = (np.where(each.confidence > Threshold.sure, each.person + 1, 0) for each in (before, after))
    *sides, place = distinct(*labels)
    counts = np.bincount(place).astype(float)
    return max(len(place) - int(highest(side, counts, side.max() + 1).sum()) for side in sides)
