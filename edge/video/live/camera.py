"""A live camera as a Source: sheds frames rather than fall behind, and watches that pictures keep coming."""

import threading
import time
from collections.abc import Iterator, Mapping
from typing import Literal

from edge.source import Batch
from edge.video.live.address import addresses
from edge.video.live.receiver import PacketReceiver, ReceivedPacket
from edge.video.pipeline import Pipeline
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
        self._receiver = PacketReceiver(addresses(pipeline.camera))
        self._last: ReceivedPacket | None = None  # None while the stream is interrupted
        self._pictured_s = self._vouched_s = time.monotonic()
        self._seen_s = pipeline.tracker.seen_s
        self._told = ""
        self._shedding = False

    def batches(self, stop: threading.Event, bookmarks: Mapping[str, str]) -> Iterator[Batch]:
        with self._receiver:
            while not stop.is_set():
                arrival = self._receiver.take(VOUCH_INTERVAL_S)
                events = list(self._take_in(arrival) if arrival else self._wait())
                due = time.monotonic() - self._vouched_s >= VOUCH_INTERVAL_S
                if events or due:
                    self._vouched_s = time.monotonic()
                    coverage = self._pipeline.coverage() if self._last else []
                    yield Batch([*events, *coverage], problem=self._news())
        yield Batch(list(self._pipeline.finish()))

    def health(self) -> SourceHealth:
        problem = self._problem()
        state: Literal["starting", "running", "failing"] = "running" if self._last else "starting"
        state = "failing" if problem else state
        counts = {**self._pipeline.counts, "reconnections": max(0, self._receiver.connections - 1)}
        return SourceHealth(name=self._pipeline.camera.name, role="camera", state=state, problem=problem, counts=counts)

    def _take_in(self, arrival: ReceivedPacket) -> Iterator[Event]:
        pipeline, last, self._last = self._pipeline, self._last, arrival
        if last is None or arrival.codec is not last.codec:
            yield from pipeline.finish() if last else ()
            pipeline.begin(arrival.codec)
            self._pictured_s = time.monotonic()
        behind_s = time.monotonic() - arrival.monotonic_s
        self._shedding = behind_s > (HURRY_S if self._shedding else SHED_S)
        if shed := self._shedding + (arrival.number - last.number - 1 if last else 0):
            pipeline.counts["shed_frames"] += shed
            pipeline.skip()
        if not self._shedding:
            pipeline.tracker.interval_s = LOOK_INTERVAL_S * (2 if behind_s > HURRY_S else 1)
            yield from pipeline.feed(arrival.packet)
        self._check_pictures()

    def _wait(self) -> Iterator[Event]:
        if self._last and time.monotonic() - self._last.monotonic_s > MAX_GAP_S:
            self._last = None
            yield from self._pipeline.finish()

    def _check_pictures(self) -> None:
        if self._pipeline.asleep or self._shedding or self._pipeline.tracker.seen_s != self._seen_s:
            self._seen_s, self._pictured_s = self._pipeline.tracker.seen_s, time.monotonic()
        elif time.monotonic() - self._pictured_s > WATCHDOG_S:
            self._receiver.reconnect()

    def _problem(self) -> str:
        stalled = self._last is None and time.monotonic() - self._pictured_s > WATCHDOG_S
        reason = self._receiver.problem or ("it sends no pictures. Check its power and connection" if stalled else "")
        return reason and f"Camera {self._pipeline.camera.name!r}: {reason}."

    def _news(self) -> str | None:
        """A problem, the first time that it is seen."""
        told, self._told = self._told, self._problem()
        return self._told if self._told and self._told != told else None
