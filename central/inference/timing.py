"""Pair sightings with faces by time, and learn each camera's delay from swipe to face."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from central.inference.arrays import Bools, Floats, Ints, members, ranges, sigmoid, totals
from central.inference.evidence import Evidence
from central.inference.matching import edge_chances
from central.inference.scene import SWIPE, Pairs

# The furthest that a reader's clock may be from its camera's. Raising it finds worse clocks, and chance peaks too.
MAX_DELAY_S = 120
MIN_SPREAD_S, UNKNOWN_SPREAD_S = 0.6, 2.5
UNLEARNABLE_SPREAD_S = 5.0  # where a log has no seconds
SPREADS_IN_REACH, MIN_REACH_S = 5, 8.0
# A track's middle is its time of passage. Beyond this length, the passage may be anywhere in it.
BRISK_S = 4.0
# Unbadged faces a second near a swipe. Raising it prefers "tailgate" to "wrong face" and needs better timing to pair.
STRAYS_PER_S = 0.02
USUALLY_SEEN = 0.9
# A Wi-Fi session is paired with the first faces in it, since a device joins as its owner arrives.
SESSION_FACES, SESSION_ODDS, SESSION_EDGE_S = 32, 4.0, 8.0
LOGISTIC_SCALE = np.sqrt(3) / np.pi


@dataclass(frozen=True)
class Delay:
    """From a swipe to its face on one camera."""

    mean_s: float = 0.0
    spread_s: float = UNKNOWN_SPREAD_S
    seen: float = USUALLY_SEEN  # the share of swipes whose face this camera catches

    @property
    def reach_s(self) -> float:
        return max(SPREADS_IN_REACH * self.spread_s, MIN_REACH_S)

    @property
    def wait_s(self) -> float:
        """How long after a track the sources must have passed, for its swipe and its rivals to be in."""
        return abs(self.mean_s) + SPREADS_IN_REACH * self.spread_s


@dataclass(frozen=True)
class Stretches:
    """When and where each sighting was."""

    zone: Ints
    start_s: Floats
    end_s: Floats
    kind: Ints
    watched: Bools  # a camera was recording, and the ID is learnable, so that retention keeps the faces near it


class Timing:
    """`known` delays are kept as they are. Without them, each camera's is found from the timing alone."""

    def __init__(self, evidence: Evidence, when: Stretches, known: Mapping[tuple[str, str], Delay] | None) -> None:
        tracks = evidence.tracks
        self._when, self._camera = when, tracks.camera
        self._middle_s = (tracks.start_s + tracks.end_s) / 2
        self._slack_s = np.maximum(tracks.end_s - tracks.start_s - BRISK_S, 0) / 2
        in_zone = dict(zip(evidence.zones, members(when.zone, len(evidence.zones)), strict=True))
        self.delays: list[Delay] = []
        found = [np.zeros((2, 0), int)]
        for camera, faces in zip(evidence.cameras, members(tracks.camera, len(evidence.cameras)), strict=True):
            faces, sightings = faces[np.argsort(self._middle_s[faces], kind="stable")], in_zone[camera[0]]
            self.delays.append(self._peak(sightings, faces) if known is None else known.get(camera, Delay()))
            found.append(self._near(sightings, faces, self.delays[-1]))
        self._sighting, self._face = np.hstack(found)
        slots = self._sighting * len(evidence.cameras) + self._camera[self._face]
        self._slot = np.unique(slots, return_inverse=True)[1]
        for _ in range(3 if known is None else 0):
            self.refit(edge_chances(self._slot, self._face, self.pairs().odds * (when.kind[self._sighting] == SWIPE)))

    def pairs(self) -> Pairs:
        when, sighting, face = self._when, self._sighting, self._face
        table = np.array([(delay.mean_s, delay.spread_s, delay.seen) for delay in self.delays]).reshape(-1, 3)
        mean_s, spread_s, seen = table[self._camera[face]].T
        swipe = when.kind[sighting] == SWIPE
        # A swipe fell anywhere in its stretch, which is at least the one second that logs round to.
        half_s = (when.end_s - when.start_s)[sighting] / 2 + self._slack_s[face] + 0.5
        gap_s = np.abs(self._lag_s() - mean_s * swipe)
        scale_s = LOGISTIC_SCALE * np.where(swipe, spread_s, SESSION_EDGE_S)
        inside = sigmoid((half_s - gap_s) / scale_s) - sigmoid((-half_s - gap_s) / scale_s)
        of_swipe = seen / (1 - seen) * inside / (2 * half_s) / STRAYS_PER_S
        of_session = SESSION_ODDS * inside / np.maximum(totals(self._slot, inside, 0), 0.5)[self._slot]
        return Pairs(sighting, face, self._slot, np.where(swipe, of_swipe, of_session))

    def refit(self, made: Floats) -> Floats:
        """Learn the delays from the chance (pairs,) that each face made each sighting, and return the new odds."""
        when, lag_s = self._when, self._lag_s()
        exact = ((when.kind == SWIPE) & (when.end_s - when.start_s < 1))[self._sighting]
        exact &= self._slack_s[self._face] == 0
        for camera, own in enumerate(members(np.where(exact, self._camera[self._face], -1), len(self.delays))):
            if made[own].sum() >= 1:
                mean_s = float(np.average(lag_s[own], weights=made[own]))
                # One imagined swipe at the spread of an unknown door keeps the first few from fixing it.
                square = (made[own] @ (lag_s[own] - mean_s) ** 2 + UNKNOWN_SPREAD_S**2) / (made[own].sum() + 1)
                self.delays[camera] = Delay(mean_s, max(float(np.sqrt(square)), MIN_SPREAD_S), self.delays[camera].seen)
        return self.pairs().odds

    def _lag_s(self) -> Floats:
        return self._middle_s[self._face] - (self._when.start_s + self._when.end_s)[self._sighting] / 2

    def _peak(self, sightings: Ints, faces: Ints) -> Delay:
        """The lag at which swipes meet most faces, nearer lags being likelier, and the share that meet one there."""
        when, face_s = self._when, self._middle_s[faces]
        swipes = sightings[when.kind[sightings] == SWIPE]
        swipe_s, half_s = (when.start_s + when.end_s)[swipes] / 2, (when.end_s - when.start_s)[swipes] / 2
        swipe, face = ranges(*np.searchsorted(face_s, (swipe_s - MAX_DELAY_S, swipe_s + MAX_DELAY_S)))
        lags_s = np.arange(-MAX_DELAY_S, MAX_DELAY_S + 1)
        near = np.exp(-0.5 * ((lags_s[:, None] - lags_s) / UNKNOWN_SPREAD_S) ** 2)
        exact = half_s[swipe] < 0.5
        counts = near @ np.bincount(
            np.rint(face_s[face] - swipe_s[swipe])[exact].astype(int) + MAX_DELAY_S, None, len(lags_s)
        )
        # In standard deviations of a count, a peak must stand out by more, the further it is from no delay.
        mean_s = float(lags_s[(2 * np.sqrt(counts) - np.log1p((lags_s / 5) ** 2) / 2).argmax()])
        watched = when.watched[swipes[swipe]]
        met = watched & (np.abs(face_s[face] - swipe_s[swipe] - mean_s) < MIN_REACH_S + half_s[swipe])
        seen = (len(np.unique(swipe[met])) + 4 * USUALLY_SEEN) / (len(np.unique(swipe[watched])) + 4)
        return Delay(mean_s, UNKNOWN_SPREAD_S if exact.any() else UNLEARNABLE_SPREAD_S, min(seen, USUALLY_SEEN))

    def _near(self, sightings: Ints, faces: Ints, delay: Delay) -> Ints:
        """(2, pairs): each sighting with each face within reach."""
        when = self._when
        swipe = when.kind[sightings] == SWIPE
        reach_s = np.where(swipe, delay.reach_s, 3 * SESSION_EDGE_S)
        early_s, late_s = when.start_s[sightings] - reach_s, when.end_s[sightings] + reach_s
        early_s, late_s = early_s + delay.mean_s * swipe, late_s + delay.mean_s * swipe
        slack_s = self._slack_s[faces].max(initial=0)
        first, stop = np.searchsorted(self._middle_s[faces], (early_s - slack_s, late_s + slack_s))
        row, place = ranges(first, np.where(swipe, stop, np.minimum(stop, first + SESSION_FACES)))
        middle_s, own_slack_s = self._middle_s[faces[place]], self._slack_s[faces[place]]
        within = (middle_s + own_slack_s >= early_s[row]) & (middle_s - own_slack_s <= late_s[row])
        return np.stack([sightings[row], faces[place]])[:, within]
