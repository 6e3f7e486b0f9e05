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
# Growing by a factor of e counts as this much travel.
GROWTH_SIDES = 2.0
# Travel the way that `entry` names. Raising it bears more jitter, and excuses people who are seen only briefly.
MIN_ENTRY_SIDES = 0.26
# Feet this close to the line are on neither side. Raising it bears more swaying, and needs more floor beyond the line.
DEAD_BAND_SIDES = 1.0
# Someone who appears or vanishes this close to the line, and moves this far inwards, has come through a door on it.
# Raising the first or lowering the second sees more of them, and counts more who only came near.
THRESHOLD_SIDES, MIN_INWARD_SIDES = 1.5, 3.0
# Someone who came in at the picture's side with their feet hidden must grow by this factor to have come over the line.
MIN_APPROACH = 1.3
CUT_OFF_LOOKS = 6
DIRECTIONS: dict[Entry, complex] = {"right": 1, "left": -1, "down": 1j, "up": -1j, "closer": 1j, "farther": -1j}


@dataclass(frozen=True)
class Waypoint:
    time_s: float
    head: complex
    side: float  # of the face, measured or inferred from the body
    feet: complex
    feet_seen: bool  # if not, `feet` is a guess

    @classmethod
    def of_face(cls, time_s: float, face: Face, side: float) -> "Waypoint":
        head = complex(*face.centre)
        return cls(time_s, head, side, head + (BODY_HEIGHT - 1) * side * 1j, feet_seen=False)

    @classmethod
    def of_body(cls, time_s: float, box: Box, *, feet_seen: bool) -> "Waypoint":
        x, y, width, height = box
        side = max(width / BODY_WIDTH, height / BODY_HEIGHT)  # a body that is cut off below still has its width
        reach = height if feet_seen else max(height + DEAD_BAND_SIDES * side, BODY_HEIGHT * side * 0.8)
        return cls(time_s, complex(x + width / 2, y + 0.8 * side), side, complex(x + width / 2, y + reach), feet_seen)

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

    def side_of(self, waypoint: Waypoint) -> Literal["inside", "outside"] | None:
        """None while the feet are on the line."""
        depth = self._depth(waypoint)
        return "inside" if depth > DEAD_BAND_SIDES else "outside" if depth < -DEAD_BAND_SIDES else None

    def is_back_outside(self, waypoints: Sequence[Waypoint]) -> bool:
        """Hidden feet may be guessed too high or too low, which matters unless the line is upright."""
        way = self.end - self.start
        sure = abs(way.imag) > abs(way.real) or all(each.feet_seen for each in waypoints)
        return sure and {self.side_of(each) for each in waypoints} == {"outside"}

    def crossed_s(
        self, waypoints: Sequence[Waypoint], *, from_arrival: bool, to_departure: bool = False
    ) -> float | None:
        """When the feet first crossed inwards, between the line's ends.

        A door hides people until they stand on its threshold, or from then on. So if the waypoints run from the
        person's arrival in the picture, or to their departure, that end counts if it is on the line.
        """
        sided = [(each, side) for each in waypoints if (side := self.side_of(each))]
        for (before, side), (after, next_side) in pairwise(sided):
            if (side, next_side) == ("outside", "inside") and (time_s := self._between(before, after)):
                return time_s
        first, last = waypoints[0], waypoints[-1]
        if self._depth(last) - self._depth(first) > MIN_INWARD_SIDES:
            for end in [first] * from_arrival + [last] * to_departure:
                if abs(self._depth(end)) <= THRESHOLD_SIDES and self._spans(end.feet, end.side):
                    return end.time_s
        return None

    def crossed_unseen(self, steps: Sequence[Waypoint], heads: Sequence[Waypoint]) -> bool:
        """The line lies across the way to the camera, and they came from there with hidden feet, as in a queue."""
        first, last, way = steps[0], steps[-1], self.end - self.start
        if way.real < abs(way.imag) or first.feet_seen or min(self._depth(first), self._depth(last)) < 0:
            return False
        margin = BODY_WIDTH * first.side / 2
        if margin < first.head.real < self.size[0] - margin:  # they came out from behind someone
            approached = moves(heads, "closer") or moves(heads, "down")
        else:
            approached = max(each.side for each in heads) > MIN_APPROACH * heads[0].side
        return approached and self._spans(first.feet, first.side)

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
