"""Notice lost H.264 frames from their numbers (ITU-T H.264, 7.4.3). FFmpeg smears over them and says nothing."""

import re
from collections.abc import Iterator

from edge.video.stream import Packet

SLICE, IDR_SLICE, SEQUENCE_PARAMETERS = 1, 5, 7
PROFILES_WITH_CHROMA_FORMAT = {44, 83, 86, 100, 110, 118, 122, 128, 134, 135, 138, 139, 244}
HEADER_BYTES = 48


class FrameNumbers:
    """Stays silent on a stream that it cannot follow, or that may skip numbers on purpose."""

    def __init__(self, extradata: bytes) -> None:
        self._prefixed = extradata.startswith(b"\x01")  # as in MP4, each unit follows its length and no start code
        self._width_bits = 0
        self._last: int | None = None
        self._read_units(iter([extradata[8:]]) if self._prefixed else _after_start_codes(extradata))

    def follows_loss(self, packet: Packet) -> bool:
        data = memoryview(packet)
        frame = self._read_units(_after_lengths(data) if self._prefixed else _after_start_codes(data))
        if frame is None:
            return False
        number, referenced = frame
        lost = self._last is not None and not packet.is_keyframe and (number - self._last) % 2**self._width_bits > 1
        if referenced or lost:
            self._last = number
        return lost and number > 1  # a frame may restart the numbering, after which the next is 1

    def _read_units(self, units: Iterator[bytes]) -> tuple[int, bool] | None:
        """The first slice's frame number, and whether other frames may refer to it."""
        try:
            for unit in units:
                bits = _Bits(unit[1:])
                if unit[0] & 31 == SEQUENCE_PARAMETERS:
                    self._width_bits = _number_width(bits)
                elif unit[0] & 31 in (SLICE, IDR_SLICE) and self._width_bits:
                    bits.skip_golombs(3)
                    return bits.take(self._width_bits), unit[0] >= 32
        except (IndexError, ValueError):
            self._last = None
        return None


class _Bits:
    def __init__(self, data: bytes) -> None:
        data = data.replace(b"\0\0\3", b"\0\0")
        self._text = f"{int.from_bytes(data):0{8 * len(data)}b}"

    def take(self, count: int) -> int:
        value, self._text = int(self._text[:count], 2), self._text[count:]
        return value

    def golomb(self) -> int:
        return self.take(2 * self._text.index("1") + 1) - 1

    def skip_golombs(self, count: int) -> None:
        for _ in range(count):
            self.golomb()


def _number_width(bits: _Bits) -> int:
    """From a sequence parameter set (7.3.2.1.1); 0 if it allows gaps or has rare parts that are not read here."""
    profile = bits.take(24) >> 16
    bits.skip_golombs(1)
    if profile in PROFILES_WITH_CHROMA_FORMAT:
        if bits.golomb() == 3:
            return 0
        bits.skip_golombs(2)
        if bits.take(2) & 1:  # scaling lists follow
            return 0
    width, order_type = bits.golomb() + 4, bits.golomb()
    bits.skip_golombs(2 if order_type == 0 else 1)
    return 0 if order_type == 1 or bits.take(1) or width > 16 else width


def _after_start_codes(data: bytes | memoryview) -> Iterator[bytes]:
    return (bytes(data[match.end() : match.end() + HEADER_BYTES]) for match in re.finditer(b"\0\0\1", data))


def _after_lengths(data: memoryview) -> Iterator[bytes]:
    while len(data) > 4:
        yield bytes(data[4 : 4 + HEADER_BYTES])
        data = data[4 + int.from_bytes(data[:4]) :]
