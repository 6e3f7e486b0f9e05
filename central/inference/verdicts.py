"""Turn each model's assignment into named people, IDs and alerts. Rebuilds and live judging both end here."""

from collections import Counter, defaultdict
from collections.abc import Container, Sequence
from datetime import datetime
from zlib import crc32

import numpy as np

from central.config.policy import Policy
from central.inference.alerts import Suspicion, suspicions
from central.inference.arrays import NOBODY, Bools, Ints, best_of_each, firsts, totals
from central.inference.assignment import Judged
from central.inference.conclusions import Link, Verdicts
from central.inference.journeys import possible_journeys
from central.inference.observations import Observations
from central.inference.results import (
    Proposals,
    ProposedAlert,
    SwipeResult,
    TrackResult,
)
from central.inference.scene import SWIPE
from protocol.messages import event_name

# How sure a track's person must be. Raising it trades recall for precision.
SURE = 0.9


def person_name(first_track: str) -> str:
    """A person is named after their first track, so the name lasts from one rebuild to the next."""
    return event_name("p", first_track)[:13]


def _observation_names(seen: Observations) -> list[str]:
    """From each one's first event. They begin with its time, so that the store's index grows at its end."""
    tracks, signals = seen.evidence.tracks, seen.evidence.signals
    names = [*tracks.name, *(signals.name[first] for first in seen.first_signal.tolist())]
    first = firsts(np.concatenate(seen.numbers))
    start_s = np.append(tracks.start_s, seen.when.start_s)[first].astype(int)
    return [
        f"o{time_s:x}{crc32(names[event].encode()):08x}"
        for event, time_s in zip(first.tolist(), start_s.tolist(), strict=True)
    ]


