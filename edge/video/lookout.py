"""Find the faces in a picture: known ones in small windows at every look, new ones by seldom searches."""

import math
from collections.abc import Sequence

from edge.video.finders import Finder
from edge.video.motion import MotionGate
from edge.video.picture import Picture
from edge.video.settings import Polygon
from models.detection import Box, Face, overlap

# A moving face may change only at its edges, so the search takes in this share of the picture's lines around them.
MARGIN = 0.08
# Boxes that cover each other by more are one face.
SAME_FACE = 0.5
# Raising it saves following faces too small to tell from noise, and loses distant people.
MIN_SIDE_PX = 12


class Lookout:
    """For pictures of one size."""

    def __init__(self, picture: Picture, finder: Finder, mask: Sequence[Polygon]) -> None:
        self._finder = finder
        self._gates = {sweep: MotionGate(picture, mask) for sweep in finder.sweeps}
        self._gate = self._gates[finder.sweeps[0]]
        self._due_s = dict.fromkeys(finder.sweeps, -math.inf)
        self.size = picture.width, picture.height
        self.moved_s = picture.time_s

    def recognises(self, picture: Picture) -> bool:
        return (picture.width, picture.height) == self.size and self._gate.changed(picture) is None

    def faces(self, picture: Picture, expected: Sequence[Face]) -> list[Face]:
        faces = _distinct([face for each in expected for face in self._confirm(picture, each)])
        for rough in self._search(picture):
            if not any(_same(rough, face) for face in faces):
                faces = _distinct(faces + self._confirm(picture, rough))
        return [face for face in faces if face.side >= MIN_SIDE_PX and not self._gate.masks(face)]

    def _confirm(self, picture: Picture, expected: Face) -> list[Face]:
        """A neighbour that the window's edge cuts is left to its own window."""
        if overlap(expected.box, picture.whole) < 0.3:
            return []
        faces = self._finder.confirm(picture, expected)
        return [face for face in faces if math.dist(face.centre, expected.centre) < 0.75 * expected.side]

    def _search(self, picture: Picture) -> list[Face]:
        found = []
        for sweep, gate in self._gates.items():
            if picture.time_s >= self._due_s[sweep] and (changed := gate.changed(picture)):
                region = _widened(changed, MARGIN * picture.lines)
                found += self._finder.search(picture, region, sweep)
                gate.settle(picture)
                self._due_s[sweep] = picture.time_s + sweep.interval_s * overlap(picture.whole, region)
                self.moved_s = picture.time_s
        return found


def _widened(box: Box, margin: float) -> Box:
    return box[0] - margin, box[1] - margin, box[2] + 2 * margin, box[3] + 2 * margin


def _same(face: Face, other: Face) -> bool:
    return max(overlap(face.box, other.box), overlap(other.box, face.box)) > SAME_FACE


def _distinct(faces: Sequence[Face]) -> list[Face]:
    kept: list[Face] = []
    for face in sorted(faces, key=lambda face: -face.score):
        if not any(_same(face, other) for other in kept):
            kept.append(face)
    return kept
