"""Moved to edge.video.tracking.camera_tracker."""

from edge.video.settings import Camera
from edge.video.tracking.camera_tracker import LOOK_INTERVAL_S as LOOK_INTERVAL_S
from edge.video.tracking.camera_tracker import MAX_GAP_S as MAX_GAP_S
from edge.video.tracking.camera_tracker import CameraTracker
from models.catalog import Models
from models.descriptor import Describer
from models.detection import Detector


class Watcher(CameraTracker):
    def __init__(self, camera: Camera, detector: Detector, *, joined: bool = False) -> None:
        super().__init__(camera, Models("", detector, Describer()), joined=joined)
