"""A thread that reads a live camera's packets, and reconnects."""

import threading
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import av
from av.container import InputContainer

from edge.video.decoding import Packet
from edge.video.live.address import StreamAddress, explain
from edge.video.live.stream_clock import stamped

# The oldest give way beyond this. Raising it rides out longer pauses of the reader, for memory.
QUEUED_PACKETS = 200
# The pause before reconnecting doubles between these. Some cameras lock out an address that retries fast.
FIRST_PAUSE_S, LONGEST_PAUSE_S = 0.5, 15.0


@dataclass(frozen=True)
class ReceivedPacket:
    codec: av.VideoCodecContext  # one for each connection
    packet: Packet
    number: int  # consecutive unless packets gave way
    monotonic_s: float


class PacketReceiver:
    """A context manager. `problem` is empty while connected."""

    def __init__(self, addresses: Sequence[StreamAddress]) -> None:
        self._addresses = deque(addresses)
        self._arrivals: deque[ReceivedPacket] = deque(maxlen=QUEUED_PACKETS)
        self._ready = threading.Condition()
        self._closed, self._restart = threading.Event(), threading.Event()
        self._numbers = count()
        self._thread = threading.Thread(target=self._run, name="camera", daemon=True)
        self.problem = ""
        self.connections = 0

    def __enter__(self) -> "PacketReceiver":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        """Does not wait for a stalled read, which ends by its own time-out."""
        self._closed.set()
        self._thread.join(0.5)

    def take(self, timeout_s: float) -> ReceivedPacket | None:
        with self._ready:
            return self._arrivals.popleft() if self._ready.wait_for(lambda: self._arrivals, timeout_s) else None

    def reconnect(self) -> None:
        self._restart.set()

    def _run(self) -> None:
        pause_s = FIRST_PAUSE_S
        while not self._closed.is_set():
            began_s = time.monotonic()
            self.problem = self._attempt()
            lasted = time.monotonic() - began_s > LONGEST_PAUSE_S
            pause_s = FIRST_PAUSE_S if lasted else min(2 * pause_s, LONGEST_PAUSE_S)
            self._closed.wait(pause_s)

    def _attempt(self) -> str:
        """Read until the connection ends, and say why it did."""
        try:
            with self._open() as container:
                if not container.streams.video or container.streams.video[0].codec_context is None:
                    return "it sends no video that can be decoded. Set it to H.264, H.265 or MJPEG"
                self.connections += 1
                return self._read(container)
        except av.FFmpegError as error:
            return explain(error)

    def _open(self) -> InputContainer:
        """The address that works stays first."""
        for _ in range(len(self._addresses) - 1):
            try:
                return self._addresses[0].open()
            except av.FFmpegError:
                self._addresses.rotate()
        return self._addresses[0].open()

    def _read(self, container: InputContainer) -> str:
        stream = container.streams.video[0]
        self._restart.clear()
        for packet in stamped(container.demux(stream), stills=stream.codec_context.codec.intra_only):
            if self._closed.is_set() or self._restart.is_set():
                return "its video cannot be decoded. Set it to send a key frame every second or two"
            self._put(ReceivedPacket(stream.codec_context, packet, next(self._numbers), time.monotonic()))
        return "it ended the stream"

    def _put(self, arrival: ReceivedPacket) -> None:
        self.problem = ""
        with self._ready:
            self._arrivals.append(arrival)
            self._ready.notify()
