"""From a posterior to the rows of the store. Rebuilds and live classification both end here."""

from zlib import crc32

import numpy as np

from central.inference.alerts import AlertBuilder, Takeovers, choose_threshold
from central.inference.arrays import (
    NOBODY,
    Bools,
    Ints,
    Texts,
    best_of_each,
    firsts,
    runs,
    select,
    take,
    totals,
)
from central.inference.association import Posterior
from central.inference.clock import STRANGER
from central.inference.completeness import Completeness
from central.inference.credentials import Credential
from central.inference.evidence import SWIPE, WIFI
from central.inference.parameters import Threshold
from central.inference.people import People, card_users, give_ids, name_tracks, person_name, possible_journeys
from central.inference.results import EventResults, Proposals, SwipeResults, TrackResults
from central.inference.scene import Faces, Scene
from central.inference.suspicion import suspect
from central.inference.timeline import Timeline
from central.inference.timing import Timing

OBSERVATION_GAP_S = 4.0
RECORDED_AROUND_S = 3.0  # a swipe counts as missing only if the record is complete this long on each side


class Stage:
    """The timeline with its timing: the scenes that they make, and which tracks can be judged.

    With `whole`, nothing more will arrive, so everything is closed.
    """

    def __init__(self, timeline: Timeline, timing: Timing, *, whole: bool) -> None:
        self.timeline, self.timing, tracks = timeline, timing, timeline.evidence.tracks
        swipe_s = timeline.passage_s - timing.delay_s
        around_s = swipe_s - RECORDED_AROUND_S, swipe_s + RECORDED_AROUND_S
        wait_s = np.array([camera.wait_s for camera in timing.latest()])[tracks.camera]
        closed_s = np.array([record.closed_s for record in timeline.records])[tracks.zone]
        self.closed: Bools = (tracks.end_s + wait_s <= closed_s) | whole
        logged = timeline.ask(lambda record, *stretch: record.recorded("swipe", *stretch), tracks.zone, *around_s)
        doubtful = timeline.ask(Completeness.doubtful, tracks.zone, tracks.start_s, tracks.end_s)
        self.on_record: Bools = logged & ~doubtful
        excused = timeline.in_open_hours | timeline.ask(Completeness.swipes_may_be_missing, tracks.zone, *around_s)
        self.owes: Bools = self.on_record & timing.in_step & ~excused

    def scene(self, model: int, *, learning: bool = False) -> Scene:
        """In `learning`, a track owes nothing if its swipe may be yet to come, or have expired."""
        timeline, tracks = self.timeline, self.timeline.evidence.tracks
        faces = Faces(
            vectors=timeline.evidence.vectors.get(model, np.zeros((len(tracks), 0))),
            usable=(tracks.model == model) & (model != NOBODY),
            quality=tracks.quality,
            covered=tracks.hidden,
            owes=self.owes & self.closed & ~tracks.retained if learning else self.owes,
            together=timeline.together,
            place=np.where(tracks.crossed, NOBODY, tracks.zone),
            time_s=timeline.passage_s,
        )
        return Scene(faces, timeline.reads, self.timing.pairs, timeline.corrections)

    def check_clocks(self, posterior: Posterior, people: People) -> bool:
        """Whether, now that people are known, a clock turns out to have moved. If so, the timing has changed."""
        timeline, pairs = self.timeline, self.timing.pairs
        # One person may have several looks and IDs, so both go by name.
        same = np.unique(np.array(people.names, str), return_inverse=True)[1]
        owners, owner = card_users(people.links, owners_only=True), np.full(len(timeline.reads.consented) + 1, NOBODY)
        owner[owners.holder] = same[owners.person]
        person = take(same, posterior.person, STRANGER)
        person = np.where(np.isin(person, owner), person, STRANGER)
        person[timeline.evidence.tracks.model == NOBODY] = NOBODY
        unswiped = totals(pairs.face, posterior.owned, len(person)) < 0.5
        return self.timing.check_clocks(owner[timeline.reads.holder], person, unswiped)


