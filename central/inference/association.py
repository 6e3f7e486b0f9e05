"""The E-step: who each face is and which read it made, given its looks, the cards' users and the other faces there."""

from dataclasses import dataclass, replace

import numpy as np

from central.inference.appearance import Scores
from central.inference.arrays import NOBODY, Bools, Floats, Ints, best_of_each, couple, join, take, totals
from central.inference.evidence import KINDS
from central.inference.matching import edge_chances
from central.inference.parameters import Prior, Threshold
from central.inference.scene import CardUsers, Scene

DOUBTFUL_RATIO = 20.0  # the most that a doubtful likeness counts. Raising it accuses a holder in a mask sooner.
CERTAIN = 1e20  # the likelihood ratio of an operator's word


@dataclass(frozen=True)
class Likeness:
    """What looks alone say of who each face is."""

    scores: Scores
    ratio: Floats  # (scores,) how much likelier the face is as this person than as someone unknown
    share: Floats  # (scores,) the person's share of all passages, without this face
    unscored: Floats  # (faces,) the mean ratio of the people who were not scored
    shares: Floats  # (people,) what is left of 1 belongs to people never seen before

    def density(self, among: Bools) -> Floats:
        """(faces,) The sum of share × ratio over some of the people."""
        face, share = self.scores.face, self.share * among[self.scores.person]
        rest = np.maximum(self.shares[among].sum() - totals(face, share, len(self.unscored)), 0)
        density: Floats = totals(face, share * self.ratio, len(self.unscored)) + rest * self.unscored
        return density

    def lift(self) -> Floats:
        """(scores,) How much likelier the face is as this person than as a passer-by taken at random."""
        anyone: Floats = self.density(np.ones(len(self.shares), bool)) + 1 - self.shares.sum()
        return self.ratio / anyone[self.scores.face]


@dataclass(frozen=True)
class Rates:
    borrowed: float  # the share of reads made by someone who may not use the ID
    strangers: float = 0.5  # among passages that lack a swipe of their own, the share by people with no ID


@dataclass(frozen=True)
class Posterior:
    made: Floats  # (pairs,) the chance that the face made the read
    owned: Floats  # (pairs,) that it did, as one of the ID's known users
    borrowed: Floats  # (pairs,) that it did, and may not use the ID, whose users are known
    person: Ints  # (faces,) the likeliest, or NOBODY
    confidence: Floats  # (faces,)
    stranger: Floats  # (faces,) the chance that it has no ID, if it made no swipe of its own


