"""A [[camera]] table as a Source for the agent."""

from datetime import tzinfo

from edge.source import RecentSwipes, Source
from edge.video.live.camera import LiveCamera
from edge.video.live.on_signal import OnSignalPipeline
from edge.video.pipeline import Pipeline
from edge.video.recordings.camera import RecordedCamera
from edge.video.settings import Camera
from models.catalog import Models


def open_camera(camera: Camera, timezone: tzinfo, models: Models, *, thumbnails: bool, swipes: RecentSwipes) -> Source:
    """Opens nothing yet, so that a fault stops this camera alone. `models` must serve this camera alone."""
    if not camera.live:
        return RecordedCamera(camera, timezone, models, thumbnails=thumbnails)
    if camera.capture == "always":
        return LiveCamera(Pipeline(camera, models, thumbnails=thumbnails))
    return LiveCamera(OnSignalPipeline(camera, models, swipes, thumbnails=thumbnails))
