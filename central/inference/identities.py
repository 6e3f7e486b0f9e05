"""Say for each ID what is known: its state, the reason, and its profile or shortlist."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from central.inference.arrays import NOBODY, Bools, Floats, Ints, highest, members
from central.inference.credentials import Issue
from central.inference.observations import Observations
from central.inference.ownership import Ownership
from central.inference.results import (
    CandidateResult,
    IdentityResult,
)
from central.inference.salience import salience
from central.inference.scene import Pairs

PROFILE_TRACKS = 12
MIN_CANDIDATE_CHANCE = 0.005
MIN_SALIENT = 3
MIN_PAIR_ODDS = 0.05  # by timing, for a usable face to count as near a sighting


@dataclass(frozen=True)
class Standing:
    """What one model has found."""

    ownership: Ownership
    names: Sequence[str]
    faces: Sequence[Ints]  # each person's sure faces, best first
    chance: Floats  # (faces,)


def describe_identities(
    seen: Observations, standings: Sequence[Standing], linked: dict[int, tuple[str, float]]
) -> tuple[list[IdentityResult], list[CandidateResult]]:
    """`linked` gives each linked holder's person and confidence."""
    issues, identities, candidates = seen.credentials.issues, [], []
    pairs = seen.timing.pairs()
    plausible = (seen.evidence.tracks.model[pairs.face] != NOBODY) & (pairs.odds > MIN_PAIR_ODDS)
    counts, noise, last_seen_s = _attendance(seen, pairs.sighting[plausible])
    likeliest = _likeliest_faces(seen, pairs, plausible)
    for number in np.flatnonzero(last_seen_s > 0).tolist():
        issue, observations = issues[number], int(counts[number])
        best = max(standings, key=lambda each: each.ownership.owners.confidence[issue.holder], default=None)
        person, confidence, shown = None, 0.0, []
        if not issue.learnable:
            state, reason = "unlisted", "No consent is in force for this ID, so its face is not learned."
        elif issue.holder in linked:
            state, reason, (person, confidence) = "linked", "", linked[issue.holder]
            shown = _profile(seen, issue, standings, person)
        else:
            state, reason = _why_not(observations, float(noise[number]), issue.holder, best)
            confidence = float(best.ownership.owners.confidence[issue.holder]) if best else 0
            shown = _shortlist(issue.holder, best) or likeliest[number]
        figures = (observations, round(float(noise[number]), 3), round(confidence, 4))
        identities.append(
            IdentityResult(issue.badge, issue.since_s, state, person, *figures, reason, float(last_seen_s[number]))
        )
        for rank, (face, chance) in enumerate(shown):
            row = int(seen.evidence.tracks.row[face])
            candidates.append(CandidateResult(issue.badge, issue.since_s, rank, row, round(chance, 3)))
    return identities, candidates


def _attendance(seen: Observations, with_faces: Ints) -> tuple[Ints, Floats, Floats]:
    """For each issue: its salient observations, their noise, and when it was last seen."""
    evidence, credentials = seen.evidence, seen.credentials
    issue, count = credentials.of_signal[seen.first_signal], len(credentials.issues)
    salient = np.unique(with_faces)
    salient = salient[evidence.signals.granted[seen.first_signal[salient]]]
    found = salience(issue[salient], seen.numbers[1][salient], count)
    last_seen_s = highest(credentials.of_signal, evidence.signals.end_s, count)
    numbers = {each: number for number, each in enumerate(credentials.issues)}
    for said in evidence.corrections:
        if said.kind in ("is", "kept"):
            time_s = evidence.tracks.start_s[said.track]
            number = numbers[credentials.at(said.badge, time_s)]
            last_seen_s[number] = max(last_seen_s[number], time_s)
    return found.observations, found.noise, last_seen_s


def _why_not(observations: int, noise: float, holder: int, best: Standing | None) -> tuple[str, str]:
    if not observations:
        return "learning", "No usable face has been seen with this ID. It needs passages in front of a camera."
    if observations < MIN_SALIENT:
        times = "once" if observations == 1 else "twice"
        return "learning", f"Seen with a face only {times}. It needs more passages."
    if best and best.ownership.partner[holder] != NOBODY:
        return (
            "ambiguous",
            "Two faces take turns with it: it is shared, or its holder's look changes. Merge or confirm.",
        )
    chances = [chance for _, chance in best.ownership.shortlists[holder]] if best else []
    if best and (noise == 1 or best.ownership.contested[holder] > 0.02) and sum(chances) > 0.3:
        return (
            "ambiguous",
            "It comes together with another ID, and timing does not part them. It needs a passage alone.",
        )
    if len(chances) > 1 and chances[1] > 0.02 and sum(chances) > 0.5:
        return "ambiguous", "More than one face fits its passages. It needs a passage by its holder alone."
    if not best or best.ownership.hits[holder] < observations / 2:
        return (
            "learning",
            f"No face recurs in most of its {observations} observations. It may be shared, or filmed badly.",
        )
    return "learning", "One face recurs, but not yet often enough to rule out chance. It needs more passages."


def _profile(seen: Observations, issue: Issue, standings: Sequence[Standing], person: str) -> list[tuple[int, float]]:
    start_s = seen.evidence.tracks.start_s
    shown = []
    for standing in standings:
        who = standing.ownership.owners.person[issue.holder]
        if who != NOBODY and standing.names[who] == person:
            faces = (face for face in standing.faces[who].tolist() if issue.covers(start_s[face]))
            shown += [(face, float(standing.chance[face])) for face in islice(faces, PROFILE_TRACKS)]
    return shown


def _shortlist(holder: int, best: Standing | None) -> list[tuple[int, float]]:
    if not best:
        return []
    chances = dict(best.ownership.shortlists[holder])
    if (partner := int(best.ownership.partner[holder])) != NOBODY:
        chances = {int(best.ownership.owners.person[holder]): 0.5, partner: 0.5}
    listed = [(best.faces[person], chance) for person, chance in chances.items()]
    return [(int(faces[0]), chance) for faces, chance in listed if len(faces) and chance >= MIN_CANDIDATE_CHANCE]


def _likeliest_faces(seen: Observations, pairs: Pairs, plausible: Bools) -> list[list[tuple[int, float]]]:
    """For an issue with no recurring face, the faces that fit its signals' times best. None is likely, as yet."""
    holder, rejected = seen.sightings.holder[pairs.sighting], set(map(tuple, seen.corrections.rejected.tolist()))
    fits = plausible & seen.sightings.learnable[pairs.sighting]
    issue = np.where(fits, seen.credentials.of_signal[seen.first_signal[pairs.sighting]], NOBODY)
    faces = []
    for edges in members(issue, len(seen.credentials.issues)):
        edges = edges[np.argsort(-pairs.odds[edges], kind="stable")][:5]
        found = dict.fromkeys(zip(pairs.face[edges].tolist(), holder[edges].tolist(), strict=True))
        faces.append([(face, 0.0) for face, own in found if (face, own) not in rejected])
    return faces
