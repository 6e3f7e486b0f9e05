"""Choose each holder's person from the claims, and say how sure that is against every other explanation."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from central.inference.arrays import NOBODY, Floats, Ints, members
from central.inference.assignment import Likeness
from central.inference.claims import Claims
from central.inference.corrections import confirmed_owners, corrected_log_odds
from central.inference.scene import Grouping, Owners, Scene

SHORTLIST = 5
VOUCHED_HITS = 2  # what a confirmed track counts for
HOPELESS_LOG_ODDS = -12.0
# Two IDs compete for a person when they claim this share of the same passages. Otherwise the person may hold both.
RIVAL_OVERLAP = 0.5
SECOND_ID_LOG_ODDS = -3.0
# A person who reached these odds before another first used the ID stays its owner, however long the other keeps it.
ESTABLISHED_LOG_ODDS = 9.0
# A second face that swipes this often, and at least this share of what the first does, may be the holder with
# other glasses or hair. Raising them accuses a regular borrower for longer, and such holders too.
SHARED_HITS, SHARED_PART, SHARED_CONFIDENCE = 1.7, 0.3, 0.6


@dataclass(frozen=True)
class Ownership:
    owners: Owners
    shortlists: list[list[tuple[int, float]]]  # for each holder, (person, chance), best first
    hits: Floats  # (holders,) sightings attended by the likeliest person
    contested: Floats  # (holders,) the chance that this person is another ID's holder instead
    partner: Ints  # (holders,) a second face that takes turns with this person, or NOBODY


def decide(scene: Scene, claims: Claims, looks: Likeness, grouping: Grouping) -> Ownership:
    count = scene.sightings.holder_count
    log_odds = _with_first_owners(claims, count) + corrected_log_odds(scene, claims, looks, grouping)
    repeated = np.bincount(scene.sightings.holder, minlength=count) > 1
    serious = np.where((log_odds > HOPELESS_LOG_ODDS) & repeated[claims.holder], claims.holder, NOBODY)
    options = [
        each[np.argsort(-log_odds[each], kind="stable")][:SHORTLIST].tolist() for each in members(serious, count)
    ]
    contest = _Contest(claims, log_odds, options)

    person, confidence, hits, contested = np.full(count, NOBODY), np.zeros(count), np.zeros(count), np.zeros(count)
    shortlists: list[list[tuple[int, float]]] = [[] for _ in range(count)]
    for holder, listed in enumerate(options):
        if not listed:
            continue
        chances, contested[holder] = contest.chances(holder)
        ranked = sorted(zip(listed, chances, strict=True), key=lambda option: -option[1])
        shortlists[holder] = [(int(claims.person[claim]), chance) for claim, chance in ranked]
        chosen = contest.chosen.get(holder)
        hits[holder] = claims.hits[ranked[0][0] if chosen is None else chosen]
        if chosen is not None:
            person[holder], confidence[holder] = claims.person[chosen], chances[listed.index(chosen)]
    partner = _partners(claims, log_odds, contest.chosen, Owners(person, confidence))
    confidence = np.where(partner == NOBODY, confidence, np.minimum(confidence, SHARED_CONFIDENCE))
    owners = confirmed_owners(scene, looks, grouping, Owners(person, confidence))
    hits += VOUCHED_HITS * np.bincount(scene.corrections.confirmed[:, 1], minlength=count)
    return Ownership(owners, shortlists, hits, contested, partner)


def _with_first_owners(claims: Claims, count: int) -> Floats:
    """A stolen card must not teach the thief's face."""
    log_odds = claims.log_odds.copy()
    settled = np.flatnonzero(claims.established > np.maximum(ESTABLISHED_LOG_ODDS, log_odds + 1))
    by_holder = members(claims.holder, count) if len(settled) else []
    for claim in settled[np.argsort(-claims.established_at[settled], kind="stable")]:
        others = by_holder[claims.holder[claim]]
        earlier = others[(claims.first_hit[others] <= claims.established_at[claim]) & (others != claim)]
        if (claims.established[earlier] < claims.established[claim]).all():
            log_odds[others[claims.first_hit[others] > claims.established_at[claim]]] = -np.inf
            log_odds[claim] = claims.established[claim]
    return log_odds


