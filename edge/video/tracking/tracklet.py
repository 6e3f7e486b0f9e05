"""A finished tracklet: all that is known of one person's passage, before it is described and sent."""

from collections.abc import Sequence
from dataclasses import dataclass

from edge.video.tracking.body_tracklet import BodyShot
from edge.video.tracking.face_tracklet import Shot, View
from edge.video.tracking.trajectory import Waypoint

# A view stands for the times this close to it.
VIEW_REACH_S = 0.1


@dataclass(frozen=True, eq=False)
class Tracklet:
    start_s: float
    end_s: float
    size: tuple[int, int]  # of the pictures
    heads: Sequence[Waypoint]  # from the face, unless the body was seen for much longer
    steps: Sequence[Waypoint]  # from the body, if it was seen
    shots: list[Shot]  # the best first; none if no face was seen
    views: Sequence[View]  # every view of the segment that the shots are from
    body_shot: BodyShot | None
    entering: bool
    crossed_s: float | None

    def expected_face(self, time_s: float) -> View | None:
        """The face as it was seen closest to that time, if it was."""
        near = (view for view in self.views if abs(view.time_s - time_s) <= VIEW_REACH_S)
        return min(near, key=lambda view: abs(view.time_s - time_s), default=None)
