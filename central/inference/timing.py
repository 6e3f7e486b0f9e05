"""Pair reads with tracks by time, and estimate each camera's delay, its rates and its way in."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from central.inference.arrays import NOBODY, Bools, Floats, Ints, has_near, members, ranges, sigmoid, take, totals
from central.inference.clock import Stream, follow_delay
from central.inference.evidence import REFUSED, SWIPE, WIFI
from central.inference.parameters import Gap, Prior
from central.inference.scene import Pairs
from central.inference.timeline import Timeline
from central.inference.way_in import WayIn

MIN_SPREAD_S, MAX_SEEN = 0.6, 0.97  # no door is trusted further than this
LOGISTIC_SCALE = np.sqrt(3) / np.pi
# A Wi-Fi session is paired with the first faces in it, since a device joins as its owner arrives.
SESSION_FACES, SESSION_ODDS, SESSION_EDGE_S = 32, 4.0, 8.0
UNLIKELY = 0.03  # that someone who seems not to come in made a swipe, or that what seems a fragment is a person
FLEETING_S = 1.0
SHIFT_S = 3 * 3600  # a holder who passes this near in time to their own unmet swipe shows that it should have been met

Camera = tuple[str, str]  # a zone and a camera's name


@dataclass(frozen=True)
class CameraTiming:
    delay_s: float = 0.0  # the latest, from a swipe to its passage
    spread_s: float = Prior.spread_s
    stretch_s: float = 0.0  # 60 where the log has no seconds
    seen: float = Prior.seen
    strays_per_s: float = Prior.strays_per_s
    in_step: bool = True  # at the latest swipe
    way_in: WayIn | None = None

    @property
    def wait_s(self) -> float:
        """How long after a track the sources must have passed, for its swipe and its rivals to be in."""
        return max(4 * self.spread_s - self.delay_s, 2 * self.spread_s) + self.stretch_s


class Timing:
    """A slot is one read on one camera. `known` cameras keep their figures, though their clocks are still followed."""

    pairs: Pairs
    entering: Floats  # (tracks,) the chance that each is someone coming in
    in_step: Bools  # (tracks,) whether the reader's clock was, at the swipes before and after
    slot_delay_s: Floats
    slot_in_step: Bools
    slot_watched: Bools  # the camera was recording, and the faces that it saw are kept
    _segment: Ints  # (slots,) numbers the runs of one camera's slots with one delay
    _lag_s: Floats  # (pairs,)

    def __init__(self, timeline: Timeline, known: Mapping[Camera, CameraTiming] | None = None) -> None:
        evidence, tracks = timeline.evidence, timeline.evidence.tracks
        self._timeline, self._known = timeline, known is not None
        self.cameras = [(known or {}).get(camera, CameraTiming()) for camera in evidence.cameras]
        self.zone = np.array([evidence.zones.index(zone) for zone, _ in evidence.cameras], int)
        order = np.argsort(timeline.passage_s, kind="stable")
        self._faces = [order[own] for own in members(tracks.camera[order], len(self.cameras))]
        in_zone = members(np.where(timeline.read_stuck, NOBODY, timeline.read_zone), len(evidence.zones))
        self.slot_read = np.concatenate([np.zeros(0, int), *(in_zone[zone] for zone in self.zone)])
        self.slot_camera = np.repeat(np.arange(len(self.zone)), [len(in_zone[zone]) for zone in self.zone])
        self._slot_s = (timeline.read_start_s + timeline.read_end_s)[self.slot_read] / 2
        self._half_s = (timeline.read_end_s - timeline.read_start_s)[self.slot_read] / 2
        self._kind = timeline.reads.kind[self.slot_read]
        self._slots = members(self.slot_camera, len(self.cameras))
        swipes = members(np.where(self._kind == SWIPE, self.slot_camera, NOBODY), len(self.cameras))
        self._swipes = [own[np.argsort(self._slot_s[own], kind="stable")] for own in swipes]
        self._whole: Floats = np.where(_fragments(timeline), UNLIKELY, 1.0) * tracks.entering
        self._learn_entering()
        self._pair(self._column("delay_s")[self.slot_camera], np.ones(len(self.slot_read), bool))
        if known is None:
            # Timing alone may not take a clock to be out of step: the owners that would overrule it are not known yet.
            delay_s, _ = self._follow(np.full(len(timeline.reads.kind), NOBODY), np.full(len(tracks), NOBODY))
            self._pair(delay_s, self.slot_in_step)
            for _ in range(2):  # cheap first estimates, with each swipe matched alone
                self.refit(self.pairs.odds / (1 + totals(self.pairs.slot, self.pairs.odds, 0))[self.pairs.slot])

    def check_clocks(self, owner: Ints, person: Ints, unswiped: Bools) -> bool:
        """Follow the clocks again, knowing each read's owner and each track's person. Return whether it mattered."""
        timeline, read = self._timeline, self.slot_read
        passed = np.flatnonzero(unswiped & (person >= 0))
        camera, count = timeline.evidence.tracks.camera[passed], len(self.cameras)
        keys = owner[read] * count + self.slot_camera, person[passed] * count + camera
        shifted = has_near(keys[0], self._slot_s, keys[1], timeline.passage_s[passed], SHIFT_S)
        delay_s, in_step = self._follow(owner, person, shifted)
        moved = in_step & (np.abs(delay_s - self.slot_delay_s) > 3 + self._half_s / 2) & (self._kind == SWIPE)
        if changed := bool(moved.any() or not in_step.all()):
            self._pair(delay_s, in_step)
        return changed

    def refit(self, made: Floats) -> Pairs:
        """The M-step for timing, from the chance (pairs,) that each face made each read."""
        pairs, count, tracks = self.pairs, len(self.cameras), self._timeline.evidence.tracks
        made, camera = made * (self._kind == SWIPE)[pairs.slot], self.slot_camera[pairs.slot]
        exact = made * (self._half_s[pairs.slot] < 0.5) * (self._timeline.slack_s[pairs.face] == 0)
        segment, segments = self._segment[pairs.slot], len(self._segment)
        late_s = self._lag_s - self.slot_delay_s[pairs.slot]
        shift_s = totals(segment, exact * late_s, segments) / (totals(segment, exact, segments) + 1)
        self.slot_delay_s = self.slot_delay_s + shift_s[self._segment]

        # Each estimate starts from a few imagined swipes at the prior's value.
        squares = totals(camera, exact * (late_s - shift_s[segment]) ** 2, count) + Prior.spread_s**2
        spread_s = np.maximum(np.sqrt(squares / (totals(camera, exact, count) + 1)), MIN_SPREAD_S)
        watched = self.slot_watched & self.slot_in_step
        met = totals(camera, made * watched[pairs.slot], count) + 4 * Prior.seen
        seen = np.minimum(met / (totals(self.slot_camera, watched, count) + 4), MAX_SEEN)
        swiped = np.minimum(totals(pairs.face, made, len(tracks)), 1)
        near = totals(pairs.face, np.abs(late_s) < Gap.group / 2 + self._half_s[pairs.slot], len(tracks)) > 0
        strays = totals(tracks.camera, near * (1 - swiped) * self.entering, count) + 2
        for number, (swipes, faces) in enumerate(zip(self._swipes, self._faces, strict=True)):
            to_next_s = np.diff(self._slot_s[swipes], append=np.inf)
            near_s = np.minimum(to_next_s, Gap.group + 2 * self._half_s[swipes]).sum()
            faces = faces[~tracks.retained[faces] & self.in_step[faces]]
            self.cameras[number] = replace(
                self.cameras[number],
                spread_s=float(spread_s[number]),
                seen=float(seen[number]),
                strays_per_s=float(strays[number] / (near_s + 2 / Prior.strays_per_s)),
                way_in=WayIn.of(tracks.path[faces], swiped[faces]),
            )
        self._learn_entering()
        self._weigh(pairs.slot, pairs.face)
        return self.pairs

    def _follow(self, owner: Ints, person: Ints, shifted: Bools | None = None) -> tuple[Floats, Bools]:
        """Each slot's delay, and whether its clock was in step. A refused swipe takes those of the nearest granted."""
        timeline, delay_s, in_step = self._timeline, self.slot_delay_s.copy(), np.ones(len(self.slot_read), bool)
        due = self.slot_watched if shifted is None else self.slot_watched | shifted
        for number, (camera, swipes, faces) in enumerate(zip(self.cameras, self._swipes, self._faces, strict=True)):
            if not len(swipes):
                continue
            face_s, read = timeline.passage_s[faces], self.slot_read[swipes]
            crowding = np.diff(np.searchsorted(face_s, (face_s - 60, face_s + 60)), axis=0)[0] / 120
            stream = Stream(
                swipe_s=self._slot_s[swipes],
                stretch_s=float(2 * np.median(self._half_s[swipes])),
                owner=owner[read],
                watched=timeline.read_watched[read],
                due=due[swipes],
                filmed=partial(timeline.records[self.zone[number]].recorded, "camera"),
                face_s=face_s,
                entering=self.entering[faces],
                crowding=crowding,
                person=person[faces],
            )
            found = follow_delay(stream, (camera.delay_s, camera.in_step) if self._known else None)
            nearest = _nearest(stream.swipe_s, self._slot_s[self._slots[number]])
            delay_s[self._slots[number]], in_step[self._slots[number]] = found[0][nearest], found[1][nearest]
            self.cameras[number] = replace(camera, stretch_s=stream.stretch_s)
        return delay_s, in_step | (self._kind == WIFI)

    def _pair(self, delay_s: Floats, in_step: Bools) -> None:
        """Pair each slot with each track within reach, and give each track its nearest swipe's delay."""
        timeline, swipe = self._timeline, self._kind != WIFI
        self.slot_delay_s, self.slot_in_step = delay_s * swipe, in_step
        self.slot_watched = timeline.read_watched[self.slot_read] & self._filmed(self._slot_s + self.slot_delay_s)
        self._segment = np.zeros(len(delay_s), int)
        keys = (self.slot_camera + 1j * delay_s)[swipe]
        self._segment[swipe] = np.cumsum(np.diff(keys, prepend=-1) != 0)
        self._segment = np.unique(self._segment, return_inverse=True)[1]
        spread_s = np.maximum(self._column("spread_s"), Prior.spread_s)[self.slot_camera]
        reach_s = self._half_s + np.where(swipe, 4 * spread_s, 3 * SESSION_EDGE_S)
        due_s, found = self._slot_s + self.slot_delay_s, [np.zeros((2, 0), int)]
        self._track_slot = np.full(len(timeline.passage_s), NOBODY)
        self.in_step = self._column("in_step")[timeline.evidence.tracks.camera] > 0
        for slots, swipes, faces in zip(self._slots, self._swipes, self._faces, strict=True):
            face_s, slack_s = timeline.passage_s[faces], timeline.slack_s[faces]
            widest_s = reach_s[slots] + slack_s.max()
            first, stop = np.searchsorted(face_s, (due_s[slots] - widest_s, due_s[slots] + widest_s))
            row, place = ranges(first, np.where(swipe[slots], stop, np.minimum(stop, first + SESSION_FACES)))
            within = np.abs(face_s[place] - due_s[slots[row]]) <= reach_s[slots[row]] + slack_s[place]
            found.append(np.stack([slots[row], faces[place]])[:, within & in_step[slots[row]]])
            if len(swipes):
                swipes = swipes[np.argsort(due_s[swipes], kind="stable")]
                self._track_slot[faces] = swipes[_nearest(due_s[swipes], face_s)]
                around = (due_s[swipes].searchsorted(face_s) + np.array([[-1], [0]])).clip(0, len(swipes) - 1)
                self.in_step[faces] = in_step[swipes[around]].all(axis=0)
        slot, face = np.hstack(found)
        self._lag_s = timeline.passage_s[face] - self._slot_s[slot]
        self._weigh(slot, face)

    @property
    def delay_s(self) -> Floats:
        """(tracks,)"""
        usual_s = self._column("delay_s")[self._timeline.evidence.tracks.camera]
        return np.where(self._track_slot == NOBODY, usual_s, take(self.slot_delay_s, self._track_slot, 0))

    @property
    def read_delay_s(self) -> Floats:
        """(reads,) On the last of its zone's cameras."""
        delay_s = np.zeros(len(self._timeline.read_zone))
        delay_s[self.slot_read] = self.slot_delay_s
        return delay_s

    def latest(self) -> list[CameraTiming]:
        """Each camera's figures, with the delay at its last swipe."""
        return [
            replace(camera, delay_s=float(self.slot_delay_s[own[-1]]), in_step=bool(self.slot_in_step[own[-1]]))
            if len(own)
            else camera
            for camera, own in zip(self.cameras, self._swipes, strict=True)
        ]

    def _weigh(self, slot: Ints, face: Ints) -> None:
        camera, swipe = self.slot_camera, self._kind != WIFI
        # A swipe fell anywhere in its stretch, which is at least the one second that logs round to.
        half_s = self._half_s[slot] + self._timeline.slack_s[face] + 0.5
        gap_s = np.abs(self._lag_s - self.slot_delay_s[slot])
        scale_s = LOGISTIC_SCALE * np.where(swipe, self._column("spread_s")[camera], SESSION_EDGE_S)[slot]
        inside = sigmoid((half_s - gap_s) / scale_s) - sigmoid((-half_s - gap_s) / scale_s)
        seen = self._column("seen")
        of_swipe = (seen / (1 - seen) / self._column("strays_per_s"))[camera[slot]] * inside / (2 * half_s)
        of_swipe *= np.where(self._kind[slot] == REFUSED, 1, np.maximum(self.entering[face], UNLIKELY))
        of_session = SESSION_ODDS * inside / np.maximum(totals(slot, inside, 0), 0.5)[slot]
        self.pairs = Pairs(self.slot_read[slot], face, slot, np.where(swipe[slot], of_swipe, of_session), self.entering)

    def _learn_entering(self) -> None:
        self.entering = self._whole.copy()
        for camera, faces in zip(self.cameras, self._faces, strict=True):
            if camera.way_in:
                self.entering[faces] *= camera.way_in.chance(self._timeline.evidence.tracks.path[faces])

    def _filmed(self, time_s: Floats) -> Bools:
        zone = self.zone[self.slot_camera]
        return self._timeline.ask(lambda record, *stretch: record.recorded("camera", *stretch), zone, time_s, time_s)

    def _column(self, name: str) -> Floats:
        return np.array([getattr(camera, name) for camera in self.cameras], float)


def _nearest(sorted_s: Floats, time_s: Floats) -> Ints:
    return np.searchsorted((sorted_s[1:] + sorted_s[:-1]) / 2, time_s)


def _fragments(timeline: Timeline) -> Bools:
    """Where only faces are tracked, an unusable one just before or after another track is likely a piece of it.

    So is a fleeting body beside another track, unless it crossed the line.
    """
    tracks = timeline.evidence.tracks
    poor = np.flatnonzero((tracks.model == NOBODY) & ~tracks.hidden & ~tracks.crossed)
    camera, fragment = tracks.camera[poor], np.zeros(len(tracks), bool)
    before = has_near(camera, tracks.start_s[poor] - Gap.group / 2, tracks.camera, tracks.end_s, Gap.group / 2)
    after = has_near(camera, tracks.end_s[poor] + Gap.group / 2 + 1e-3, tracks.camera, tracks.start_s, Gap.group / 2)
    fragment[poor] = before | after
    fleeting = (tracks.model == NOBODY) & ~tracks.crossed & (tracks.end_s - tracks.start_s < FLEETING_S)
    fragment[timeline.together[fleeting[timeline.together]]] = True
    return fragment
