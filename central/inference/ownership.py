"""The M-step for cards: each holder's person, how sure that is against every other explanation, and who shares."""

from dataclasses import dataclass, replace

import numpy as np

from central.inference.arrays import NOBODY, Bools, Floats, Ints, couple, distinct, highest, members, take, totals
from central.inference.claims import Claims
from central.inference.contest import Contest
from central.inference.parameters import Threshold
from central.inference.scene import CardUsers, Grouping, Scene

SHORTLIST, HOPELESS_LOG_ODDS = 5, -12.0
RIVAL = 0.005  # the chance from which another person is kept in mind as an ID's holder
# What an operator's word on one track weighs against the traffic, and how many rejections rule their person out.
CORRECTION_LOG_ODDS, RULED_OUT_AFTER = 10.0, 3
TWICE, THRICE = 1.7, 2.5  # as expected counts


@dataclass(frozen=True)
class Ownership:
    person: Ints  # (holders,) the likeliest owner, or NOBODY
    confidence: Floats  # (holders,)
    shortlists: list[list[tuple[int, float]]]  # for each holder, (person, chance), best first
    hits: Floats  # (holders,) reads that the likeliest person attended
    contested: Floats  # (holders,) the chance that this person is another ID's holder instead
    sharers: Ints  # (holders,) how many faces take turns with the ID; 0 if it is one person's
    users: CardUsers
    owns: Bools  # (users,) the ID is theirs: they are its owner, or another look that an operator has confirmed

    def trusted(self, at_least: float) -> CardUsers:
        """The users, with every sole owner taken to be that sure."""
        sole = np.bincount(self.users.holder)[self.users.holder] == 1
        return replace(self.users, share=np.maximum(self.users.share, at_least * sole))

    def settled(self, consented: Bools) -> tuple[CardUsers, Bools]:
        """The users for judging, with each owner's rivals at their own chances, and whether each is a linked owner."""
        users, linked = self.users, self.confidence >= Threshold.linked
        shares = dict(zip(zip(users.holder.tolist(), users.person.tolist(), strict=True), users.share, strict=True))
        for holder in np.flatnonzero((self.confidence < 1 - RIVAL) & (self.sharers == 0)).tolist():
            for person, chance in self.shortlists[holder]:
                if chance > RIVAL:
                    shares.setdefault((holder, person), chance)
        kept = consented & ((self.confidence > 0.3) | (self.sharers > 0))
        found = CardUsers.of({key: share for key, share in shares.items() if kept[key[0]]})
        owners = couple(users.holder, users.person)[self.owns & linked[users.holder]]
        # Where someone unknown may still be the holder, the known only tip the balance.
        known = (totals(found.holder, found.share, len(kept)) >= Threshold.linked) | (self.sharers > 0)
        found = replace(found, share=found.share * np.where(known, 1, 0.5)[found.holder])
        return found, np.isin(couple(found.holder, found.person), owners)


