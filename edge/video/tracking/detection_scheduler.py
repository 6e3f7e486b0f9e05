"""Run the face and body detectors on a camera's pictures, behind one motion gate."""

from collections.abc import Sequence

from edge.video.picture import Picture
from edge.video.settings import Polygon
from edge.video.tracking.body_scheduler import BodyDetection, BodyScheduler
from edge.video.tracking.detector_adapters import DetectorAdapter
from edge.video.tracking.face_scheduler import FaceScheduler
from edge.video.tracking.motion_gate import MotionGate
from models.detection import BodyDetector, Face


class DetectionScheduler:
    """For pictures of one size."""

    def __init__(
        self, picture: Picture, adapter: DetectorAdapter, body_detector: BodyDetector | None, mask: Sequence[Polygon]
    ) -> None:
        self._sure_score = adapter.sure_score
        self._gate = MotionGate(picture, mask)
        cells = self._gate.cells(picture)
        self._faces = FaceScheduler(adapter, self._gate, cells)
        self._bodies = body_detector and BodyScheduler(body_detector, self._gate, cells)
        self._first_s = self._looked_s = picture.time_s
        self.size = picture.width, picture.height

    @property
    def moved_s(self) -> float:
        return max(self._faces.moved_s, self._first_s)

    def recognises(self, picture: Picture) -> bool:
        return (picture.width, picture.height) == self.size and self._faces.recognises(self._gate.cells(picture))

    def detect(self, picture: Picture, expected: Sequence[Face]) -> tuple[list[Face], list[BodyDetection]]:
        cells = self._gate.cells(picture)
        faces = self._faces.faces(picture, cells, expected)
        sure = [face for face in faces if face.score >= self._sure_score]
        bodies = self._bodies.bodies(picture, cells, sure) if self._bodies else []
        occupied = [face.box for face in faces] + [body.box for body in bodies if not body.weak]
        self._gate.learn(cells, occupied, picture.time_s - self._looked_s)
        self._looked_s = picture.time_s
        return faces, bodies
