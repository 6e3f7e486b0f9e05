"""Arrange the evidence for the learner: sightings, observations, and where a missing swipe counts."""

from collections.abc import Mapping
from datetime import datetime
from functools import cached_property

import numpy as np

from central.config.hours import Hours
from central.config.policy import Policy
from central.inference.arrays import NOBODY, Bools, Floats, Ints, firsts, highest, members, ranges, runs
from central.inference.completeness import by_zone
from central.inference.credentials import Credentials
from central.inference.evidence import Evidence
from central.inference.scene import SWIPE, Corrections, Faces, Scene, Sightings
from central.inference.timing import Delay, Stretches, Timing

# One ID's signals this close in one zone are one sighting: a second try at the reader, or a session's next piece.
REPEAT_S, SESSION_BREAK_S = 8.0, 60.0
OBSERVATION_GAP_S = 4.0
# A swipe counts as missing only if the record is complete this long on each side of the face.
RECORDED_AROUND_S = 3.0


class Observations:
    """What is the same for every model. With `whole`, nothing more will arrive, so everything is closed."""

    def __init__(
        self,
        evidence: Evidence,
        policy: Policy,
        now_s: float,
        delays: Mapping[tuple[str, str], Delay] | None,
        whole: bool,
    ) -> None:
        self.evidence = evidence
        self.credentials = Credentials(evidence, listed=policy.privacy.learn == "listed", now_s=now_s)
        self._records = by_zone(evidence.zones, evidence.spans, evidence.doubts)
        self._form_sightings()
        self.timing = Timing(evidence, self.when, delays)
        self._together = _together(evidence)
        self._check_completeness(whole)
        self.expected = self.on_record & ~_in_open_hours(evidence, policy)

    def scene(self, model: int) -> Scene:
        tracks = self.evidence.tracks
        vectors = self.evidence.vectors.get(model, np.zeros((len(tracks), 0)))
        faces = Faces(vectors, (tracks.model == model) & (model != NOBODY), self.expected, self._together)
        return Scene(faces, self.sightings, self.timing.pairs(), self.corrections)

    @cached_property
    def corrections(self) -> Corrections:
        """The latest word on each track and holder, or on each two tracks, stands. An operator's beats a keepsake's."""
        about_holders: dict[tuple[int, int], str] = {}
        about_tracks: dict[tuple[int, int], str] = {}
        for said in sorted(self.evidence.corrections, key=lambda said: said.kind != "kept"):
            if said.kind in ("merge", "split"):
                about_tracks[min(said.track, said.other_track), max(said.track, said.other_track)] = said.kind
                continue
            time_s = self.evidence.tracks.start_s[said.track]
            if (issue := self.credentials.at(said.badge, time_s)).covers(time_s):
                about_holders.pop((said.track, issue.holder), None)
                about_holders[said.track, issue.holder] = "is" if said.kind == "kept" else said.kind
        confirmed, rejected = _pairs(about_holders, "is"), _pairs(about_holders, "is-not")
        return Corrections(confirmed, rejected, _pairs(about_tracks, "merge"), _pairs(about_tracks, "split"))

    @cached_property
    def numbers(self) -> tuple[Ints, Ints]:
        """The observation of each track and each sighting. A Wi-Fi session is one by itself."""
        tracks, when = self.evidence.tracks, self.when
        delay_s = np.zeros(len(self.evidence.zones))
        delay_s[tracks.zone] = self.delay_s(tracks.camera)
        alone = len(delay_s) + np.arange(len(when.zone))
        observation = runs(
            np.append(tracks.zone, np.where(when.kind == SWIPE, when.zone, alone)),
            np.append(tracks.start_s, when.start_s + delay_s[when.zone]),
            np.append(tracks.end_s, when.end_s + delay_s[when.zone]) + OBSERVATION_GAP_S,
        )
        return observation[: len(tracks)], observation[len(tracks) :]

    def delay_s(self, camera: Ints) -> Floats:
        return np.array([delay.mean_s for delay in self.timing.delays])[camera]

    def _form_sightings(self) -> None:
        """A signal that may not be learned from gets a holder of its own: it stays a valid swipe, and links nobody."""
        signals, credentials = self.evidence.signals, self.credentials
        issue, count = credentials.of_signal, credentials.holder_count
        holder = np.array([each.holder for each in credentials.issues], int)[issue]
        consented = signals.start_s >= np.array([each.learn_from_s for each in credentials.issues])[issue]
        believed = signals.granted.copy()
        for record, own in zip(self._records, members(signals.zone, len(self._records)), strict=True):
            believed[own] &= ~record.doubtful(signals.start_s[own], signals.end_s[own])
        holder = np.where(believed, holder + count * ~consented, 2 * count + np.cumsum(~believed) - 1)

        gap_s = np.where(signals.kind == SWIPE, REPEAT_S, SESSION_BREAK_S)
        same = np.unique((holder * len(self._records) + signals.zone) * 2 + signals.kind, return_inverse=True)[1]
        self.of_signal = runs(same, signals.start_s, signals.end_s + gap_s)
        self.first_signal = first = firsts(self.of_signal)
        end_s = highest(self.of_signal, signals.end_s, len(first))
        zone, start_s, watched = signals.zone[first], signals.start_s[first], holder[first] < count
        for record, own in zip(self._records, members(zone, len(self._records)), strict=True):
            watched[own] &= record.recorded("camera", start_s[own], end_s[own])
        self.when = Stretches(zone, start_s, end_s, signals.kind[first], watched)
        holders = 2 * count + int((~believed).sum())
        self.sightings = Sightings(holder[first], signals.kind[first], holder[first] < count, holders)

    def _check_completeness(self, whole: bool) -> None:
        tracks = self.evidence.tracks
        wait_s = np.array([delay.wait_s for delay in self.timing.delays])[tracks.camera]
        swipe_s = (tracks.start_s + tracks.end_s) / 2 - self.delay_s(tracks.camera)
        self.closed, self.on_record = np.full(len(tracks), whole), tracks.entering & ~tracks.keepsake
        for record, own in zip(self._records, members(tracks.zone, len(self._records)), strict=True):
            self.closed[own] |= tracks.end_s[own] + wait_s[own] <= record.closed_s
            logged = record.recorded("swipe", swipe_s[own] - RECORDED_AROUND_S, swipe_s[own] + RECORDED_AROUND_S)
            self.on_record[own] &= logged & ~record.doubtful(tracks.start_s[own], tracks.end_s[own])
        self.on_record &= self.closed


def _in_open_hours(evidence: Evidence, policy: Policy) -> Bools:
    tracks, is_open = evidence.tracks, np.zeros(len(evidence.tracks), bool)
    for zone in policy.zones:
        if zone.open_hours and zone.name in evidence.zones:
            hours, own = list(map(Hours.parse, zone.open_hours)), tracks.zone == evidence.zones.index(zone.name)
            moments = (datetime.fromtimestamp(time_s, policy.timezone) for time_s in tracks.start_s[own].tolist())
            is_open[own] |= np.array([any(moment in each for each in hours) for moment in moments], bool)
    return is_open


def _pairs(said: Mapping[tuple[int, int], str], kind: str) -> Ints:
    return np.array([pair for pair in said if said[pair] == kind], int).reshape(-1, 2)


def _together(evidence: Evidence) -> Ints:
    """(n, 2) tracks that one camera saw at once."""
    tracks, found = evidence.tracks, [np.zeros((0, 2), int)]
    for own in members(tracks.camera, len(evidence.cameras)):
        one, other = ranges(np.arange(1, len(own) + 1), np.searchsorted(tracks.start_s[own], tracks.end_s[own]))
        found.append(np.column_stack([own[one], own[other]]))
    return np.vstack(found)
