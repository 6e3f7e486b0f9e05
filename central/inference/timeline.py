"""Arrange the evidence for the model: signals as reads, corrections as fixed variables, and the hours that count."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from functools import cached_property

import numpy as np

from central.config.hours import Hours
from central.config.policy import Policy
from central.inference.arrays import Bools, Floats, Ints, distinct, firsts, highest, members, ranges, runs, totals
from central.inference.completeness import Completeness, by_zone
from central.inference.credentials import Credentials
from central.inference.evidence import KINDS, SWIPE, WIFI, Evidence, Period
from central.inference.parameters import Gap
from central.inference.scene import Corrections, Reads
from protocol.messages import NO_CARD

REPEAT_S = 60.0  # the longest break in a Wi-Fi session, or between the repeats of a stuck reader
# A reader is stuck after so many repeats of one card at a steady beat, or after so many at any.
STEADY_REPEATS, ENDLESS_REPEATS = 10, 40
BRISK_S = 4.0  # a track's middle is its time of passage; in a longer one, the passage may be anywhere


class Timeline:
    """What is the same for every descriptor model. The arrays named `read_…` have an entry for each read."""

    def __init__(self, evidence: Evidence, policy: Policy, now_s: float) -> None:
        self.evidence, self.policy, tracks = evidence, policy, evidence.tracks
        self.credentials = Credentials(evidence, listed=policy.privacy.learn == "listed", now_s=now_s)
        self.records = by_zone(evidence.zones, evidence.spans, evidence.doubts)
        self.passage_s = np.where(tracks.crossed, tracks.time_s, (tracks.start_s + tracks.end_s) / 2)
        self.slack_s = np.maximum(tracks.end_s - tracks.start_s - BRISK_S, 0) / 2 * ~tracks.crossed
        self._form_reads()

    def ask(self, question: Callable[[Completeness, Floats, Floats], Bools], zone: Ints, *stretch_s: Floats) -> Bools:
        """Put a question about each stretch of time to its zone's record."""
        answer = np.zeros(len(zone), bool)
        for record, own in zip(self.records, members(zone, len(self.records)), strict=True):
            answer[own] = question(record, stretch_s[0][own], stretch_s[1][own])
        return answer

    @cached_property
    def corrections(self) -> Corrections:
        """The latest word on each track and holder stands, and an operator's outranks a retained profile's."""
        is_theirs: dict[tuple[int, int], bool] = {}
        compared = []
        for said in sorted(self.evidence.corrections, key=lambda said: said.kind != "kept"):
            time_s = self.evidence.tracks.start_s[said.track]
            if said.kind in ("merge", "split"):
                compared.append((said.track, said.other_track, said.kind == "merge"))
            elif (credential := self.credentials.at(said.badge, time_s)).covers(time_s):
                is_theirs.pop((said.track, credential.holder), None)
                is_theirs[said.track, credential.holder] = said.kind != "is-not"
        couples, confirmed = np.array(list(is_theirs), int).reshape(-1, 2), np.array(list(is_theirs.values()), bool)
        return Corrections(couples[confirmed], couples[~confirmed], compared)

    @cached_property
    def together(self) -> Ints:
        """(n, 2) tracks that one camera saw at once."""
        tracks, found = self.evidence.tracks, [np.zeros((0, 2), int)]
        for own in members(tracks.camera, len(self.evidence.cameras)):
            one, other = ranges(np.arange(1, len(own) + 1), np.searchsorted(tracks.start_s[own], tracks.end_s[own]))
            found.append(np.column_stack([own[one], own[other]]))
        return np.vstack(found)

    @cached_property
    def in_open_hours(self) -> Bools:
        tracks, zones, is_open = self.evidence.tracks, self.evidence.zones, np.zeros(len(self.passage_s), bool)
        for zone in self.policy.zones:
            if zone.open_hours and zone.name in zones:
                hours, own = list(map(Hours.parse, zone.open_hours)), tracks.zone == zones.index(zone.name)
                moments = (datetime.fromtimestamp(each, self.policy.timezone) for each in self.passage_s[own].tolist())
                is_open[own] |= np.array([any(moment in each for each in hours) for moment in moments], bool)
        return is_open

    def _form_reads(self) -> None:
        """One card's tries at a reader, or the pieces of one Wi-Fi session, are one read.

        Signals without consent go to a second set of holders: they stay valid, and link nobody.
        """
        evidence, signals, credentials = self.evidence, self.evidence.signals, self.credentials
        count, number = credentials.holder_count, credentials.of_signal
        holder = np.array([each.holder for each in credentials.issues], int)[number]
        consented = signals.start_s >= np.array([each.learn_from_s for each in credentials.issues])[number]
        cardless = np.isin(signals.badge, self._numbers([NO_CARD]))
        lost, shared = (
            self._marked(marks) & (signals.kind != WIFI) for marks in (evidence.lost_cards, evidence.shared_cards)
        )
        nameless = cardless | lost | self.ask(Completeness.doubtful, signals.zone, signals.start_s, signals.end_s)

        same = distinct(signals.badge * KINDS + signals.kind, signals.zone)[2]
        stuck = ~(cardless | shared) & (signals.kind != WIFI) & _stuck(same, signals.start_s)
        same = np.where(cardless | shared, len(same) + np.arange(len(same)), same)  # each of these lets one person in
        self.read_of_signal = runs(
            same, signals.start_s, np.where(signals.kind == WIFI, signals.end_s + REPEAT_S, signals.start_s + Gap.retry)
        )
        self.read_signal = first = firsts(self.read_of_signal)
        self.read_zone, self.read_start_s = signals.zone[first], signals.start_s[first]
        self.read_end_s = highest(self.read_of_signal, signals.end_s, len(first))
        self.read_lost, self.read_stuck = lost[first], stuck[first]
        # Retention keeps the faces near these for as long as the reads themselves.
        self.read_watched = (consented & ~nameless & ~stuck & (signals.kind == SWIPE))[first]
        holders = np.arange(2 * count + 1)
        holder = np.where(nameless, 2 * count, holder + count * ~consented)
        self.reads = Reads(
            holder[first], signals.kind[first], holders < count, np.isin(holders, holder[shared & ~nameless])
        )

    def _numbers(self, badges: Iterable[str]) -> list[int]:
        return [self.evidence.badges.index(badge) for badge in badges if badge in self.evidence.badges]

    def _marked(self, marks: Sequence[Period]) -> Bools:
        signals, marked = self.evidence.signals, np.zeros(len(self.evidence.signals.row), bool)
        for mark in marks:
            for badge in self._numbers([mark.subject]):
                marked |= (signals.badge == badge) & (signals.end_s >= mark.since_s) & (signals.start_s < mark.until_s)
        return marked


def _stuck(same: Ints, time_s: Floats) -> Bools:
    """Whether each signal is in a run of one card at one door that no person would make."""
    run = runs(same, time_s, time_s + REPEAT_S)
    order = np.argsort(run, kind="stable")
    unsteady = np.abs(np.diff(time_s[order], 2)) > 2  # logs round to a second
    breaks = totals(run[order][2:], unsteady & (run[order][2:] == run[order][:-2]), len(run))
    size = np.bincount(run, minlength=len(run))
    stuck: Bools = ((size >= ENDLESS_REPEATS) | ((size >= STEADY_REPEATS) & (breaks <= size / 5)))[run]
    return stuck
