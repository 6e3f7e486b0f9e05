"""Packets in, Track and Coverage events out: the one path for recordings and live cameras."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from edge.video.decoding import Decoder
from edge.video.picture import Picture
from edge.video.settings import Camera
from edge.video.stream import Packet, VideoStream
from edge.video.sub_stream.large_stream import LargeStream
from edge.video.tracking.camera_tracker import CameraTracker
from edge.video.tracking.track_builder import TrackBuilder
from edge.video.tracking.tracklet import Tracklet
from models.catalog import Models
from protocol.messages import Coverage, Event, Track
from protocol.video import VideoLink, fill_url


class Pipeline:
    def __init__(self, camera: Camera, models: Models, *, thumbnails: bool, joined: bool = False) -> None:
        self.camera = camera
        self._builder = TrackBuilder(camera, models, thumbnails=thumbnails)
        self.models = models
        self._joined = joined
        self.counts: Counter[str] = Counter()
        self.files: list[tuple[str, float]] = []  # the name and the start of each recording played so far
        self.reset()

    def reset(self) -> None:
        """Forget all that is under way, as after a crash. None of it has been vouched for."""
        self._decoder: Decoder | None = None
        self.large: LargeStream | None = None  # set while a smaller stream of the same view is tracked
        self._waiting: list[Tracklet] = []  # finished, while the large stream has yet to show them
        self.tracker = CameraTracker(self.camera, self.models, joined=self._joined)

    @property
    def complete_s(self) -> float:
        """Every track that starts from the tracker's `since_s` to this time has been given."""
        return min([self.tracker.complete_s, *(each.start_s for each in self._waiting)])

    @property
    def asleep(self) -> bool:
        """Packets are being passed over on purpose."""
        return False

    def begin(self, stream: VideoStream) -> None:
        self._decoder = Decoder(stream, self.tracker, self.counts)

    def feed(self, packet: Packet) -> Iterator[Event]:
        assert self._decoder is not None
        return self.watch(self._decoder.feed(packet))

    def watch(self, pictures: Iterable[Picture]) -> Iterator[Event]:
        for picture in pictures:
            if self.tracker.wants(picture.time_s):
                if not self.tracker.continues(picture):
                    yield from self._cut()
                if self.large:
                    self.large.estimator.note_small(picture)
                yield from self._tracks(self.tracker.see(picture), picture.time_s)

    def skip(self) -> None:
        """Packets are being left out."""
        if self._decoder:
            self._decoder.drop()

    def drain(self) -> Iterator[Event]:
        """Look at all that the decoder still holds."""
        return self.watch(self._decoder.drain() if self._decoder else ())

    def finish(self) -> Iterator[Event]:
        yield from self.drain()
        yield from self._cut()

    def coverage(self) -> list[Coverage]:
        return self.vouch(self.tracker.since_s, self.complete_s)

    def vouch(self, since_s: float, until_s: float) -> list[Coverage]:
        if not -math.inf < since_s < until_s:
            return []
        camera = self.camera
        return [Coverage(source=camera.name, role="camera", zones=(camera.zone,), since_s=since_s, until_s=until_s)]

    def track(self, tracklet: Tracklet) -> Track:
        if self.large is None:
            return self._builder.build(tracklet)
        if shots := self.large.shots(tracklet, self.tracker.recut):
            return self._builder.build(tracklet, shots)
        self.counts["tracks_from_sub_source"] += bool(tracklet.shots)
        track, scale = self._builder.build(tracklet), self.large.scale(tracklet)
        return replace(track, box=tuple(round(scale * value) for value in track.box))

    def _cut(self) -> Iterator[Event]:
        yield from self._tracks(self.tracker.finish(), math.inf)
        yield from self.coverage()

    def _tracks(self, tracklets: Iterable[Tracklet], now_s: float) -> Iterator[Event]:
        finished = [*self._waiting, *tracklets]
        self._waiting = [each for each in finished if self.large and self.large.is_awaited(each, now_s)]
        for tracklet in (each for each in finished if each not in self._waiting):
            self.counts["tracks"] += 1
            yield self._linked(self.track(tracklet))

    def _linked(self, track: Track) -> Track:
        template = self.camera.video_url
        url = fill_url(template, track.start_s, track.end_s) if template else ""
        begun = [each for each in self.files if each[1] <= track.start_s] or self.files[:1]
        file, start_s = begun[-1] if begun else ("", track.start_s)
        link = VideoLink(url=url, file=file, offset_s=round(max(0.0, track.start_s - start_s), 1))
        return replace(track, video=link) if url or file else track