def associate(
    scene: Scene, looks: Likeness, users: CardUsers, rates: Rates, staff: Bools | None = None, *, judging: bool = False
) -> Posterior:
    """Sum over all matchings. A face takes at most one read of each kind, and a read one face on each camera.

    A pair's weight is its timing odds, times the face's density as the read's maker over its density as a stray.
    `staff` (people,) marks those who have an ID, where `users` does not list them all.
    In `judging`, a face's likeness to someone with no ID, or a covered face's to anyone, counts little against its
    being the holder: caps and masks resemble each other.
    """
    pairs, scores, holder = scene.pairs, looks.scores, scene.pair_holder
    looks = _without_rejected(scene, looks, users)
    if staff is None:
        staff = users.staff(len(looks.shares))
    as_staff, as_others = looks.density(staff), looks.density(~staff) + 1 - looks.shares.sum()
    staff_share, weighed = looks.shares[staff].sum(), looks
    if judging:
        doubtful = ~staff[scores.person] | scene.faces.covered[scores.face]
        weighed = replace(looks, ratio=np.where(doubtful, np.minimum(looks.ratio, DOUBTFUL_RATIO), looks.ratio))
    of_staff, of_others = weighed.density(staff), weighed.density(~staff) + 1 - looks.shares.sum()

    stranger_odds, thief_odds = (
        max(each / (1 - each) * staff_share / (1 - staff_share), 1) for each in (rates.strangers, Prior.stolen)
    )

    def passer(odds: float) -> tuple[Floats, Floats]:
        """If people with no ID count `odds` times over: each face's density, and each score's chance."""
        total = as_staff + odds * as_others
        chance = np.where(staff[scores.person], 1, odds) * looks.share * looks.ratio / total[scores.face]
        return (of_staff + odds * of_others) / (staff_share + odds * (1 - staff_share)), chance

    # Whoever makes a read of an ID with no known user seldom has another ID.
    (as_stray, stray_chance), (as_new, new_chance) = passer(stranger_odds), passer(stranger_odds / Prior.second_id)
    pair, user = join(holder, users.holder)
    edge = scores.find(pairs.face[pair], users.person[user])
    as_user = users.share[user] * np.where(edge == NOBODY, looks.unscored[pairs.face[pair]], take(looks.ratio, edge, 0))
    known = np.minimum(totals(users.holder, users.share, scene.holders), 1)[holder]
    by_user = (1 - rates.borrowed) * totals(pair, as_user, len(holder))
    by_user[np.isin(couple(pairs.face, holder), couple(*scene.corrections.confirmed.T))] += CERTAIN
    by_borrower, by_new = known * rates.borrowed * passer(thief_odds)[0][pairs.face], (1 - known) * as_new[pairs.face]
    by_anyone = np.maximum(by_user + by_borrower + by_new, 1e-200)
    made = edge_chances(pairs.slot, pairs.face * KINDS + scene.pair_kind, pairs.odds * by_anyone / as_stray[pairs.face])
    part = made / by_anyone

    # Each kind of read is one more independent witness to who the face is.
    faces, stray_chance = len(scene.faces), np.maximum(stray_chance, 1e-30)
    chance, nobody = stray_chance, np.maximum(1 - totals(scores.face, stray_chance, faces), 1e-30)
    new_nobody = np.maximum(1 - totals(scores.face, new_chance, faces), 0) / nobody
    for kind in np.flatnonzero(np.bincount(scene.pair_kind)):
        witness = part * (scene.pair_kind == kind)
        new, as_known = scene.by_face(witness * by_new), (1 - rates.borrowed) * witness[pair] * as_user
        stray = np.maximum(1 - new - scene.by_face(witness * by_user), 1e-12)
        told = new[scores.face] * new_chance + totals(edge + 1, as_known, len(chance) + 1)[1:]
        chance, nobody = chance * (stray[scores.face] + told / stray_chance), nobody * (stray + new * new_nobody)
    chance = chance / (totals(scores.face, chance, faces) + nobody)[scores.face]

    best = best_of_each(scores.face, chance)
    person, confidence = np.full(faces, NOBODY), np.zeros(faces)
    person[scores.face[best]], confidence[scores.face[best]] = scores.person[best], chance[best]
    stranger = 1 / (1 + as_staff / (stranger_odds * as_others))
    return Posterior(
        made, part * by_user, part * by_borrower * (known >= Threshold.linked), person, confidence, stranger
    )


def estimate_rates(scene: Scene, posterior: Posterior) -> Rates:
    """The M-step for the rates, as if 100 reads had been seen at the prior's, and 4 strays at even odds."""
    borrowed = posterior.borrowed @ scene.teaches
    rate = (borrowed + 100 * scene.borrowed) / (borrowed + posterior.owned @ scene.teaches + 100)
    rightful = scene.by_face(posterior.made - posterior.borrowed)
    stray = np.maximum(1 - rightful, 0) * scene.pairs.entering * (scene.faces.owes & scene.faces.usable)
    return Rates(float(rate), float((stray @ posterior.stranger + 2) / (stray.sum() + 4)))


def _without_rejected(scene: Scene, looks: Likeness, users: CardUsers) -> Likeness:
    """A face that an operator has said is not a holder's is none of that ID's users."""
    face, holder = scene.corrections.rejected.T
    row, user = join(holder, users.holder)
    edge, ratio = looks.scores.find(face[row], users.person[user]), looks.ratio.copy()
    ratio[edge[edge != NOBODY]] = 0
    return replace(looks, ratio=ratio)
