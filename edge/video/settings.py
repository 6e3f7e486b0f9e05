"""A [[camera]] table of site.toml."""

import re
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

import msgspec

from formats.tables.dates import DayOrder
from protocol.messages import Share, Text
from protocol.settings import Settings
from protocol.video import fill_url, url_fault

Polygon = Annotated[tuple[tuple[Share, Share], ...], msgspec.Meta(min_length=3)]
Line = tuple[tuple[Share, Share], tuple[Share, Share]]
Entry = Literal["any", "closer", "farther", "left", "right", "up", "down"]
RATIO = re.compile(r"\s*([1-9]\d{0,4}(?:\.\d+)?)\s*[:x/]\s*([1-9]\d{0,4}(?:\.\d+)?)\s*")
WIDEST_SHAPE = 6


class Camera(Settings, frozen=True, kw_only=True):
    name: Text
    zone: Text
    source: str  # a URL, or a path or pattern that site.toml's loader has made absolute
    capture: Literal["always", "on-signal"]
    sub_source: str | None = None  # the same view, small
    password_file: Path | None = None  # for the user that the URLs name
    ca: Path | None = None  # the authority that signed the camera's certificate, if the system does not know it
    fingerprint: str | None = None  # the SHA-256 of the one certificate to trust
    video_url: str | None = None
    start: datetime | None = None
    timezone: ZoneInfo | None = None  # of the times in recordings' names, if not the site's
    day_order: DayOrder | None = None
    fps: Annotated[float, msgspec.Meta(ge=1, le=1000)] | None = None  # of frames whose names carry no time
    rotate: Literal[0, 90, 180, 270] = 0  # degrees clockwise, on top of what the video itself declares
    aspect: str | None = None  # the upright picture's true shape, such as "16:9"
    # Polygons, in shares of the upright frame's width and height, inside which faces are ignored.
    mask: tuple[Polygon, ...] = ()
    entry: Entry = "any"
    line: Line | None = None  # the threshold, on the floor

    def __post_init__(self) -> None:
        if self.sub_source is not None and _is_live(self.sub_source) != self.live:
            raise ValueError("`source` and `sub_source` must both be live, or both be recordings")
        if self.aspect is not None and not 1 / WIDEST_SHAPE <= (self.shape or 0) <= WIDEST_SHAPE:
            raise ValueError(f'`aspect` is {self.aspect!r}. Write the width and the height, such as "16:9"')
        if self.fingerprint is not None and not self.pinned_sha256:
            raise ValueError("`fingerprint` must be a certificate's SHA-256: 64 hexadecimal digits, colons allowed")
        if self.video_url is not None:
            _check_video_url(self.video_url)
        if self.line:
            _check_line(self.line, self.entry)

    @property
    def live(self) -> bool:
        return _is_live(self.source)

    @property
    def shape(self) -> float | None:
        """`aspect` as width over height."""
        match = RATIO.fullmatch(self.aspect or "")
        return float(match[1]) / float(match[2]) if match else None

    @property
    def pinned_sha256(self) -> str | None:
        """`fingerprint` in lower case and without separators."""
        digits = re.sub(r"[:\s]", "", self.fingerprint or "").lower()
        return digits if re.fullmatch("[0-9a-f]{64}", digits) else None

    def __repr__(self) -> str:
        """Leaves out the sources, which may hold a password."""
        return f"Camera(name={self.name!r}, zone={self.zone!r})"


def _is_live(source: str) -> bool:
    return "://" in source or source.startswith(("/dev/video", "/dev/v4l/"))


def _check_line(line: Line, entry: Entry) -> None:
    (x0, y0), (x1, y1) = line
    if entry == "any":
        raise ValueError('a `line` needs `entry`, the way that people cross it to come in, such as entry = "down"')
    if abs(y1 - y0 if entry in ("left", "right") else x1 - x0) < 0.01:
        raise ValueError(f'nobody can cross this `line` with entry = "{entry}". Draw it across their way')


def _check_video_url(template: str) -> None:
    try:
        fault = url_fault(fill_url(template, 2**32, 2**32 + 100))
    except ValueError as error:
        fault = str(error)
    if fault:
        raise ValueError(f"`video_url` {fault}")