def _partners(claims: Claims, log_odds: Floats, chosen: dict[int, int], owners: Owners) -> Ints:
    """For each holder, a face with no ID of its own that keeps using this one when the likeliest person does not."""
    first = np.full(len(owners.person), NOBODY)
    first[list(chosen)] = list(chosen.values())
    first = first[claims.holder]
    often = claims.hits > np.maximum(SHARED_HITS, SHARED_PART * claims.hits[first])
    others = (first != NOBODY) & (claims.person != claims.person[first]) & np.isfinite(log_odds)
    second = np.flatnonzero(often & others & ~np.isin(claims.person, owners.person[owners.confidence > 0.5]))
    together = claims.sightings[second].multiply(claims.sightings[first[second]]).sum(axis=1)
    second = second[together < 0.2 * claims.hits[second]]
    partner = np.full(len(owners.person), NOBODY)
    partner[claims.holder[second]] = claims.person[second]
    return partner


class _Contest:
    """Gives each holder its best claim that no stronger rival holds, then weighs the ways of rearranging that."""

    def __init__(self, claims: Claims, log_odds: Floats, options: list[list[int]]) -> None:
        listed = np.array([claim for each in options for claim in each], int)
        self._options = options
        self._holder: list[int] = claims.holder.tolist()
        self._person: list[int] = claims.person.tolist()
        self._odds: list[float] = log_odds.tolist()
        self._rivals = _rivals(claims, listed)
        self.chosen: dict[int, int] = {}
        for claim in listed[np.argsort(-log_odds[listed], kind="stable")].tolist():
            if self._holder[claim] not in self.chosen and not self._held(self._rivals[claim]):
                self.chosen[self._holder[claim]] = claim
        first_id = {self._person[claim]: claim for claim in reversed(self.chosen.values())}
        for claim in listed.tolist():
            first = first_id.get(self._person[claim], claim)
            if first != claim and self._odds[first] > 0 and first not in self._rivals[claim]:
                self._odds[claim] += SECOND_ID_LOG_ODDS

    def chances(self, holder: int) -> tuple[list[float], float]:
        """The chance of each of the holder's options, and that a rival ID takes the chosen one and leaves it none."""
        chosen = self.chosen.get(holder)
        freed = NOBODY if chosen is None else self._person[chosen]
        worth = [self._odds[claim] - self._displacement(claim, freed) for claim in self._options[holder]]
        rivals = [] if chosen is None else self._rivals[chosen]
        taken = [self._odds[rival] - self._worth(self._holder[rival]) for rival in rivals]
        odds = np.exp(np.array([*worth, 0, *taken]) - max(0, *worth, *taken))
        chances = odds / odds.sum()
        return chances[: len(worth)].tolist(), float(chances[len(worth) + 1 :].sum())

    def _held(self, claims: list[int]) -> list[int]:
        return [claim for claim in claims if self.chosen.get(self._holder[claim]) == claim]

    def _worth(self, holder: int) -> float:
        return max(self._odds[self.chosen[holder]], 0) if holder in self.chosen else 0

    def _displacement(self, claim: int, freed: int) -> float:
        """What the rivals now holding the claim's person would lose, given that they may take the freed one."""
        loss = 0.0
        for rival in self._held(self._rivals[claim]):
            others = self._options[self._holder[rival]]
            swapped = [self._odds[other] for other in others if self._person[other] == freed]
            loss += self._worth(self._holder[rival]) - max([0.0, *swapped])
        return loss


def _rivals(claims: Claims, listed: Ints) -> dict[int, list[int]]:
    """For each listed claim, the other holders' claims to the same person for the same passages."""
    faces = claims.faces[listed]
    shared = (faces @ faces.T).tocoo()
    own, one, other = shared.diagonal(), listed[shared.row], listed[shared.col]
    compete = (one != other) & (claims.person[one] == claims.person[other])
    compete &= shared.data > RIVAL_OVERLAP * np.minimum(own[shared.row], own[shared.col])
    rivals = defaultdict(list)
    for claim, rival in zip(one[compete].tolist(), other[compete].tolist(), strict=True):
        rivals[claim].append(rival)
    return rivals
