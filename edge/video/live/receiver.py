"""A thread for each of a live camera's streams, which reads its packets and reconnects."""

import threading
import time
from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from http.client import HTTPException
from itertools import count
from typing import Self

import av
from av.container import InputContainer

from edge.video.live.address import Opener
from edge.video.live.errors import REFUSED, StreamError, explain
from edge.video.live.stream_clock import stamped
from edge.video.settings import Camera
from edge.video.stream import Packet, VideoStream

# The oldest give way beyond this many a stream. Raising it rides out longer pauses of the reader, for memory.
QUEUED_PACKETS = 200
# The pause before reconnecting doubles between these. Some cameras lock out an address that retries fast.
FIRST_PAUSE_S, LONGEST_PAUSE_S = 0.5, 15.0
# A read that outlasts every time-out by so much never returns. It must exceed the longest pause and an opening.
HUNG_S = 45.0
STREAM_ERRORS = (av.FFmpegError, OSError, HTTPException, StreamError)


@dataclass(frozen=True)
class ReceivedPacket:
    setting: str  # "source" or "sub_source"
    stream: VideoStream  # one for each connection
    packet: Packet
    number: int  # consecutive unless packets gave way
    monotonic_s: float


class PacketQueue:
    """The packets of all of a camera's streams, in the order of their arrival."""

    def __init__(self, streams: int) -> None:
        self._packets: deque[ReceivedPacket] = deque(maxlen=streams * QUEUED_PACKETS)
        self._ready = threading.Condition()
        self._numbers = count()

    def put(self, setting: str, stream: VideoStream, packet: Packet) -> None:
        with self._ready:
            self._packets.append(ReceivedPacket(setting, stream, packet, next(self._numbers), time.monotonic()))
            self._ready.notify()

    def take(self, timeout_s: float) -> ReceivedPacket | None:
        with self._ready:
            return self._packets.popleft() if self._ready.wait_for(lambda: self._packets, timeout_s) else None


class PacketReceiver:
    """A context manager, for one use. `problem` is empty while connected, and is left as it is by closing."""

    def __init__(self, camera: Camera, setting: str, openers: Sequence[Opener], queue: PacketQueue) -> None:
        self.setting = setting
        self.problem = ""
        self.connections = 0
        self._camera = camera
        self._openers = deque(openers)
        self._queue = queue
        self._closed = threading.Event()
        self._restart = threading.Event()
        self._active_s = time.monotonic()
        self._thread = threading.Thread(target=self._run, name="camera", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        """Does not wait for a stalled read, which ends by its own time-out."""
        self._closed.set()
        self._thread.join(0.5)

    @property
    def hung(self) -> bool:
        """FFmpeg's read of a V4L2 device has no time-out, and only the end of the process frees the device."""
        return time.monotonic() - self._active_s > HUNG_S

    def reconnect(self) -> None:
        self._restart.set()

    def _run(self) -> None:
        pause_s = FIRST_PAUSE_S
        while not self._closed.is_set():
            began_s = time.monotonic()
            problem = self._attempt()
            self._active_s = time.monotonic()
            if not self._closed.is_set():
                self.problem = problem
            lasted = time.monotonic() - began_s > LONGEST_PAUSE_S
            pause_s = FIRST_PAUSE_S if lasted else min(2 * pause_s, LONGEST_PAUSE_S)
            self._closed.wait(pause_s)

    def _attempt(self) -> str:
        """Read until the connection ends, and say why it did. An exception's own text may hold the address."""
        try:
            with ExitStack() as stack:
                return self._read(self._open(stack))
        except STREAM_ERRORS as error:
            return explain(error)
        except Exception as error:  # noqa: BLE001
            return f"reading it failed ({type(error).__name__}). Report this as a fault in Doorsight"

    def _open(self, stack: ExitStack) -> InputContainer:
        """The way that works stays first. On a network, another way helps only against a refusal."""
        for _ in range(len(self._openers) - 1):
            self._active_s = time.monotonic()
            try:
                return stack.enter_context(self._openers[0]())
            except STREAM_ERRORS as error:
                if "://" in self._camera.source and explain(error) != REFUSED:
                    raise
                self._openers.rotate(-1)
        return stack.enter_context(self._openers[0]())

    def _read(self, container: InputContainer) -> str:
        if not container.streams.video or container.streams.video[0].codec_context is None:
            return "it sends no video that can be decoded. Set it to H.264, H.265 or MJPEG"
        self.connections += 1
        self._restart.clear()
        stream = VideoStream(container.streams.video[0], self._camera)
        for packet in stamped(container.demux(video=0), stills=stream.codec.codec.intra_only):
            if self._closed.is_set() or self._restart.is_set():
                return "its video cannot be decoded. Set it to send a key frame every second or two"
            self.problem = ""
            self._active_s = time.monotonic()
            self._queue.put(self.setting, stream, packet)
        return "it ended the stream"
