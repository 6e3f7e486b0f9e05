"""Say for each ID what is known: its state, the reason, and its profile or shortlist."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from central.inference.arrays import NOBODY, Bools, Floats, Ints, highest, members
from central.inference.assessment import Assessment, confirmed_credentials
from central.inference.credentials import Credential
from central.inference.evidence import REFUSED, SWIPE
from central.inference.ownership import SHORTLIST, Ownership
from central.inference.parameters import Threshold
from central.inference.people import person_name
from central.inference.protection import protection_by
from central.inference.results import CandidateResult, IdentityResult, IdentityState
from central.inference.salience import salience
from protocol.messages import NO_CARD

PROFILE_TRACKS = 12
MIN_SALIENT = 3
Shown = list[tuple[int, float]]  # tracks, each with its chance


@dataclass(frozen=True)
class IdentityDescriber:
    assessment: Assessment
    ownerships: Sequence[tuple[Ownership, int]]  # each descriptor model's, with the number of its first person

    def describe(self, caught: Floats) -> tuple[list[IdentityResult], list[CandidateResult]]:
        timeline, people = self.assessment.stage.timeline, self.assessment.people
        credentials, tracks, number = timeline.credentials.issues, timeline.evidence.tracks, self._credential
        salient = np.flatnonzero(np.bincount(self.assessment.stage.timing.pairs.read[self._plausible]))
        attendance = salience(number[salient], self.assessment.read_observation[salient], len(credentials))
        last_seen_s = highest(timeline.credentials.of_signal, timeline.evidence.signals.end_s, len(credentials))
        swiped = np.where((timeline.reads.kind == SWIPE) & ~timeline.read_stuck, number, NOBODY)
        protections = protection_by(swiped, len(credentials), self.assessment, caught)
        confirmed: dict[Credential, list[int]] = {}
        for face, credential in confirmed_credentials(timeline):
            confirmed.setdefault(credential, []).append(face)
        owners: dict[int, list[tuple[int, float]]] = {}
        for link in people.links:
            if link.confidence:
                owners.setdefault(link.credential.holder, []).append((link.person, link.confidence))

        identities, candidates = [], []
        for each, credential in enumerate(credentials):
            seen_s = max([last_seen_s[each], *tracks.start_s[confirmed.get(credential, [])]])
            if not seen_s or credential.badge == NO_CARD:
                continue
            observations, noise = int(attendance.observations[each]), round(float(attendance.noise[each]), 3)
            state: IdentityState = "linked"
            person, confidence, reason, shown = None, 0.0, "", []
            if not credential.learnable:
                state, reason = "unlisted", "No consent is in force for this ID, so its face is not learned."
            elif found := owners.get(credential.holder):
                person, confidence = people.names[found[0][0]], found[0][1]
                shown = self._profile(credential, sorted({who for who, _ in found}))
            elif credential in confirmed:  # by a track with no usable face
                person, confidence = self._confirmed_names[credential.holder], 1.0
            else:
                state, reason, confidence, shown = self._unlinked(credential.holder, observations, noise)
                shown = shown or self._likeliest_faces(each)
            key, figures = (credential.badge, credential.since_s), (observations, noise, round(confidence, 4))
            identities.append(
                IdentityResult._make((*key, state, person, *figures, reason, float(seen_s), *protections[each]))
            )
            candidates += [
                CandidateResult(*key, rank, int(tracks.row[face]), round(chance, 3))
                for rank, (face, chance) in enumerate(shown)
            ]
        return identities, candidates

    def _unlinked(self, holder: int, observations: int, noise: float) -> tuple[IdentityState, str, float, Shown]:
        """The state, its reason, the confidence and the shortlist."""
        if not observations or not self.ownerships:
            return (
                "learning",
                "No usable face has been seen with this ID. It needs passages in front of a camera.",
                0,
                [],
            )
        best, first = max(self.ownerships, key=lambda each: (each[0].sharers[holder], each[0].confidence[holder]))
        options, users = best.shortlists[holder], best.users
        if best.sharers[holder]:
            options = sorted(
                ((users.person[each], users.share[each]) for each in np.flatnonzero(users.holder == holder)),
                key=lambda each: -each[1],
            )
        faces = [(self._faces[first + person], chance) for person, chance in options if chance >= 0.005]
        shown = [(int(own[0]), chance) for own, chance in faces if len(own)]
        return *_why_not(best, holder, observations, noise), float(best.confidence[holder]), shown

    def _profile(self, credential: Credential, people: list[int]) -> Shown:
        """The best tracks of each of the holder's looks."""
        start_s, shown = self.assessment.stage.timeline.evidence.tracks.start_s, []
        for faces in (self._faces[person] for person in people):
            covered = start_s[faces] >= max(credential.since_s, credential.learn_from_s)
            shown += faces[covered & (start_s[faces] < credential.until_s)][:PROFILE_TRACKS].tolist()
        return list(zip(shown, self.assessment.posterior.confidence[shown].tolist(), strict=True))

    def _likeliest_faces(self, credential: int) -> Shown:
        """For an ID with no recurring face, the faces that fit its reads' times best. None is likely, as yet."""
        timeline, pairs, own = (
            self.assessment.stage.timeline,
            self.assessment.stage.timing.pairs,
            self._pairs[credential],
        )
        own = own[timeline.reads.consented[timeline.reads.holder[pairs.read[own]]]]
        faces = dict.fromkeys(pairs.face[own[np.argsort(-pairs.odds[own], kind="stable")][:SHORTLIST]].tolist())
        rejected, holder = timeline.corrections.rejected.tolist(), timeline.credentials.issues[credential].holder
        return [(face, 0.0) for face in faces if [face, holder] not in rejected]

    @cached_property
    def _confirmed_names(self) -> dict[int, str]:
        timeline = self.assessment.stage.timeline
        found = reversed(confirmed_credentials(timeline))
        return {credential.holder: person_name(timeline.evidence.tracks.name_of(face)) for face, credential in found}

    @cached_property
    def _credential(self) -> Ints:
        """(reads,)"""
        timeline = self.assessment.stage.timeline
        return timeline.credentials.of_signal[timeline.read_signal]

    @cached_property
    def _plausible(self) -> Bools:
        """(pairs,) Whether a usable face is near a read that can teach."""
        timeline, pairs = self.assessment.stage.timeline, self.assessment.stage.timing.pairs
        usable = timeline.evidence.tracks.model[pairs.face] != NOBODY
        plausible: Bools = usable & (pairs.odds > 0.05) & (timeline.reads.kind[pairs.read] != REFUSED)
        return plausible

    @cached_property
    def _pairs(self) -> list[Ints]:
        """Each credential's plausible pairs."""
        stage = self.assessment.stage
        number = np.where(self._plausible, self._credential[stage.timing.pairs.read], NOBODY)
        return members(number, len(stage.timeline.credentials.issues))

    @cached_property
    def _faces(self) -> list[Ints]:
        """Each person's sure tracks, best first."""
        posterior, quality = self.assessment.posterior, self.assessment.stage.timeline.evidence.tracks.quality
        order = np.argsort(-quality * posterior.confidence**20, kind="stable")
        person = np.where(posterior.confidence >= Threshold.sure, posterior.person, NOBODY)
        return [order[own] for own in members(person[order], len(self.assessment.people.names))]


def _why_not(ownership: Ownership, holder: int, observations: int, noise: float) -> tuple[IdentityState, str]:
    chances = [chance for _, chance in ownership.shortlists[holder]]
    if ownership.sharers[holder] > 2:
        return "shared", "Several people use it. Its regular faces are known, and a new one is reported."
    if observations < MIN_SALIENT:
        return "learning", f"Seen with a face only {'once' if observations == 1 else 'twice'}. It needs more passages."
    if ownership.sharers[holder]:
        return (
            "ambiguous",
            "Two faces take turns with it: it is shared, or its holder's look changes. Merge or confirm.",
        )
    if (noise == 1 or ownership.contested[holder] > 0.02) and sum(chances) > 0.3:
        return (
            "ambiguous",
            "It comes together with another ID, and timing does not part them. It needs a passage alone.",
        )
    if len(chances) > 1 and chances[1] > 0.02 and sum(chances) > 0.5:
        return "ambiguous", "More than one face fits its passages. It needs a passage by its holder alone."
    if ownership.hits[holder] < observations / 2:
        return (
            "learning",
            f"No face recurs in most of its {observations} observations. It may be shared, or filmed badly.",
        )
    return "learning", "One face recurs, but not yet often enough to rule out chance. It needs more passages."
