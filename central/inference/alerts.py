"""Turn suspicions into alerts: the threshold, each one's kind and severity, and the incidents that they form."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from central.alert_kinds import AlertKind, Severity
from central.inference.arrays import NOBODY, Bools, Ints, best_of_each, has_near, highest, members, runs, totals
from central.inference.association import Posterior
from central.inference.evidence import REFUSED, SWIPE
from central.inference.parameters import Gap, Threshold
from central.inference.results import ProposedAlert
from central.inference.scene import Scene
from central.inference.suspicion import Suspicion
from central.inference.timeline import Timeline
from central.inference.timing import Timing
from protocol.messages import event_name

FEWEST_SWIPES = 500  # a younger site gets this many swipes' allowance, or one doubtful alert would use it all
# For a card and a person who has used it wrongly: the first alert's name, and whether the holder has lost it to them.
Takeovers = Mapping[tuple[str, str], tuple[str, bool]]


@dataclass(frozen=True)
class AlertBuilder:
    timeline: Timeline
    timing: Timing
    scene: Scene
    posterior: Posterior
    suspicion: Suspicion

    def choose_threshold(self, judged: Bools) -> float:
        """The least chance at which the expected mistakes among alerts above `low` stay within the site's allowance.

        Where faces are so clear that the allowance is not used, it still stops at odds of one to twice the setting.
        """
        tracks, blame = self.timeline.evidence.tracks, self.suspicion.blame
        false_per_1000 = self.timeline.policy.alerts.false_per_1000
        swipes = max(int((self.timeline.reads.kind == SWIPE).sum()), FEWEST_SWIPES)
        grave = (self.posterior.stranger > 1 - Threshold.colleague) | (self.suspicion.unswiped < blame / 2)
        chances = np.sort(blame[judged & grave & ~tracks.retained & (tracks.model != NOBODY) & (blame > 0.001)])[::-1]
        too_many = chances[np.cumsum(1 - chances) > false_per_1000 * swipes / 1000]
        return max(min(float(too_many.max(initial=0)) + 1e-9, Threshold.sure), 1 / (1 + 2 * false_per_1000))

    def build(self, judged: Bools, closed: Bools, threshold: float) -> dict[int, ProposedAlert]:
        """By track. A lost card's user needs only to be `closed`, and everyone else to be `judged`."""
        tracks, suspicion = self.timeline.evidence.tracks, self.suspicion
        # An alert on a face stands on its own chance. One by count needs only be sure that someone there is extra.
        alone = suspicion.blame - suspicion.unswiped * ~suspicion.likeliest
        faceless, timed = tracks.model == NOBODY, np.array([not each.stretch_s for each in self.timing.cameras], bool)
        likely = np.where(self.scene.by_face(suspicion.wrong) > 0.01, threshold, max(threshold, 0.5))
        by_count = suspicion.counted >= Threshold.sure
        # Where the log has no seconds, many faces compete for each swipe, and only little doubt may be left.
        by_face = np.where(
            timed[tracks.camera],
            (alone >= likely) | by_count,
            (alone >= max(threshold, Threshold.high)) & ~suspicion.unlinked,
        )
        chance = np.where(faceless, suspicion.counted, suspicion.blame)
        suspects = np.where(faceless, chance >= max(threshold, 0.5), by_face)
        # Tracks that are not closed yet compete for a swipe too, so that it is not given to two in turn.
        read, chosen = self._wrong_reads(suspects), suspects & judged
        for face, lost, made in self._lost_cards(closed):
            chosen[face], read[face], chance[face] = True, lost, made

        faces = np.flatnonzero(chosen)
        faces = faces[np.lexsort((-chance[faces], read[faces] == NOBODY))]
        company, alerts, said = self._in_company(), {}, set[tuple[int, int]]()
        for face in faces[~self._seen_twice(faces, read)].tolist():
            visit = int(suspicion.visit[face])
            alert = self._alert(face, int(read[face]), float(chance[face]), bool(company[face]))
            if (visit, read[face]) not in said and (alert.severity != "low" or alert.chance >= Threshold.sure):
                alerts[face] = alert
                said |= {(visit, read[face]), (visit, NOBODY)}
        return self._with_crowds(dict(sorted(alerts.items())))

    def with_takeovers(
        self, alerts: dict[int, ProposedAlert], names: list[str], known: Takeovers
    ) -> tuple[dict[int, ProposedAlert], Takeovers]:
        """One person's uses of one card are an incident. If its holder has stopped using it, it may be a reissue."""
        timeline, scene, person, uses = self.timeline, self.scene, self.posterior.person, defaultdict(list)
        for face, alert in alerts.items():
            if alert.badge and not (alert.refused or alert.lost) and person[face] != NOBODY:
                uses[alert.badge, names[person[face]]].append(face)
        owned = (self.posterior.owned > 0.5) & (scene.pair_kind == SWIPE)
        last_owned_s = highest(scene.pair_holder[owned], timeline.passage_s[scene.pairs.face[owned]], scene.holders)
        alerts, found = dict(alerts), {}
        for key, faces in uses.items():
            first = alerts[faces[0]]
            taken = bool(last_owned_s[timeline.credentials.at(key[0], first.time_s).holder] < first.time_s)
            taken &= first.track not in timeline.evidence.confirmed_alerts  # then it is a theft, and each use counts
            name, asked = known.get(key, (first.name, False))
            for face in faces:
                alert = alerts.pop(face)
                if alert.name == name and len(faces) > 1:
                    alerts[face] = alert._replace(incident=name, asks_reissue=taken)
                elif alert.name == name:
                    alerts[face] = alert
                elif not (taken and (asked or len(faces) >= Threshold.pattern)):
                    alerts[face] = alert._replace(incident=name)
            found[key] = name, taken and len(faces) + 1 >= Threshold.pattern
        return alerts, found

    def _alert(self, face: int, read: int, chance: float, in_company: bool) -> ProposedAlert:
        timeline, evidence, tracks = self.timeline, self.timeline.evidence, self.timeline.evidence.tracks
        kind = AlertKind.WRONG_FACE if read != NOBODY else AlertKind.TAILGATE if in_company else AlertKind.UNBADGED
        lost, stranger = read != NOBODY and bool(timeline.read_lost[read]), float(self.posterior.stranger[face])
        severity: Severity = "medium"
        if tracks.model[face] != NOBODY and kind != AlertKind.WRONG_FACE and stranger <= 1 - Threshold.colleague:
            severity = "low"
        elif (lost and chance > 0.5) or (
            tracks.model[face] != NOBODY
            and kind != AlertKind.UNBADGED
            and self.suspicion.blame[face] * stranger >= Threshold.high
        ):
            severity = "high"
        place = event_name("a", tracks.name_of(face)), float(tracks.time_s[face]), evidence.zones[tracks.zone[face]]
        alert = ProposedAlert(*place, kind, None, int(tracks.row[face]), severity, round(chance, 3), stranger=stranger)
        if read == NOBODY:
            return alert
        signals, signal = evidence.signals, timeline.read_signal[read]
        badge, refused = evidence.badges[signals.badge[signal]], bool(signals.kind[signal] == REFUSED)
        return alert._replace(badge=badge, signal=int(signals.row[signal]), refused=refused, lost=lost)

    def _wrong_reads(self, chosen: Bools) -> Ints:
        """(tracks,) The read that each chosen face made with another's card, where that is likelier than none."""
        pairs, wrong = self.scene.pairs, self.suspicion.wrong * chosen[self.scene.pairs.face]
        likely = totals(pairs.slot, wrong, 0)[pairs.slot] > self.suspicion.blame[pairs.face] / 4
        options = np.flatnonzero(likely & (wrong > self.suspicion.blame[pairs.face] / 10))
        read, taken = np.full(len(chosen), NOBODY), set()
        for pair in options[np.argsort(-wrong[options], kind="stable")].tolist():
            if read[pairs.face[pair]] == NOBODY and pairs.read[pair] not in taken:
                read[pairs.face[pair]] = pairs.read[pair]
                taken.add(pairs.read[pair])
        return read

    def _lost_cards(self, closed: Bools) -> list[tuple[int, int, float]]:
        """The likeliest track of each read of a lost card, with the read and its chance of having made it."""
        pairs, made = self.scene.pairs, self.posterior.made
        lost = np.flatnonzero(self.timeline.read_lost[pairs.read] & (made > 1 - Threshold.sure))
        lost = lost[best_of_each(pairs.read[lost], made[lost])]
        return [(pairs.face[pair], pairs.read[pair], made[pair]) for pair in lost[closed[pairs.face[lost]]]]

    def _in_company(self) -> Bools:
        timeline, timing, camera = self.timeline, self.timing, self.timeline.evidence.tracks.camera
        company = runs(camera, timeline.passage_s, timeline.passage_s + Gap.group)
        faces, swipes = np.flatnonzero(np.bincount(company)[company] == 1), timeline.reads.kind == SWIPE
        swipes &= ~timeline.read_stuck
        near, zone = np.ones(len(camera), bool), timeline.evidence.tracks.zone[faces]
        swipe_s = timeline.passage_s[faces] - timing.delay_s[faces]
        near[faces] = has_near(zone, swipe_s, timeline.read_zone[swipes], timeline.read_start_s[swipes], Gap.group)
        return near

    def _seen_twice(self, faces: Ints, read: Ints) -> Bools:
        """People with no face cannot be matched between a door's cameras, so the one that counted most speaks."""
        tracks, time_s = self.timeline.evidence.tracks, self.timeline.passage_s[faces]
        company, camera = runs(tracks.zone[faces], time_s, time_s + Gap.group), tracks.camera[faces]
        _, view = np.unique(company * len(self.timing.cameras) + camera, return_inverse=True)
        faceless = (tracks.model[faces] == NOBODY) & (read[faces] == NOBODY)
        best = camera[best_of_each(company, totals(view, 1 + 0.01 * ~faceless, 0)[view])]
        twice: Bools = faceless & (camera != best[company])
        return twice

    def _with_crowds(self, alerts: dict[int, ProposedAlert]) -> dict[int, ProposedAlert]:
        """Those who come through one opening of a door with no swipe are one incident."""
        faces = np.array([face for face, alert in alerts.items() if alert.kind != AlertKind.WRONG_FACE], int)
        time_s = self.timeline.passage_s[faces]
        crowd = runs(self.timeline.evidence.tracks.zone[faces], time_s, time_s + 2 * Gap.group)
        for own in members(crowd, crowd.max(initial=NOBODY) + 1):
            for face in faces[own].tolist() if len(own) > 1 else ():
                alerts[face] = alerts[face]._replace(incident=alerts[faces[own[0]]].name)
        return alerts
