"""capture = "on-signal": keep a few seconds of undecoded packets, and look only around a swipe."""

import math
from collections import deque
from collections.abc import Iterable, Iterator

from edge.source import RecentSwipes
from edge.video.pipeline import Pipeline
from edge.video.settings import Camera
from edge.video.stream import Packet, time_of
from edge.video.tracking.camera_tracker import MAX_GAP_S
from models.catalog import Models
from protocol.messages import Coverage, Event, Track

# Raising them sees more of the approach and of those who follow, and more people who have nothing to do with the swipe.
BEFORE_S, AFTER_S = 5.0, 6.0
# How much longer a passage that is under way may keep the camera awake.
OVERTIME_S = 5.0
# With rarer key frames than this many packets, a swipe is seen from the next key frame.
MAX_KEPT_PACKETS = 1200


class OnSignalPipeline(Pipeline):
    def __init__(self, camera: Camera, models: Models, swipes: RecentSwipes, *, thumbnails: bool) -> None:
        super().__init__(camera, models, thumbnails=thumbnails)
        self._swipes = swipes

    def reset(self) -> None:
        super().reset()
        self._kept: deque[Packet] = deque(maxlen=MAX_KEPT_PACKETS)
        self._awake = False
        self._since_s = self._until_s = self._now_s = -math.inf

    @property
    def asleep(self) -> bool:
        return not self._awake

    def feed(self, packet: Packet) -> Iterator[Event]:
        if abs(time_of(packet) - self._now_s) > MAX_GAP_S:
            yield from self.finish()
            self._since_s = self._until_s = time_of(packet)
        self._now_s = time_of(packet)
        self._keep(packet)
        if not self._is_called():
            yield from self._sleep()
            return
        if not self._awake:
            self.tracker.blind_until_s = max(self.tracker.blind_until_s, self._until_s)
        packets, self._awake = [packet] if self._awake else list(self._kept), True
        for each in packets:
            yield from _tracks(super().feed(each))

    def skip(self) -> None:
        self._kept.clear()
        super().skip()

    def finish(self) -> Iterator[Event]:
        yield from self._sleep()
        self._kept.clear()
        yield from self.coverage()

    def coverage(self) -> list[Coverage]:
        """One span, asleep or awake: all that this mode will ever give of it has been given."""
        return self.vouch(self._since_s, max(self._until_s, self.complete_s if self._awake else -math.inf))

    def _is_called(self) -> bool:
        busy = self._awake and self.complete_s < self.tracker.seen_s
        return self._swipes.any_between(
            self.camera.zone, self._now_s - AFTER_S - busy * OVERTIME_S, self._now_s + BEFORE_S
        )

    def _sleep(self) -> Iterator[Event]:
        if self._awake:
            self._awake = False
            yield from _tracks(super().finish())
            self._until_s = max(self._until_s, self.tracker.seen_s)
        self._until_s = max(self._until_s, self._now_s - BEFORE_S)

    def _keep(self, packet: Packet) -> None:
        """From the last key frame that is at least BEFORE_S old."""
        self._kept.append(packet)
        if packet.is_keyframe:
            old = [
                i for i, each in enumerate(self._kept) if each.is_keyframe and time_of(each) <= self._now_s - BEFORE_S
            ]
            for _ in range(max(old, default=0)):
                self._kept.popleft()


def _tracks(events: Iterable[Event]) -> Iterator[Event]:
    return (event for event in events if isinstance(event, Track))
