"""Connect to a live camera. No message made here repeats its address, which may hold a password."""

import re
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

import av
from av.container import InputContainer

from edge.video.settings import Camera
from protocol.errors import InputError

SCHEMES = ("rtsp", "rtsps", "http", "https")
# Raising them bears a slower network, and notices a stalled camera later.
OPEN_TIMEOUT_S, READ_TIMEOUT_S = 10.0, 5.0
# Sound is never asked for, and opening does not wait to measure the frame rate.
NETWORK_OPTIONS = {"rtsp_transport": "tcp", "allowed_media_types": "video", "fpsprobesize": "0"}
# A driver gives its nearest size. Uncompressed video is the second choice, since USB carries little of it.
DEVICE_OPTIONS = ({"input_format": "mjpeg", "video_size": "1920x1080"}, {"video_size": "1280x720"})
# The password runs to the last "@", so it may hold any character.
CREDENTIALS = re.compile(r"(?P<user>[^:/]*)(?::(?P<password>.*))?@(?P<rest>[^@]*)", re.DOTALL)


@dataclass(frozen=True)
class StreamAddress:
    location: str = field(repr=False)
    format: str | None
    options: dict[str, str]

    def open(self) -> InputContainer:
        timeouts_s = OPEN_TIMEOUT_S, READ_TIMEOUT_S
        return av.open(self.location, "r", self.format, self.options, metadata_errors="replace", timeout=timeouts_s)


def addresses(camera: Camera) -> list[StreamAddress]:
    """The ways to try, in order. A password with "%41" in it may be meant as typed or as a URL spells "A"."""
    if "://" not in camera.source:
        return [StreamAddress(camera.source, "v4l2", options) for options in DEVICE_OPTIONS]
    scheme, rest = camera.source.strip().split("://", 1)
    if scheme.lower() not in SCHEMES:
        raise InputError(f"Camera {camera.name!r}: `source` must be a path or a URL of {', '.join(SCHEMES)}.")
    return [StreamAddress(f"{scheme.lower()}://{each}", None, NETWORK_OPTIONS) for each in _spellings(camera, rest)]


def explain(error: av.FFmpegError) -> str:
    """FFmpeg's own text ends with the address, so only its reason is kept."""
    if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
        return "it refused the user name or password. Correct `source` or `password_file`"
    if isinstance(error, av.HTTPNotFoundError):
        return "it has no stream at that path. Correct `source`"
    if isinstance(error, av.ExitError):
        return "it sent nothing in time. Check its power and network"
    return f"{error.strerror}. Check its power, its connection and `source`"


def _spellings(camera: Camera, rest: str) -> list[str]:
    match = CREDENTIALS.fullmatch(rest)
    if not match:
        if camera.password_file:
            raise InputError(f"Camera {camera.name!r}: `password_file` needs a user, as in rtsp://user@host/path.")
        return [rest]
    typed = match["password"] or ""
    passwords = [_read_password(camera)] if camera.password_file else dict.fromkeys([unquote(typed), typed])
    user = quote(unquote(match["user"]), safe="")
    return [f"{user}:{quote(password, safe='')}@{match['rest']}" for password in passwords]


def _read_password(camera: Camera) -> str:
    assert camera.password_file
    try:
        return camera.password_file.read_text("utf-8-sig", "replace").rstrip("\r\n")
    except OSError as error:
        raise InputError(f"{camera.password_file}: {error.strerror}. Correct `password_file`.") from error
