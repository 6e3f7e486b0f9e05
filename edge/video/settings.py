"""A [[camera]] table of site.toml."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from protocol.messages import Share, Text
from protocol.settings import Settings

Polygon = Annotated[tuple[tuple[Share, Share], ...], msgspec.Meta(min_length=3)]
Entry = Literal["any", "closer", "farther", "left", "right", "up", "down"]


class Camera(Settings, frozen=True, kw_only=True):
    name: Text
    zone: Text
    source: str  # a URL, or a path that site.toml's loader has made absolute
    capture: Literal["always", "on-signal"]
    password_file: Path | None = None  # for the user that the URL names
    start: datetime | None = None
    fps: Annotated[float, msgspec.Meta(ge=1, le=1000)] | None = None  # of frames whose names carry no time
    rotate: Literal[0, 90, 180, 270] = 0  # degrees clockwise, on top of what the video itself declares
    # Polygons, in shares of the upright frame's width and height, inside which faces are ignored.
    mask: tuple[Polygon, ...] = ()
    entry: Entry = "any"
    line: tuple[tuple[Share, Share], tuple[Share, Share]] | None = None  # the threshold, on the floor

    @property
    def live(self) -> bool:
        return "://" in self.source or self.source.startswith(("/dev/video", "/dev/v4l/"))

    def __repr__(self) -> str:
        """Leaves out the source, which may hold a password."""
        return f"Camera(name={self.name!r}, zone={self.zone!r})"
