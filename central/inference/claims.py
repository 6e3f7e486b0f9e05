"""Weigh the evidence that a holder is a person: that they come together, and that neither comes alone."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import gammaln

from central.inference.arrays import NOBODY, Bools, Floats, Ints, couple, distinct, find, highest, join, totals
from central.inference.association import Likeness
from central.inference.evidence import SWIPE, WIFI
from central.inference.parameters import Prior, Threshold
from central.inference.scene import Grouping, Scene

NEGLIGIBLE_LIFT = 0.05


@dataclass(frozen=True)
class Habits:
    """What the last round made of each face and pair."""

    made: Floats  # (pairs,)
    owned: Floats  # (pairs,)
    traffic: Floats  # (faces,) the chance that it is a passage, and not someone leaving or merely in view


@dataclass(frozen=True)
class Claims:
    """Each (holder, person) that has been seen together, in order."""

    holder: Ints
    person: Ints
    log_odds: Floats  # that the holder is this person, against nobody seen
    hits: Floats  # reads that this person attended
    uses: Floats  # reads that this person made
    faces: csr_array  # (claims, faces × kinds) the chance that the face was this person at one of those reads
    by_card: Bools  # the holder has swipes, and not only Wi-Fi sessions
    late: Bools  # whether the person first came after another was established as the holder

    def find(self, holder: Ints, person: Ints) -> Ints:
        return find(couple(self.holder, self.person), couple(holder, person))


def weigh_claims(scene: Scene, looks: Likeness, grouping: Grouping, habits: Habits, linkable: float) -> Claims:
    """Each read multiplies a claim's odds by miss + Σ by_holder × lift, over the faces near it.

    `linkable` is the chance, before looking, that an ID has one holder whom the cameras know.
    """
    pairs, scores, lift = scene.pairs, looks.scores, looks.lift()
    by_holder = (1 - scene.missed) * scene.teaches * pairs.odds / (1 + totals(pairs.slot, pairs.odds, 0))[pairs.slot]
    miss = 1 - totals(pairs.slot, by_holder, 0)
    slot_read = np.zeros(len(miss), int)
    slot_read[pairs.slot] = pairs.read
    part = (miss < 1) / np.maximum(totals(slot_read, miss < 1, 0), 1)[slot_read]  # two cameras count half each

    alike = np.flatnonzero(lift > NEGLIGIBLE_LIFT)
    pair, edge = join(pairs.face, scores.face[alike])
    lifted = by_holder[pair] * lift[alike[edge]]
    counts = np.flatnonzero(lifted > NEGLIGIBLE_LIFT * miss[pairs.slot[pair]])
    pair, edge, lifted = pair[counts], alike[edge[counts]], lifted[counts]
    holder, person, claim = distinct(scene.pair_holder[pair], scores.person[edge])
    visit_claim, visit_slot, visit = distinct(claim, pairs.slot[pair])
    ratio = miss[visit_slot] + totals(visit, lifted, len(visit_slot))
    is_them = np.maximum(looks.share[edge] * lift[edge], scores.own[edge])
    chance, count, face = lifted / ratio[visit] * is_them, len(holder), pairs.face[pair]
    hits = totals(claim, chance * part[pairs.slot[pair]], count)
    if_seen = habits.made / np.maximum(totals(pairs.slot, habits.made, 0), 0.3)[pairs.slot]  # if its maker was seen
    uses = totals(claim, if_seen[pair] * is_them * part[pairs.slot[pair]], count)

    kind = np.where(totals(scene.reads.holder, scene.reads.kind == SWIPE, scene.holders) > 0, SWIPE, WIFI)[holder]
    absences = np.zeros(count)
    for each in np.flatnonzero(np.bincount(kind)):
        owed = habits.traffic * (scene.faces.owes | (each == WIFI))
        # Another card excuses a passage by timing alone, or two companions' IDs would swap at every iteration.
        excused = (habits.owned if each == WIFI else by_holder / (1 - scene.missed)) * (scene.pair_kind == each)
        absent = owed * np.maximum(1 - scene.by_face(excused), 0)
        absences += (kind == each) * (grouping.by_person(absent)[person] - totals(claim, chance * absent[face], count))
    prior = _prior(scene, grouping.by_person(habits.traffic)[person], holder, hits, linkable)
    usual = 0.5 + hits * np.array(Prior.absences)[kind]
    prior += np.maximum(absences, 0) * np.log(usual / (1 + usual))  # a geometric count with that mean

    # Every read costs every claim a miss, and a visit gains it back.
    slot_holder, loss = scene.reads.holder[slot_read], part * np.log(miss)
    gain, worth = part[visit_slot] * np.log(ratio) - loss[visit_slot], np.where(kind == WIFI, Prior.session_worth, 1)
    log_odds = worth * (prior + totals(visit_claim, gain, count) + totals(slot_holder, loss, scene.holders)[holder])
    so_far = _running(visit_claim, gain) + _running(slot_holder, loss, slot_read)[visit_slot]
    so_far = worth[visit_claim] * (prior[visit_claim] + so_far)

    # A stolen card must not teach the thief's face, so the claims from before it keep the best odds that they had.
    first_hit = -highest(claim[chance > 0.5], -1.0 * pairs.read[pair[chance > 0.5]], count, -np.inf)
    held = so_far > Threshold.established
    held_from = -highest(holder[visit_claim[held]], -1.0 * slot_read[visit_slot[held]], scene.holders, -np.inf)
    late = first_hit > held_from[holder]
    peak = highest(
        holder[visit_claim[held]], np.where(late[visit_claim], -np.inf, so_far)[held], scene.holders, -np.inf
    )
    forgiven = np.maximum(peak - highest(holder[~late], log_odds[~late], scene.holders, -1e9), 0)
    log_odds += forgiven[holder] * ~late
    likely = chance > NEGLIGIBLE_LIFT
    faces = csr_array(
        (chance[likely].astype(np.float32), (claim[likely], (face * 2 + scene.pair_kind[pair])[likely])),
        (count, 2 * len(scene.faces)),
    )
    return Claims(holder, person, log_odds, hits, uses, faces, kind == SWIPE, late)


def _prior(scene: Scene, passages: Floats, holder: Ints, hits: Floats, linkable: float) -> Floats:
    """People are drawn by their share of the traffic, and without replacement: a rare face that recurs says more."""
    hits, everyone = np.maximum(hits, 1), scene.faces.usable.sum() + scene.unseen_faces
    passages = np.maximum(passages, hits)
    exclusive = (hits - 1) * np.log(passages) - gammaln(passages) + gammaln(passages - hits + 1)
    elsewhere = np.maximum(1 - totals(scene.pair_holder, scene.teaches, scene.holders) / everyone, 0)[holder]
    log_odds: Floats = np.log(linkable / (1 - linkable) * passages / everyone) + exclusive * elsewhere
    return log_odds


def _running(group: Ints, values: Floats, time: Ints | None = None) -> Floats:
    """The sum of each value and those before it in its group. Without `time`, the groups are in order already."""
    order = np.arange(len(group)) if time is None else np.argsort(couple(group, time))
    sums, fresh = np.cumsum(values[order]), np.diff(group[order], prepend=NOBODY) != 0
    running = np.empty(len(values))
    running[order] = sums - (sums - values[order])[fresh][np.cumsum(fresh) - 1]
    return running