class Verdict:
    """Collects the models' findings. Each track is judged by its own model, and those with no face by the first."""

    def __init__(self, seen: Observations, policy: Policy) -> None:
        self._seen, self._policy, self._tracks = seen, policy, seen.evidence.tracks
        self.person: list[str | None] = [None] * len(self._tracks)
        self.badge: list[str | None] = [None] * len(self._tracks)
        self.confidence = np.zeros(len(self._tracks))
        self.withheld: Counter[int] = Counter()  # by zone
        self._faceless = self._tracks.model == NOBODY
        self._swiper, self._swiper_chance = np.full(len(seen.when.zone), NOBODY), np.zeros(len(seen.when.zone))
        self._suspicions: list[Suspicion] = []

    def add(self, judged: Judged, names: Sequence[str], links: Sequence[Link], taken: Container[str] = ()) -> Ints:
        """Return each face's person in this model's gallery, or NOBODY. No such face gets a name in `taken`."""
        assignment, usable = judged.assignment, judged.scene.faces.usable
        person = np.where(assignment.confidence >= SURE, assignment.person, NOBODY)
        person = possible_journeys(self._seen.evidence, self._policy.hops, person, assignment.confidence)
        face, holder = judged.scene.corrections.rejected.T
        person[face[judged.owners.person[holder] == person[face]]] = NOBODY
        self._name_people(usable, person, names, taken)
        self._give_ids(judged, person, links)
        self._note_swipers(judged)
        staff = np.array([badge is not None for badge in self.badge], bool)
        self._suspicions += suspicions(self._seen, judged, usable | self._faceless, staff)
        self._faceless = np.zeros(len(usable), bool)
        return person

    def confirm(self, face: int, badge: str, name: str) -> None:
        self.person[face], self.badge[face], self.confidence[face] = name, badge, 1

    def finish(self) -> Verdicts:
        tracks, seen = self._tracks, self._seen
        if self._policy.privacy.learn == "listed":
            self._end_journeys_daily()
        of_track, of_sighting = seen.numbers
        names = _observation_names(seen)
        columns = (tracks.row.tolist(), of_track.tolist(), self.person, self.badge, self.confidence.round(3).tolist())
        track_verdicts = [
            TrackResult(row, names[observation], person, badge, confidence if badge else None, entered_s or None)
            for row, observation, person, badge, confidence, entered_s in zip(
                *columns, ((tracks.start_s + tracks.end_s) / 2 * tracks.entering).tolist(), strict=True
            )
        ]
        alerts = self._alerts()
        alerted = {alert.track for alert in alerts}
        judged = {row: int(row in alerted) for row in tracks.row[seen.closed & ~tracks.keepsake].tolist()}
        proposals = Proposals(alerts, judged, (1.0, 0.0), (None, None))
        return Verdicts(track_verdicts, self._swipe_verdicts(names, of_sighting), proposals)

    def _name_people(self, usable: Bools, person: Ints, names: Sequence[str], taken: Container[str]) -> None:
        """A face of nobody known is a person by itself, even if a person that it has left was named after it."""
        for face, who in zip(np.flatnonzero(usable).tolist(), person[usable].tolist(), strict=True):
            name = person_name(self._tracks.name[face]) if who == NOBODY else names[who]
            self.person[face] = person_name(name) if who == NOBODY and name in taken else name

    def _give_ids(self, judged: Judged, person: Ints, links: Sequence[Link]) -> None:
        links_of = defaultdict(list)
        for link in links:
            links_of[link.person].append(link)
        swiped, start_s = self._own_swipes(judged), self._tracks.start_s.tolist()
        carried = totals(judged.scene.pairs.face, judged.assignment.owned, len(person)).clip(0, 1).tolist()
        for face, (who, chance) in enumerate(zip(person.tolist(), judged.assignment.confidence.tolist(), strict=True)):
            if held := [each for each in links_of[who] if each.issue.covers(start_s[face])]:
                link = next((each for each in held if each.issue.badge == swiped.get(face)), held[0])
                confidence = chance * link.confidence * (1 - (1 - carried[face]) * link.look_alike)
                if confidence >= SURE:
                    self.badge[face], self.confidence[face] = link.issue.badge, confidence

    def _own_swipes(self, judged: Judged) -> dict[int, str]:
        """The ID that each face swiped as its own: of a person's several, the one to show."""
        pairs, evidence = judged.scene.pairs, self._seen.evidence
        own = (judged.assignment.owned > 0.5) & (judged.scene.pair_kind == SWIPE)
        badges = evidence.signals.badge[self._seen.first_signal[pairs.sighting[own]]]
        return {
            face: evidence.badges[badge] for face, badge in zip(pairs.face[own].tolist(), badges.tolist(), strict=True)
        }

    def _note_swipers(self, judged: Judged) -> None:
        pairs, made = judged.scene.pairs, judged.assignment.made
        best = best_of_each(pairs.sighting, made)
        best = best[made[best] > np.maximum(self._swiper_chance[pairs.sighting[best]], 0.5)]
        self._swiper[pairs.sighting[best]], self._swiper_chance[pairs.sighting[best]] = pairs.face[best], made[best]

    def _end_journeys_daily(self) -> None:
        """Without an ID that has consent, a person is a new person each day."""
        renamed: dict[object, str] = {}
        for face, (person, badge) in enumerate(zip(self.person, self.badge, strict=True)):
            if person and not badge:
                day = datetime.fromtimestamp(self._tracks.start_s[face], self._policy.timezone).date()
                self.person[face] = renamed.setdefault((person, day), event_name("p", person, str(day))[:13])

    def _swipe_verdicts(self, names: Sequence[str], of_sighting: Ints) -> list[SwipeResult]:
        signals, rows = self._seen.evidence.signals, [*self._tracks.row.tolist(), None]
        for suspicion in self._suspicions:
            if (
                suspicion.sighting != NOBODY
                and not suspicion.withheld
                and self._swiper[suspicion.sighting] != suspicion.face
            ):
                self._swiper[suspicion.sighting], self._swiper_chance[suspicion.sighting] = suspicion.face, 0.5
        sighting = self._seen.of_signal[signals.kind == SWIPE]
        columns = (
            signals.row[signals.kind == SWIPE],
            of_sighting[sighting],
            self._swiper[sighting],
            self._swiper_chance[sighting].round(2),
        )
        return [
            SwipeResult(row, names[observation], rows[face], chance or None)
            for row, observation, face, chance in zip(*(column.tolist() for column in columns), strict=True)
        ]

    def _alerts(self) -> list[ProposedAlert]:
        tracks, evidence, alerts = self._tracks, self._seen.evidence, []
        for each in self._suspicions:
            zone = int(tracks.zone[each.face])
            if each.withheld:
                self.withheld[zone] += 1
                continue
            swipe = self._seen.first_signal[each.sighting] if each.sighting != NOBODY else None
            badge = None if swipe is None else evidence.badges[evidence.signals.badge[swipe]]
            time_s = float(tracks.start_s[each.face] + tracks.end_s[each.face]) / 2
            name, row = event_name("a", tracks.name[each.face]), int(tracks.row[each.face])
            alerts.append(ProposedAlert(name, time_s, evidence.zones[zone], each.kind, badge, row, each.severity))
        return alerts