def decide_ownership(scene: Scene, claims: Claims, grouping: Grouping) -> Ownership:
    count = scene.holders
    confirmed, rejected = (_said(said, grouping) for said in (scene.corrections.confirmed, scene.corrections.rejected))
    support, doubt = (_count(claims, said) for said in (confirmed, rejected))
    allowed = doubt - support < RULED_OUT_AFTER
    log_odds = claims.log_odds + CORRECTION_LOG_ODDS * (support - doubt)
    repeated = np.bincount(scene.reads.holder, minlength=count) > 1
    serious = allowed & (~claims.late | (support > 0)) & (log_odds > HOPELESS_LOG_ODDS) & repeated[claims.holder]
    chosen, confidence, contested, shortlists = _contest(claims, log_odds, serious, count)
    person, hits = take(claims.person, chosen, NOBODY), highest(claims.holder, claims.hits, count)

    def is_colleague(holder: Ints, who: Ints) -> Bools:
        """Whether each person owns an ID other than that holder's."""
        owned = totals(person + 1, confidence > 0.5, grouping.count + 1)[who + 1]
        colleague: Bools = owned > ((person[holder] == who) & (confidence[holder] > 0.5))
        return colleague

    sharing = _sharing(scene, claims, allowed, ~claims.late & ~is_colleague(claims.holder, claims.person))
    sharers = np.bincount(claims.holder[sharing], minlength=count)
    sharers[scene.reads.shared] = np.maximum(sharers[scene.reads.shared], 3)
    vouched = ~is_colleague(*confirmed.T) | (confidence < Threshold.linked)[confirmed[:, 0]]
    confidence = np.where(sharers > 0, np.minimum(confidence, 0.5), confidence)

    # A confirmed face's person owns the ID. A person whom the traffic has linked already stays, as another look.
    holder, who = confirmed[vouched].T
    overruled = (confidence[holder] < Threshold.linked) & ~np.isin(holder, holder[person[holder] == who])
    person[holder[overruled]], confidence[holder[sharers[holder] < 3]] = who[overruled], 1

    owner = np.flatnonzero((person != NOBODY) & ((sharers == 0) | (confidence == 1)))
    owning = couple(np.append(owner, holder), np.append(person[owner], who))
    holder, who, _ = distinct(*np.divmod(np.append(owning, couple(claims.holder, claims.person)[sharing]), 2**32))
    uses = np.maximum(take(claims.uses, claims.find(holder, who), 0), 1)
    # Good and Turing's estimate: a shared card's next user is new as often as its users so far were seen only once.
    all_uses = np.maximum(totals(claims.holder, claims.uses, count), _reads_with_faces(scene))
    others = np.maximum(all_uses - totals(holder, uses, count) - (sharers > 2), 0)  # less the one being judged
    known = np.where(sharers > 0, 1 - (others + 0.1) / (all_uses + 1), confidence)
    users = CardUsers(holder, who, np.maximum(known, confidence)[holder] * uses / totals(holder, uses, count)[holder])
    owns = np.isin(couple(holder, who), owning)
    return Ownership(person, confidence, shortlists, hits, contested, sharers, users, owns)


def _said(said: Ints, grouping: Grouping) -> Ints:
    """(n, 2) The holder and the person of each correction whose face has one."""
    person = grouping.person[said[:, 0]]
    return np.column_stack([said[:, 1], person]).compress(person != NOBODY, axis=0)


def _count(claims: Claims, said: Ints) -> Ints:
    return np.bincount(claims.find(*said.T) + 1, minlength=len(claims.holder) + 1)[1:]


def _contest(
    claims: Claims, log_odds: Floats, serious: Bools, count: int
) -> tuple[Ints, Floats, Floats, list[list[tuple[int, float]]]]:
    """For each holder: the claim chosen, its chance, the chance that a rival ID takes it, and the shortlist."""
    order = np.flatnonzero(serious)[np.argsort(-log_odds[serious], kind="stable")]
    options = [order[own[:SHORTLIST]].tolist() for own in members(claims.holder[order], count)]
    contest = Contest(claims, log_odds, options)
    chosen, confidence, contested = np.full(count, NOBODY), np.zeros(count), np.zeros(count)
    shortlists: list[list[tuple[int, float]]] = [[] for _ in range(count)]
    for holder in np.unique(claims.holder[serious]).tolist():
        chances, contested[holder] = contest.chances(holder)
        listed = zip(claims.person[options[holder]].tolist(), chances, strict=True)
        shortlists[holder] = sorted(listed, key=lambda option: -option[1])
        if holder in contest.chosen or max(chances) > 0.5:
            chosen[holder], confidence[holder] = options[holder][chances.index(max(chances))], max(chances)
    return chosen, confidence, contested, shortlists


def _sharing(scene: Scene, claims: Claims, allowed: Bools, unattached: Bools) -> Bools:
    """(claims,) The recurring faces of each ID that they take turns with.

    Two faces share an ID only if both are `unattached`: a colleague is a borrower, and a latecomer may be a thief.
    """
    holder, count = claims.holder, scene.holders
    crowd = (totals(holder, allowed & (claims.uses > THRICE), count) > 2) | scene.reads.shared
    regular = allowed & (claims.uses > TWICE) & (unattached | crowd[holder])
    uses = totals(holder, claims.uses * regular, count)
    in_turn = highest(holder, np.maximum(claims.hits, claims.uses) * regular, count) < Threshold.turns * uses
    sharing: Bools = regular & ((in_turn & (uses > _reads_with_faces(scene) / 3)) | scene.reads.shared)[holder]
    return sharing


def _reads_with_faces(scene: Scene) -> Floats:
    reads = totals(scene.pairs.read, scene.teaches & (scene.pairs.odds > 1), len(scene.reads.holder)) > 0
    return totals(scene.reads.holder, reads, scene.holders)
