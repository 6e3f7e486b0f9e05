"""Where a person went: how far and which way they moved, and when their feet crossed a line.

Points are complex numbers, x + iy, in the picture's pixels. Distances are in head sides, so that they mean the same
near the camera and far from it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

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
# Someone whose feet never showed must grow by this factor to have come over a line that lies across the way.
MIN_APPROACH = 1.3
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
        side = head_side(box)
        reach = height if feet_seen else max(height + DEAD_BAND_SIDES * side, BODY_HEIGHT * side * 0.8)
        return cls(time_s, complex(x + width / 2, y + 0.8 * side), side, complex(x + width / 2, y + reach), feet_seen)

    def position(self, width: int, height: int) -> Position:
        x, y, side = self.head.real / width, self.head.imag / height, self.side / height
        return min(max(x, 0), 1), min(max(y, 0), 1), min(side, 1)


def head_side(body: Box) -> float:
    """A body that is cut off below still has its width."""
    return max(body[2] / BODY_WIDTH, body[3] / BODY_HEIGHT)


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

    @classmethod
    def of(cls, camera: Camera, width: int, height: int) -> "CountingLine | None":
        if camera.line is None:
            return None
        start, end = (complex(x * width, y * height) for x, y in camera.line)
        return cls(start, end) if (DIRECTIONS[camera.entry] / (end - start)).imag > 0 else cls(end, start)

    def depth(self, waypoint: Waypoint) -> float:
        """How far inside the feet are, in sides. Negative outside."""
        return self._local(waypoint.feet).imag * abs(self.end - self.start) / waypoint.side

    def crossed_s(self, waypoints: Sequence[Waypoint]) -> float | None:
        """When the feet first went from clearly outside to clearly inside, between the line's ends."""
        outside = None
        for waypoint in waypoints:
            if (depth := self.depth(waypoint)) < -DEAD_BAND_SIDES:
                outside = waypoint
            elif depth > DEAD_BAND_SIDES and outside:
                if (time_s := self._between(outside, waypoint)) is not None:
                    return time_s
                outside = None
        return None

    def crossed_unseen_s(self, waypoints: Sequence[Waypoint]) -> float | None:
        """When a whole passage crossed, if it was not seen on both sides.

        A door hides people until they stand on its threshold, or from then on. In a queue, feet may never show.
        """
        first, last = waypoints[0], waypoints[-1]
        if self.depth(last) - self.depth(first) > 3 * DEAD_BAND_SIDES:
            for end in (first, last):
                if abs(self.depth(end)) <= DEAD_BAND_SIDES and self._spans(end.feet, end.side):
                    return end.time_s
        way = self.end - self.start
        inside_is_below = way.real > abs(way.imag)
        if inside_is_below and not first.feet_seen and min(self.depth(first), self.depth(last)) > 0:
            approached = max(waypoint.side for waypoint in waypoints) > MIN_APPROACH * first.side
            if approached and moves(waypoints, "closer") and self._spans(first.feet, first.side):
                return first.time_s
        return None

    def _between(self, outside: Waypoint, inside: Waypoint) -> float | None:
        before, after = self._local(outside.feet).imag, self._local(inside.feet).imag
        share = before / (before - after)
        if not self._spans(outside.feet + share * (inside.feet - outside.feet), inside.side):
            return None
        return outside.time_s + share * (inside.time_s - outside.time_s)

    def _spans(self, feet: complex, side: float) -> bool:
        slack = DEAD_BAND_SIDES * side / abs(self.end - self.start)
        return -slack <= self._local(feet).real <= 1 + slack

    def _local(self, point: complex) -> complex:
        """With the line running from 0 to 1."""
        return (point - self.start) / (self.end - self.start)
