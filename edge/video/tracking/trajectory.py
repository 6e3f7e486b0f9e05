"""Where a person went: how far and which way they moved, and when their feet crossed a line.

Points are complex numbers, x + iy, in the picture's pixels. Distances are in head sides, so that they mean the same
near the camera and far from it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from edge.video.settings import Camera, Entry
from models.detection import Box, Face
from protocol.messages import Position

# An adult's height and width, in sides of their face.
BODY_HEIGHT, BODY_WIDTH = 8.5, 3.3
# How far below the top of a body's box the middle of its face is, and at least how far its hidden feet are.
FACE_BELOW_TOP, FEET_BELOW_TOP = 0.8, 6.8
# Growing by a factor of e counts as this much travel.
GROWTH_SIDES = 2.0
# Travel the way that `entry` names. Raising it bears more jitter, and excuses people who are seen only briefly.
MIN_ENTRY_SIDES = 0.26
# Feet this close to the line are on neither side. Raising it bears more swaying, and needs more floor beyond the line.
DEAD_BAND_SIDES = 1.0
# Someone who appears or vanishes this close to the line, and moves this far inwards in this time, has come through
# a door on it. Loosening them sees more of those, and counts more who only came near.
THRESHOLD_SIDES, MIN_INWARD_SIDES, THRESHOLD_S = 1.5, 2.0, 1.5
# Someone who came in at the picture's side with their feet hidden must grow by this factor to have come over the line.
MIN_APPROACH = 1.3
# Leaving by the picture's edge takes about this many looks.
CUT_OFF_LOOKS = 6
DIRECTIONS: dict[Entry, complex] = {"right": 1, "left": -1, "down": 1j, "up": -1j, "closer": 1j, "farther": -1j}


@dataclass(frozen=True)
class Waypoint:
    time_s: float
    head: complex
    side: float  # of the face, measured or inferred from the body
    feet: complex
    feet_seen: bool  # if not, `feet` is a guess
    obscured: bool = False  # so much is hidden that the guess may be far too high in the picture

    @classmethod
    def of_face(cls, time_s: float, face: Face, side: float) -> "Waypoint":
        head = complex(*face.centre)
        return cls(time_s, head, side, head + (BODY_HEIGHT - 1) * side * 1j, feet_seen=False)

    @classmethod
    def of_body(cls, time_s: float, box: Box, *, feet_seen: bool, obscured: bool = False) -> "Waypoint":
        x, y, width, height = box
        side = max(width / BODY_WIDTH, height / BODY_HEIGHT)  # a body that is cut off below still has its width
        reach = height if feet_seen else max(height + DEAD_BAND_SIDES * side, FEET_BELOW_TOP * side)
        head, feet = (complex(x + width / 2, y + below) for below in (FACE_BELOW_TOP * side, reach))
        return cls(time_s, head, side, feet, feet_seen, obscured)

    def position(self, width: int, height: int) -> Position:
        x, y, side = self.head.real / width, self.head.imag / height, self.side / height
        return min(max(x, 0), 1), min(max(y, 0), 1), min(side, 1)


def until_cut_off(waypoints: list[Waypoint]) -> list[Waypoint]:
    """A body that leaves close by the camera seems to shrink as the picture's edge cuts it, so end at its largest."""
    if waypoints[-1].feet_seen:
        return waypoints
    ending = range(max(len(waypoints) // 2, len(waypoints) - CUT_OFF_LOOKS), len(waypoints))
    return waypoints[: max(ending, key=lambda index: waypoints[index].side) + 1]


def displacement(first: Waypoint, last: Waypoint) -> tuple[complex, float]:
    """Across the picture and towards the camera, in sides."""
    shift = (last.head - first.head) / math.sqrt(first.side * last.side)
    return shift, math.log(last.side / first.side) * GROWTH_SIDES


def travel(first: Waypoint, last: Waypoint) -> float:
    shift, closer = displacement(first, last)
    return math.hypot(abs(shift), closer)


def moves(waypoints: Sequence[Waypoint], entry: Entry) -> bool:
    """Whether the person moved the way that `entry` names."""
    shift, closer = displacement(waypoints[0], waypoints[-1])
    if entry in ("closer", "farther"):
        shift = closer * 1j
    return entry == "any" or (shift / DIRECTIONS[entry]).real >= MIN_ENTRY_SIDES


@dataclass(frozen=True)
class CountingLine:
    """A camera's `line`. Its ends are in such an order that the inside lies at +90° from the way between them."""

    start: complex
    end: complex
    size: tuple[int, int]  # the picture's

    @classmethod
    def of(cls, camera: Camera, size: tuple[int, int]) -> "CountingLine | None":
        if camera.line is None:
            return None
        start, end = (complex(x * size[0], y * size[1]) for x, y in camera.line)
        return cls(start, end, size) if (DIRECTIONS[camera.entry] / (end - start)).imag > 0 else cls(end, start, size)

    @property
    def _upright(self) -> bool:
        """If so, it hardly matters how far down the feet are."""
        return abs(self.end.imag - self.start.imag) > abs(self.end.real - self.start.real)

    def side_of(self, waypoint: Waypoint) -> Literal["inside", "outside"] | None:
        """None while the feet are on the line, or may be on either side."""
        if waypoint.obscured and not self._upright:
            return None
        depth = self._depth(waypoint)
        return "inside" if depth > DEAD_BAND_SIDES else "outside" if depth < -DEAD_BAND_SIDES else None

    def is_back_outside(self, waypoints: Sequence[Waypoint]) -> bool:
        sure = self._upright or all(each.feet_seen for each in waypoints)
        return sure and {self.side_of(each) for each in waypoints} == {"outside"}

    def crossed_s(
        self, steps: Sequence[Waypoint], heads: Sequence[Waypoint], *, from_arrival: bool, to_departure: bool
    ) -> float | None:
        """When the feet first crossed inwards, between the line's ends.

        A door hides people until they stand on its threshold, or from then on. So if the steps run from the
        person's arrival in the picture, or to their departure, that end counts if it is on the line.
        """
        sided = [(each, side) for each in steps if (side := self.side_of(each))]
        for (before, side), (after, next_side) in pairwise(sided):
            if (side, next_side) == ("outside", "inside") and (time_s := self._between(before, after)):
                return time_s
        if from_arrival and self._inward_from_line(steps) > MIN_INWARD_SIDES:
            return steps[0].time_s
        if to_departure and self._inward_from_line(steps[::-1]) < -MIN_INWARD_SIDES:
            return steps[-1].time_s
        only_inside = {side for _, side in sided} == {"inside"}
        return sided[0][0].time_s if from_arrival and only_inside and self._came_unseen(steps[0], heads) else None

    def _inward_from_line(self, steps: Sequence[Waypoint]) -> float:
        """How far inwards they go straight after the first step, or 0 unless they appear there on the line."""
        first = steps[0]
        on_line = abs(self._depth(first)) <= THRESHOLD_SIDES and self._spans(first.feet, first.side)
        if not on_line or first.obscured or (self._is_at_side(first) and not self._upright):
            return 0.0
        soon = [each for each in steps if abs(each.time_s - first.time_s) <= THRESHOLD_S]
        return self._depth(soon[-1]) - self._depth(first)

    def _came_unseen(self, first: Waypoint, heads: Sequence[Waypoint]) -> bool:
        """The line lies across the way to the camera, and they came from there with hidden feet, as in a queue."""
        if self._upright or self.end.real < self.start.real or first.feet_seen or self._depth(first) > BODY_HEIGHT:
            return False
        if self._is_at_side(first):
            approached = max(each.side for each in heads) > MIN_APPROACH * heads[0].side
        else:  # they came out from behind someone
            approached = moves(heads, "closer") or moves(heads, "down")
        return approached and self._spans(first.feet, first.side)

    def _is_at_side(self, waypoint: Waypoint) -> bool:
        return min(waypoint.head.real, self.size[0] - waypoint.head.real) < BODY_WIDTH * waypoint.side / 2

    def _depth(self, waypoint: Waypoint) -> float:
        """How far inside the feet are, in sides. Negative outside."""
        return self._local(waypoint.feet).imag * abs(self.end - self.start) / waypoint.side

    def _between(self, outside: Waypoint, inside: Waypoint) -> float | None:
        before, after = self._local(outside.feet).imag, self._local(inside.feet).imag
        share = before / (before - after)
        if not self._spans(outside.feet + share * (inside.feet - outside.feet), inside.side):
            return None
        return outside.time_s + share * (inside.time_s - outside.time_s)

    def _spans(self, feet: complex, side: float) -> bool:
        slack = DEAD_BAND_SIDES * side / abs(self.end - self.start)
        return -slack <= self._local(complex(feet.real, min(feet.imag, self.size[1]))).real <= 1 + slack

    def _local(self, point: complex) -> complex:
        """With the line running from 0 to 1."""
        return (point - self.start) / (self.end - self.start)
