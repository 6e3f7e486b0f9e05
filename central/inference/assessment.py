"""From a posterior to the rows of the store. Rebuilds and live classification both end here."""

from zlib import crc32

import numpy as np

from central.inference.alerts import AlertBuilder, Takeovers
from central.inference.arrays import NOBODY, Bools, Ints, Texts, best_of_each, firsts, runs, select, take, totals
from central.inference.association import Posterior
from central.inference.credentials import Credential
from central.inference.evidence import SWIPE, WIFI
from central.inference.parameters import Threshold
from central.inference.people import People, give_ids, name_tracks, person_name, possible_journeys
from central.inference.results import EventResults, Proposals, SwipeResults, TrackResults
from central.inference.stage import Stage
from central.inference.suspicion import suspect
from central.inference.timeline import Timeline

OBSERVATION_GAP_S = 4.0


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
        builder = AlertBuilder(timeline, timing, self._scene, posterior, self.suspicion)
        self.threshold = threshold or builder.choose_threshold(self.judged)
        alerts = builder.build(self.judged, stage.closed, self.threshold)
        self.alerts, self.takeovers = builder.with_takeovers(alerts, people.names, takeovers)
        self.track_observation, self.read_observation = self._observations()

    def followed(self) -> Bools:
        """(tracks,) Those of someone with a standing alert above `low`, who is followed from day to day."""
        evidence, person = self.stage.timeline.evidence, self.posterior.person
        followed = np.isin(evidence.tracks.row, [row for row, stands in evidence.alerted.items() if stands])
        for face, alert in self.alerts.items():
            is_new = alert.track not in evidence.alerted and not evidence.tracks.retained[face]
            followed[face] |= is_new and alert.severity != "low"
        return followed | np.isin(person, person[followed & (person != NOBODY)])

    def results(self, followed: Bools) -> EventResults:
        names = self._observation_names()
        return EventResults(self._tracks(names, followed), self._swipes(names), self._proposals())

    def _proposals(self) -> Proposals:
        timeline, pairs, suspicion = self.stage.timeline, self._scene.pairs, self.suspicion
        rows = timeline.evidence.tracks.row
        rightful = (self.posterior.made - suspicion.wrong) * (self._scene.pair_kind == SWIPE)
        own = best_of_each(pairs.face, rightful)
        own = own[rightful[own] > 0.5]
        signal = np.full(len(rows), NOBODY)
        signal[pairs.face[own]] = timeline.evidence.signals.row[timeline.read_signal[pairs.read[own]]]
        chance = 1 - np.maximum(suspicion.blame, suspicion.counted)
        chance[[face for face, alert in self.alerts.items() if alert.lost]] = 0
        has_word = self.judged & ~suspicion.repeated
        has_word[list(self.alerts)] = True
        judged = np.flatnonzero(has_word)[np.argsort(rows[has_word])]
        return Proposals(list(self.alerts.values()), rows[judged], chance[judged], signal[judged], self.threshold)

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
        confidence[confidence == 0] = np.nan
        entered_s = np.where(self.suspicion.entered, timeline.passage_s, np.nan)
        columns = tracks.row, observations[self.track_observation], names, badges, confidence.round(3), entered_s
        return select(TrackResults(*columns), np.argsort(tracks.row))

    def _swipes(self, observations: Texts) -> SwipeResults:
        timeline, timing, pairs, made = self.stage.timeline, self.stage.timing, self._scene.pairs, self.posterior.made
        tracks, signals, count = timeline.evidence.tracks, timeline.evidence.signals, len(timeline.read_zone)
        face, chance = np.full(count, NOBODY), np.full(count, np.nan)
        best = best_of_each(pairs.read, made)
        best = best[made[best] > 0.5]
        face[pairs.read[best]], chance[pairs.read[best]] = pairs.face[best], made[best]
        clear = ((tracks.model != NOBODY) & ~tracks.hidden)[pairs.face]
        verified = totals(pairs.read, clear & (self.posterior.owned >= Threshold.sure), count) > 0
        accused = {alert.signal: each for each, alert in self.alerts.items() if alert.signal}
        for wrong in np.flatnonzero(np.isin(signals.row[timeline.read_signal], list(accused))).tolist():
            if (each := accused[signals.row[timeline.read_signal[wrong]]]) != face[wrong]:
                face[wrong], chance[wrong] = each, 0.5
        swipes = np.flatnonzero(signals.kind != WIFI)
        swipes = swipes[np.argsort(signals.row[swipes])]
        read, delay_s = timeline.read_of_signal[swipes], timing.read_delay_s.round()
        rows, names = take(tracks.row, face[read], NOBODY), observations[self.read_observation[read]]
        return SwipeResults(signals.row[swipes], names, rows, chance[read].round(2), verified[read], delay_s[read])

    def _observations(self) -> tuple[Ints, Ints]:
        """Number the observations: runs of tracks and swipes at one door. A Wi-Fi session is one by itself."""
        timeline, timing, tracks = self.stage.timeline, self.stage.timing, self.stage.timeline.evidence.tracks
        delay_s = timing.read_delay_s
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
