"""Find the faces in a picture: tracked ones in small windows every time, new ones by occasional wide searches."""

import math
from collections.abc import Sequence

from edge.video.picture import Picture, around
from edge.video.tracking.detector_adapters import DetectorAdapter
from edge.video.tracking.motion_gate import MotionGate
from models.arrays import Floats
from models.detection import Box, Face, overlap

# A moving face may change only at its edges, so the search takes in this share of the picture's lines around them.
MARGIN = 0.08
# Boxes that cover each other by more are one face.
SAME_FACE = 0.5
# Raising it saves following faces too small to tell from noise, and loses distant people.
MIN_SIDE_PX = 12
# A face is no longer looked for once less of it is expected within the picture.
MIN_INSIDE = 0.3


class FaceScheduler:
    """For pictures of one size."""

    def __init__(self, adapter: DetectorAdapter, gate: MotionGate, cells: Floats) -> None:
        self._adapter = adapter
        self._gate = gate
        # Change is measured from each pass's last search, so that slow movement adds up.
        self._searched = dict.fromkeys(adapter.passes, cells)
        self._due_s = dict.fromkeys(adapter.passes, -math.inf)
        self.moved_s = -math.inf

    def recognises(self, cells: Floats) -> bool:
        return not self._gate.changed(cells, self._searched[self._adapter.passes[0]])

    def faces(self, picture: Picture, cells: Floats, expected: Sequence[Face]) -> list[Face]:
        faces = _distinct([face for each in expected for face in self._confirm(picture, cells, each)])
        for rough in self._search(picture, cells):
            known = any(_same(rough, face) and face.score >= self._adapter.sure_score for face in faces)
            if not known and self._gate.admits(cells, around(rough, 0.8)):
                # A detector that gives landmarks needs no second opinion.
                confirmed = self._confirm(picture, cells, rough) or ([] if rough.landmarks is None else [rough])
                faces = _distinct(faces + confirmed)
        return [face for face in faces if face.side >= MIN_SIDE_PX]

    def _confirm(self, picture: Picture, cells: Floats, expected: Face) -> list[Face]:
        """A neighbour that the window's edge cuts is left to its own window."""
        if overlap(expected.box, picture.whole) < MIN_INSIDE:
            return []
        faces = self._adapter.confirm(picture, expected)
        near = (face for face in faces if math.dist(face.centre, expected.centre) < 0.75 * expected.side)
        return [face for face in near if self._gate.admits(cells, around(face, 0.8))]

    def _search(self, picture: Picture, cells: Floats) -> list[Face]:
        found = []
        for search_pass, last in self._searched.items():
            if picture.time_s >= self._due_s[search_pass] and (changed := self._gate.changed(cells, last)):
                region = _widened(changed, MARGIN * picture.lines)
                found += self._adapter.search(picture, region, search_pass)
                self._searched[search_pass], self.moved_s = cells, picture.time_s
                self._due_s[search_pass] = picture.time_s + search_pass.interval_s * overlap(picture.whole, region)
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
