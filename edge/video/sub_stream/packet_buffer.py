"""A stream's latest packets, undecoded, from which single pictures are decoded on demand."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from edge.video.picture import Picture
from edge.video.stream import Packet, VideoStream, time_of

# Longer than anyone is followed before being reported. Lowering either saves memory, and loses early views.
KEPT_S = 30.0
KEPT_BYTES = 48_000_000
# People in a crowd share pictures. Raising it saves decoding one again, for 7.5 MB each at 5 megapixels.
KEPT_PICTURES = 4


@dataclass(frozen=True, eq=False)
class BufferedFrame:
    stream: VideoStream
    group: list[Packet]  # starts with a key frame
    depth: int  # its place in the group: how many packets must be decoded before its own

    @property
    def time_s(self) -> float:
        return time_of(self.group[self.depth])


class PacketBuffer:
    def __init__(self, stream: VideoStream) -> None:
        self.stream = stream  # the latest file's or connection's
        self.latest_s = -math.inf
        self._groups: deque[tuple[VideoStream, list[Packet]]] = deque()
        self._bytes = 0
        self._unbroken = False
        self._pictures: deque[Picture] = deque(maxlen=KEPT_PICTURES)

    def add(self, stream: VideoStream, packet: Packet) -> None:
        self._unbroken &= stream is self.stream
        self.stream = stream
        self.latest_s = time_of(packet)
        if packet.is_keyframe or stream.codec.codec.intra_only:
            self._groups.append((stream, []))
            self._unbroken = True
        if self._unbroken:
            self._groups[-1][1].append(packet)
            self._bytes += packet.size
        while self._groups and (self._bytes > KEPT_BYTES or abs(self.latest_s - self._oldest_end_s) > KEPT_S):
            self._bytes -= sum(each.size for each in self._groups.popleft()[1])
        self._unbroken &= bool(self._groups)

    def skip(self) -> None:
        """Packets are being left out."""
        self._unbroken = False

    def packets_since(self, time_s: float) -> list[tuple[VideoStream, Packet]]:
        """From the key frame before that time, or else from the oldest."""
        return [(stream, packet) for stream, group in self._groups if time_of(group[-1]) >= time_s for packet in group]

    def frames(self, since_s: float, until_s: float) -> Iterator[BufferedFrame]:
        for stream, group in self._groups:
            yield from (
                BufferedFrame(stream, group, at) for at, each in enumerate(group) if since_s <= time_of(each) <= until_s
            )

    def cost(self, frame: BufferedFrame) -> int:
        """The packets that `picture` would have to decode."""
        return 0 if self._kept(frame) else frame.depth + 1

    def picture(self, frame: BufferedFrame) -> Picture | None:
        """None if the stream is damaged there."""
        picture = self._kept(frame) or frame.stream.decode_apart(frame.group[: frame.depth + 1])
        if picture and picture not in self._pictures:
            self._pictures.append(picture)
        return picture

    @property
    def _oldest_end_s(self) -> float:
        return time_of(self._groups[0][1][-1])

    def _kept(self, frame: BufferedFrame) -> Picture | None:
        return next((each for each in self._pictures if each.time_s == frame.time_s), None)
