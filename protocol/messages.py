"""The events that a box sends. Times are Unix seconds."""

import hashlib
from typing import Annotated, Literal

import msgspec

from protocol.video import VideoLink

# A name that is safe as one level of a topic, a file name and a certificate's common name.
Name = Annotated[str, msgspec.Meta(pattern=r"\A[A-Za-z0-9][A-Za-z0-9_.-]{0,63}\Z")]
NO_NUL = r"\A[^\x00]*\Z"  # SQLite cuts text at a NUL, so an ID with one could never be erased
Text = Annotated[str, msgspec.Meta(min_length=1, max_length=256, pattern=NO_NUL)]
OptionalText = Annotated[str, msgspec.Meta(max_length=256, pattern=NO_NUL)]
Seconds = Annotated[float, msgspec.Meta(ge=0, le=2**33)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
Pixels = Annotated[int, msgspec.Meta(ge=0, le=2**16)]
SignalKind = Literal["swipe", "wifi"]
Role = Literal["camera", "swipe", "wifi"]
FaceView = Literal["clear", "covered", "none"]
# Where a track began or ended: the head's x and y, and its height, as shares of the upright frame.
Position = tuple[Share, Share, Share]

MAX_MESSAGE_BYTES = 16_384
MAX_THUMBNAIL_BYTES = 5_000
VECTOR_DTYPE = "<f2"
NO_CARD = ""  # the badge of an entry that was granted by a fingerprint, a PIN or a buzzer


class Descriptor(msgspec.Struct, frozen=True):
    """One track's appearance. Only descriptors of one `model` can be compared."""

    model: Text
    vector: bytes  # unit length, as VECTOR_DTYPE
    filter: bytes  # the correlation filter's running sums, as `models` packs them


class Track(msgspec.Struct, frozen=True, kw_only=True, tag="track"):
    """One person's passage through one camera's view. `time_s` and `box` are the best face's, or else the body's."""

    name: Text
    camera: Text
    zone: Text
    start_s: Seconds
    end_s: Seconds
    time_s: Seconds
    box: tuple[Pixels, Pixels, Pixels, Pixels]  # x, y, width, height in the source's pixels
    quality: Share
    descriptor: Descriptor | None  # None: someone passed, but showed no usable face
    thumbnail: bytes = b""  # JPEG; empty where thumbnails are off
    entering: bool = True  # False: did not cross the line inwards or moved against `entry`, so owes no swipe
    face: FaceView = "clear"
    crossed_s: Seconds | None = None  # when the feet crossed the camera's line inwards
    path: tuple[Position, Position] | None = None  # only from a camera with no `line` or `entry`
    video: VideoLink | None = None  # where to watch the passage


class Signal(msgspec.Struct, frozen=True, kw_only=True, tag="signal"):
    """One ID seen in a zone.

    A swipe happened at some instant from `start_s` to `end_s`: they are equal unless its log has no seconds.
    A Wi-Fi account was present for the whole interval.
    """

    name: Text
    badge: OptionalText  # may be NO_CARD
    zone: Text
    start_s: Seconds
    end_s: Seconds
    kind: SignalKind = "swipe"
    result: Literal["granted", "refused"] = "granted"
    holder_name: OptionalText = ""  # as the access system gives it


class Coverage(msgspec.Struct, frozen=True, kw_only=True, tag="coverage"):
    """A source has given every event of its zones from `since_s` to `until_s`.

    It repeats with the same `since_s` as the span grows; a break in the source starts a new span.
    It must reach central after the events that it vouches for.
    """

    source: Text
    role: Role
    zones: tuple[Text, ...]
    since_s: Seconds
    until_s: Seconds

    @property
    def name(self) -> str:
        return event_name("c", self.source, self.role, self.zones, self.since_s, self.until_s)


Event = Track | Signal | Coverage


def event_name(prefix: str, *facts: object) -> str:
    """Name an event by the facts that identify it, so that reading it again gives the same name."""
    return prefix + hashlib.blake2b(msgspec.msgpack.encode(facts), digest_size=10).hexdigest()
