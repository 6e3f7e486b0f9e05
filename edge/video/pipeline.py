"""Packets in, Track and Coverage events out: the one path for recordings and live cameras."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator

import av

from edge.video.decoding import Decoder, Packet
from edge.video.picture import Picture
from edge.video.settings import Camera
from edge.video.tracking.camera_tracker import CameraTracker
from edge.video.tracking.track_builder import TrackBuilder
from edge.video.tracking.tracklet import Tracklet
from models.catalog import Models
from protocol.messages import Coverage, Event, Track


class Pipeline:
    def __init__(self, camera: Camera, models: Models, *, thumbnails: bool, joined: bool = False) -> None:
        self.camera = camera
        self._builder = TrackBuilder(camera, models, thumbnails=thumbnails)
        self._decoder: Decoder | None = None
        self.tracker = CameraTracker(camera, models, joined=joined)
        self.counts: Counter[str] = Counter()

    @property
    def asleep(self) -> bool:
        """Packets are being passed over on purpose."""
        return False

    def begin(self, codec: av.VideoCodecContext) -> None:
        self._decoder = Decoder(codec, self.camera.rotate, self.tracker, self.counts)

    def feed(self, packet: Packet) -> Iterator[Event]:
        assert self._decoder is not None
        return self.watch(self._decoder.feed(packet))

    def watch(self, pictures: Iterable[Picture]) -> Iterator[Event]:
        for picture in pictures:
            if self.tracker.wants(picture.time_s):
                if not self.tracker.continues(picture):
                    yield from self._cut()
                yield from self._tracks(self.tracker.see(picture))

    def skip(self) -> None:
        """Packets are being left out."""
        if self._decoder:
            self._decoder.drop()

    def finish(self) -> Iterator[Event]:
        if self._decoder:
            yield from self.watch(self._decoder.drain())
        yield from self._cut()

    def coverage(self) -> list[Coverage]:
        return self.vouch(self.tracker.since_s, self.tracker.complete_s)

    def vouch(self, since_s: float, until_s: float) -> list[Coverage]:
        if not -math.inf < since_s < until_s:
            return []
        camera = self.camera
        return [Coverage(source=camera.name, role="camera", zones=(camera.zone,), since_s=since_s, until_s=until_s)]

    def track(self, tracklet: Tracklet) -> Track:
        return self._builder.build(tracklet)

    def _cut(self) -> Iterator[Event]:
        yield from self._tracks(self.tracker.finish())
        yield from self.coverage()

    def _tracks(self, tracklets: Iterable[Tracklet]) -> Iterator[Event]:
        for tracklet in tracklets:
            self.counts["tracks"] += 1
            yield self.track(tracklet)
