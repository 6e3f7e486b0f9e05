"""A live camera as a Source: sheds frames rather than fall behind, and watches that pictures keep coming."""

import math
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from typing import Literal

from edge.source import Batch
from edge.video.live.address import openers
from edge.video.live.receiver import PacketQueue, PacketReceiver, ReceivedPacket
from edge.video.pipeline import Pipeline
from edge.video.sub_stream.selector import StreamSelector
from edge.video.tracking.camera_tracker import LOOK_INTERVAL_S, MAX_GAP_S
from protocol.health import SourceHealth
from protocol.messages import Event

VOUCH_INTERVAL_S = 0.25
# This far behind the camera, it looks half as often; then it leaves out packets until it has caught up.
# Raising them loses fewer passages on a box that is too slow, and makes its tracks later.
HURRY_S, SHED_S = 1.0, 4.0
# Packets without a picture for this long mean a new connection. It must exceed the camera's key-frame interval.
WATCHDOG_S = 30.0


class LiveCamera:
    endless = True

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._receivers: list[PacketReceiver] = []
        self._reset()

    def _reset(self) -> None:
        self._pipeline.reset()
        self._selector = StreamSelector(self._pipeline)
        self._last: ReceivedPacket | None = None  # None while no stream gives packets
        self._pictured_s = self._vouched_s = time.monotonic()
        self._seen_s = self._pipeline.tracker.seen_s
        self._told = ""
        self._shedding = False

    def batches(self, stop: threading.Event, bookmarks: Mapping[str, str]) -> Iterator[Batch]:
        """Gives a batch several times a second, connected or not, unless a read has hung."""
        self._reset()
        camera = self._pipeline.camera
        sources = {"source": camera.source, "sub_source": camera.sub_source}
        queue = PacketQueue(streams=2 if camera.sub_source else 1)
        self._receivers = [
            PacketReceiver(camera, key, openers(camera, url), queue) for key, url in sources.items() if url
        ]
        with ExitStack() as stack:
            for receiver in self._receivers:
                stack.enter_context(receiver)
            while not stop.is_set():
                arrival = queue.take(VOUCH_INTERVAL_S)
                events = list(self._take_in(arrival) if arrival else self._wait())
                if events or time.monotonic() - self._vouched_s >= VOUCH_INTERVAL_S:
                    self._vouched_s = time.monotonic()
                    batch = Batch([*events, *(self._pipeline.coverage() if self._last else ())], problem=self._news())
                    if batch.events or batch.problem or not any(receiver.hung for receiver in self._receivers):
                        yield batch
        yield Batch(list(self._pipeline.finish()))

    def health(self) -> SourceHealth:
        """With one of two streams down, it has a problem and still runs."""
        camera = self._pipeline.camera
        state: Literal["starting", "running", "failing"] = "running" if self._last else "starting"
        if self._receivers and all(self._reason(receiver) for receiver in self._receivers):
            state = "failing"
        reconnections = sum(max(0, receiver.connections - 1) for receiver in self._receivers)
        return SourceHealth(
            name=camera.name,
            role="camera",
            zones=(camera.zone,),
            counts_bodies=self._pipeline.models.body_detector is not None,
            continuous=True,
            state=state,
            problem=self._problem(),
            counts={**self._pipeline.counts, "reconnections": reconnections},
        )

    def _take_in(self, arrival: ReceivedPacket) -> Iterator[Event]:
        last, self._last = self._last, arrival
        if last is None:
            self._pictured_s = time.monotonic()
        tracker = self._pipeline.tracker
        if tracker.blind_until_s > time.time() + MAX_GAP_S:  # the box's clock was set back
            tracker.blind_until_s = -math.inf
        behind_s = time.monotonic() - arrival.monotonic_s
        self._shedding = behind_s > (HURRY_S if self._shedding else SHED_S)
        if shed := self._shedding + (arrival.number - last.number - 1 if last else 0):
            self._pipeline.counts["shed_frames"] += shed
            self._selector.skip()
        if not self._shedding:
            tracker.interval_s = LOOK_INTERVAL_S * (2 if behind_s > HURRY_S else 1)
            large = len(self._receivers) > 1 and arrival.setting == "source"
            yield from self._selector.feed(arrival.stream, arrival.packet, large=large)
        self._check_pictures()

    def _wait(self) -> Iterator[Event]:
        if self._last and time.monotonic() - self._last.monotonic_s > MAX_GAP_S:
            self._last = None
            yield from self._pipeline.finish()
            self._selector.skip()

    def _check_pictures(self) -> None:
        if self._pipeline.asleep or self._shedding or self._pipeline.tracker.seen_s != self._seen_s:
            self._seen_s = self._pipeline.tracker.seen_s
            self._pictured_s = time.monotonic()
        elif time.monotonic() - self._pictured_s > WATCHDOG_S:
            self._pictured_s = time.monotonic()
            for receiver in self._receivers:
                receiver.reconnect()

    def _reason(self, receiver: PacketReceiver) -> str:
        if receiver.hung:
            return "reading it has hung, which only a restart of this box's service can end. Check its cable"
        stalled = self._last is None and time.monotonic() - self._pictured_s > WATCHDOG_S
        return receiver.problem or ("it sends no pictures. Check its power and connection" if stalled else "")

    def _problem(self) -> str:
        name = self._pipeline.camera.name
        for receiver in self._receivers:
            if reason := self._reason(receiver):
                return f"Camera {name!r}{f', `{receiver.setting}`' if len(self._receivers) > 1 else ''}: {reason}."
        return self._selector.problem and f"Camera {name!r}: {self._selector.problem}."

    def _news(self) -> str | None:
        """A problem, the first time that it is seen."""
        told, self._told = self._told, self._problem()
        return self._told if self._told and self._told != told else None
