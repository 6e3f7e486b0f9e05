"""Cut a tracklet's best views again from the large stream, decoding as little of it as will do."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

from edge.video.picture import Picture
from edge.video.stream import VideoStream
from edge.video.sub_stream.lag import MAX_LAG_S, LagEstimator
from edge.video.sub_stream.packet_buffer import BufferedFrame, PacketBuffer
from edge.video.tracking.face_tracklet import Shot, View
from edge.video.tracking.tracklet import Tracklet

Recut = Callable[[View, Picture], Shot | None]
# Raising it steadies descriptors, and costs a key frame each.
MOST_SHOTS = 3
# A key frame is used if the face was then worth this share of its best. Raising it leaves fewer to average.
FAIR_SHARE = 0.5
# One view must be worth this share, even if it lies between key frames. Raising it decodes more of those frames.
GOOD_SHARE = 0.6
# The most key frames that are decoded in one search for the lag.
MOST_PROBES = 8
OTHER_VIEW = "`source` and `sub_source` show different views or times, so faces come from `sub_source`. Correct it"


class LargeStream:
    def __init__(self, stream: VideoStream) -> None:
        self.buffer = PacketBuffer(stream)
        self.estimator = LagEstimator()
        self._width: int | None = None

    @property
    def lag_s(self) -> float:
        return self.estimator.lag_s or 0.0

    @property
    def problem(self) -> str:
        return "" if self.estimator.same_view else OTHER_VIEW

    def is_awaited(self, tracklet: Tracklet, now_s: float) -> bool:
        """It has yet to show the end of that passage, and may still."""
        lag_s = MAX_LAG_S if self.estimator.lag_s is None else self.lag_s
        return (
            bool(tracklet.shots)
            and self.buffer.latest_s < tracklet.end_s + lag_s
            and now_s < tracklet.end_s + MAX_LAG_S
        )

    def shots(self, tracklet: Tracklet, recut: Recut) -> list[Shot]:
        """Empty if the face is not found in it. The tracklet's own shots follow, as they add poses at little cost."""
        if not tracklet.shots:
            return []
        shots = list(self._shots(tracklet, recut)) if self.estimator.lag_s is not None else []
        if not shots:
            self._measure_lag(tracklet.shots[0].time_s)
            shots = list(self._shots(tracklet, recut))
        best = max((shot.worth for shot in shots), default=0.0)  # the box and the thumbnail stay the large stream's
        return shots and shots + [replace(shot, worth=min(shot.worth, best)) for shot in tracklet.shots]

    def scale(self, tracklet: Tracklet) -> float:
        """Its pixels for each of the tracked stream's."""
        if self._width is None:
            self._measure_lag(tracklet.end_s)
        return (self._width or tracklet.size[0]) / tracklet.size[0]

    def _shots(self, tracklet: Tracklet, recut: Recut) -> Iterator[Shot]:
        for frame in self._chosen_frames(tracklet):
            if picture := self._picture(frame):
                self.estimator.note_large(picture)
                view = tracklet.expected_face(frame.time_s - self.lag_s)
                if view and self.estimator.same_view and (shot := recut(view, picture)):
                    yield replace(shot, time_s=view.time_s)

    def _chosen_frames(self, tracklet: Tracklet) -> list[BufferedFrame]:
        frames = self.buffer.frames(tracklet.start_s + self.lag_s, tracklet.end_s + self.lag_s)
        worths = {each: _worth(view) for each in frames if (view := tracklet.expected_face(each.time_s - self.lag_s))}
        best = max(worths.values(), default=0.0)
        ranked = sorted(worths, key=lambda each: -worths[each])
        good = [each for each in ranked if worths[each] >= GOOD_SHARE * best]
        cheap = [each for each in ranked if worths[each] >= FAIR_SHARE * best and self.buffer.cost(each) <= 1]
        first = sorted(good, key=lambda each: max(1, self.buffer.cost(each)))[:1]
        return list(dict.fromkeys(first + cheap))[:MOST_SHOTS]

    def _measure_lag(self, time_s: float) -> None:
        """On key frames, the nearest first, until one shows movement."""
        frames = self.buffer.frames(time_s - MAX_LAG_S, time_s + MAX_LAG_S)
        keys = sorted((each for each in frames if not each.depth), key=lambda each: abs(each.time_s - time_s))
        for frame in keys[:: math.ceil(len(keys) / MOST_PROBES) or 1]:
            if (picture := self._picture(frame)) and self.estimator.note_large(picture):
                return

    def _picture(self, frame: BufferedFrame) -> Picture | None:
        if picture := self.buffer.picture(frame):
            self._width = picture.width
        return picture


def _worth(view: View) -> float:
    """A face that is too small to be worth anything in the small stream ranks by its size."""
    return view.worth + view.quality.span_px / 1000
