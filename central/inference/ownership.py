"""Choose each holder's person from the claims, and say how sure that is against every other explanation."""

from dataclasses import dataclass

import numpy as np

from central.inference.arrays import NOBODY, Floats, Ints, best_of_each, members
from central.inference.assignment import Likeness
from central.inference.claims import Claims
from central.inference.contest import Contest
from central.inference.corrections import confirmed_owners, corrected_log_odds
from central.inference.scene import Grouping, Owners, Scene

SHORTLIST = 5
VOUCHED_HITS = 2  # what a confirmed track counts for
HOPELESS_LOG_ODDS = -12.0
# A person who reached these odds before another first used the ID stays its owner, however long the other keeps it.
ESTABLISHED_LOG_ODDS = 9.0
# A second face that swipes this often, and at least this share of what the first does, may be the holder with
# other glasses or hair. Raising them accuses a regular borrower for longer, and such holders too.
SHARED_HITS, SHARED_PART, SHARED_CONFIDENCE = 1.7, 0.3, 0.6
# The least odds of that face's own claim. Raising them stops chance company from unsettling a link.
SHARED_LOG_ODDS, SHARED_COLLEAGUE_LOG_ODDS = -7.0, 8.0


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
    contest = Contest(claims, log_odds, options)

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
    partner = _partners(claims, log_odds, contest, Owners(person, confidence))
    shared = (partner != NOBODY) | np.isin(person, partner)
    confidence = np.where(shared, np.minimum(confidence, SHARED_CONFIDENCE), confidence)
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


def _partners(claims: Claims, log_odds: Floats, contest: Contest, owners: Owners) -> Ints:
    """For each holder, a face that keeps coming with the ID when the likeliest person does not.

    A colleague who does so without their own ID is a borrower, not a partner.
    """
    first = np.full(len(owners.person), NOBODY)
    first[list(contest.chosen)] = list(contest.chosen.values())
    first = first[claims.holder]
    often = claims.hits > np.maximum(SHARED_HITS, SHARED_PART * claims.hits[first])
    others = (first != NOBODY) & (claims.person != claims.person[first])
    colleague = np.isin(claims.person, owners.person[owners.confidence > 0.5])
    second: Ints = np.flatnonzero(
        often & others & (log_odds > np.where(colleague, SHARED_COLLEAGUE_LOG_ODDS, SHARED_LOG_ODDS))
    )
    second = second[[not colleague[each] or contest.lost(each) for each in second.tolist()]]
    together = claims.sightings[second].multiply(claims.sightings[first[second]]).sum(axis=1)
    second = second[together < 0.2 * claims.hits[second]]
    second = second[best_of_each(claims.holder[second], claims.hits[second])]
    partner = np.full(len(owners.person), NOBODY)
    partner[claims.holder[second]] = claims.person[second]
    return partner