class Assessment:
    """Everything that is concluded about the events. Without a `threshold`, it is chosen from the site's setting."""

    def __init__(
        self, stage: Stage, posterior: Posterior, people: People, threshold: float | None, takeovers: Takeovers
    ) -> None:
        self.stage, self.posterior, self.people = stage, posterior, people
        self._scene, timeline, timing = stage.scene(NOBODY), stage.timeline, stage.timing
        self.judged = stage.closed & stage.on_record & timing.in_step
        posterior.stranger[timeline.corrections.confirmed[:, 0]] = 0
        self.suspicion = suspect(timeline, timing, self._scene, posterior, people)
        if threshold is None:
            tracks, swipes = timeline.evidence.tracks, int((timeline.reads.kind == SWIPE).sum())
            grave = (posterior.stranger > 1 - Threshold.colleague) | (
                self.suspicion.unswiped < self.suspicion.blame / 2
            )
            counts = self.judged & grave & ~tracks.retained & (tracks.model != NOBODY)
            threshold = choose_threshold(self.suspicion, counts, swipes, timeline.policy.alerts.false_per_1000)
        self.threshold = threshold
        builder = AlertBuilder(timeline, timing, self._scene, posterior, self.suspicion)
        alerts = builder.build(self.judged, stage.closed, threshold)
        self.alerts, self.takeovers = builder.with_takeovers(alerts, people.names, takeovers)
        self.track_observation, self.read_observation = self._observations()

    def followed(self) -> Bools:
        """(tracks,) Those of someone with a standing alert above `low`, who is followed from day to day."""
        evidence, person = self.stage.timeline.evidence, self.posterior.person
        followed = np.isin(evidence.tracks.row, [row for row, stands in evidence.alerted.items() if stands])
        for face, alert in self.alerts.items():
            followed[face] |= alert.severity != "low" and not (
                alert.track in evidence.alerted or evidence.tracks.retained[face]
            )
        return followed | np.isin(person, person[followed & (person != NOBODY)])

    def results(self, followed: Bools) -> EventResults:
        names = self._observation_names()
        tracks, pairs = self.stage.timeline.evidence.tracks, self._scene.pairs
        rightful = (self.posterior.made - self.suspicion.wrong) * (self._scene.pair_kind == SWIPE)
        best, signal = best_of_each(pairs.face, rightful), np.full(len(tracks), NOBODY)
        best = best[rightful[best] > 0.5]
        signal[pairs.face[best]] = self.stage.timeline.evidence.signals.row[
            self.stage.timeline.read_signal[pairs.read[best]]
        ]
        chance = 1 - np.maximum(self.suspicion.blame, self.suspicion.counted)
        chance[[face for face, alert in self.alerts.items() if alert.lost]] = 0
        judged = np.flatnonzero(
            self.judged & ~self.suspicion.repeated | np.isin(np.arange(len(tracks)), list(self.alerts))
        )
        judged = judged[np.argsort(tracks.row[judged])]
        proposals = Proposals(
            list(self.alerts.values()), tracks.row[judged], chance[judged], signal[judged], self.threshold
        )
        return EventResults(self._tracks(names, followed), self._swipes(names), proposals)

    def _tracks(self, observations: Texts, followed: Bools) -> TrackResults:
        timeline, people, tracks = self.stage.timeline, self.people, self.stage.timeline.evidence.tracks
        posterior = possible_journeys(timeline, self.posterior)
        link, confidence = give_ids(timeline, self._scene.pairs, posterior, people)
        names = name_tracks(timeline, posterior, people, followed | (link != NOBODY))
        badges = take(np.array([each.credential.badge for each in people.links], object), link, None)
        owners = {each.credential.holder: people.names[each.person] for each in people.links if each.confidence}
        for face, credential in confirmed_credentials(timeline):
            names[face] = owners.setdefault(credential.holder, person_name(tracks.name_of(face)))
            badges[face], confidence[face] = credential.badge, 1
        confidence, entered_s = (
            np.where(confidence > 0, confidence, np.nan),
            np.where(self.suspicion.entered, timeline.passage_s, np.nan),
        )
        columns = tracks.row, observations[self.track_observation], names, badges, confidence.round(3), entered_s
        return select(TrackResults(*columns), np.argsort(tracks.row))

    def _swipes(self, observations: Texts) -> SwipeResults:
        timeline, timing, pairs, made = self.stage.timeline, self.stage.timing, self._scene.pairs, self.posterior.made
        tracks, signals, count = timeline.evidence.tracks, timeline.evidence.signals, len(timeline.read_zone)
        face, chance, verified, delay_s = (
            np.full(count, NOBODY),
            np.zeros(count),
            np.zeros(count, bool),
            np.zeros(count),
        )
        best = best_of_each(pairs.read, made)
        best = best[made[best] > 0.5]
        face[pairs.read[best]], chance[pairs.read[best]] = pairs.face[best], made[best]
        clear = ((tracks.model != NOBODY) & ~tracks.hidden)[pairs.face]
        verified[pairs.read[clear & (self.posterior.owned >= Threshold.sure)]] = True
        accused = {alert.signal: each for each, alert in self.alerts.items() if alert.signal}
        for wrong in np.flatnonzero(np.isin(signals.row[timeline.read_signal], list(accused))).tolist():
            if (each := accused[signals.row[timeline.read_signal[wrong]]]) != face[wrong]:
                face[wrong], chance[wrong] = each, 0.5
        delay_s[timing.slot_read] = timing.slot_delay_s
        swipes = np.flatnonzero(signals.kind != WIFI)
        swipes = swipes[np.argsort(signals.row[swipes])]
        read, chance = timeline.read_of_signal[swipes], np.where(face == NOBODY, np.nan, chance.round(2))
        of_read = observations[self.read_observation], take(tracks.row, face, NOBODY), chance, verified, delay_s.round()
        return SwipeResults(signals.row[swipes], *(column[read] for column in of_read))

    def _observations(self) -> tuple[Ints, Ints]:
        """Number the observations: runs of tracks and swipes at one door. A Wi-Fi session is one by itself."""
        timeline, timing, tracks = self.stage.timeline, self.stage.timing, self.stage.timeline.evidence.tracks
        delay_s = np.zeros(len(timeline.read_zone))
        delay_s[timing.slot_read] = timing.slot_delay_s
        alone = (timeline.reads.kind == WIFI) | timeline.read_stuck
        observation = runs(
            np.append(tracks.zone, np.where(alone, len(timeline.records) + np.arange(len(alone)), timeline.read_zone)),
            np.append(tracks.start_s, timeline.read_start_s + delay_s),
            np.append(tracks.end_s, timeline.read_end_s + delay_s) + OBSERVATION_GAP_S,
        )
        return observation[: len(tracks)], observation[len(tracks) :]

    def _observation_names(self) -> Texts:
        """From each one's first event. They begin with its time, so that the store's index grows at its end."""
        timeline, evidence = self.stage.timeline, self.stage.timeline.evidence
        names = np.append(evidence.tracks.name, evidence.signals.name[timeline.read_signal])
        first = firsts(np.append(self.track_observation, self.read_observation))
        start_s = np.append(evidence.tracks.start_s, timeline.read_start_s)[first].astype(int)
        named = zip(names[first].tolist(), start_s.tolist(), strict=True)
        return np.array([f"o{time_s:x}{crc32(name):08x}" for name, time_s in named], object)


def confirmed_credentials(timeline: Timeline) -> list[tuple[int, Credential]]:
    """Each confirmed track with its credential. It has that ID even with no usable face."""
    standing, start_s = set(map(tuple, timeline.corrections.confirmed.tolist())), timeline.evidence.tracks.start_s
    said = [each for each in timeline.evidence.corrections if each.kind in ("is", "kept")]
    found = [(each.track, timeline.credentials.at(each.badge, start_s[each.track])) for each in said]
    return [(face, credential) for face, credential in found if (face, credential.holder) in standing]
