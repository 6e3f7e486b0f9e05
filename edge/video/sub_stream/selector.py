"""Choose the stream on which people are tracked: the small one, or the large one while the small one fails."""

from collections.abc import Iterator

from edge.video.pipeline import Pipeline
from edge.video.stream import Packet, VideoStream, time_of
from edge.video.sub_stream.lag import MAX_LAG_S
from edge.video.sub_stream.large_stream import LargeStream
from edge.video.tracking.camera_tracker import MAX_OCCUPIED_GAP_S
from protocol.messages import Event

# The small stream has failed once the large one is this far past its last picture. What it missed is then made up.
FAILOVER_S = MAX_LAG_S + 1.5
# Changing back waits this long for an empty scene, since it cuts the passages that are under way.
PATIENCE_S = 30.0


class StreamSelector:
    """Feeds a pipeline. A camera's only stream counts as its small one."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.large: LargeStream | None = None
        self._pipeline = pipeline
        self._tracked: VideoStream | None = None
        self._failed_over_s: float | None = None  # None while the small stream is tracked
        self._excused_s: float | None = None  # no picture was due before this

    @property
    def problem(self) -> str:
        if self._failed_over_s is None:
            return self.large.problem if self.large else ""
        return "`sub_source` gives no pictures, so people are tracked on `source`, which takes more CPU"

    def feed(self, stream: VideoStream, packet: Packet, *, large: bool) -> Iterator[Event]:
        time_s = time_of(packet)
        if self._excused_s is None or (self._pipeline.asleep and not large):
            self._excused_s = time_s
        yield from self._feed_large(stream, packet) if large else self._feed_small(stream, packet)

    def skip(self) -> None:
        """Packets are being left out."""
        self._excused_s = None
        if self.large:
            self.large.buffer.skip()
        self._pipeline.skip()

    def catch_up(self) -> Iterator[Event]:
        """At the end of a recording, watch what only the large stream has shown."""
        yield from self._pipeline.drain()
        if self.large and self._failed_over_s is None:
            behind_s = self.large.buffer.latest_s - self.large.lag_s - self._pipeline.tracker.seen_s
            yield from self._fail_over(self.large) if behind_s > MAX_OCCUPIED_GAP_S else ()

    def _feed_small(self, stream: VideoStream, packet: Packet) -> Iterator[Event]:
        if self.large and self._failed_over_s is not None:
            time_s = time_of(packet)
            idle = self._pipeline.tracker.resting or self._pipeline.asleep
            due = time_s - self._failed_over_s > PATIENCE_S or time_s - self.large.buffer.latest_s > MAX_LAG_S
            if not (packet.is_keyframe and (idle or due)):
                return
            self._failed_over_s = None
            self._excused_s = time_s
        stream.same_view = self.large.buffer.stream if self.large else None
        yield from self._track(stream, packet, self.large)

    def _feed_large(self, stream: VideoStream, packet: Packet) -> Iterator[Event]:
        self.large = self.large or LargeStream(stream)
        self.large.buffer.add(stream, packet)
        if self._failed_over_s is not None:
            yield from self._track(stream, packet, None)
        elif time_of(packet) - max(self._pipeline.tracker.seen_s, self._excused_s or 0) > FAILOVER_S:
            yield from self._fail_over(self.large)

    def _fail_over(self, large: LargeStream) -> Iterator[Event]:
        yield from self._pipeline.finish()
        tracker = self._pipeline.tracker
        tracker.blind_until_s = max(tracker.blind_until_s, tracker.seen_s + max(0.0, large.lag_s))
        self._failed_over_s = large.buffer.latest_s
        for stream, packet in large.buffer.packets_since(tracker.blind_until_s):
            yield from self._track(stream, packet, None)

    def _track(self, stream: VideoStream, packet: Packet, larger: LargeStream | None) -> Iterator[Event]:
        if stream is not self._tracked:
            # The next file goes on where the last ended. A new connection does not.
            yield from self._pipeline.finish() if self._pipeline.camera.live else self._pipeline.drain()
            self._tracked = stream
            self._pipeline.begin(stream)
        self._pipeline.large = larger
        yield from self._pipeline.feed(packet)
