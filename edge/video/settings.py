"""A [[camera]] table of site.toml."""

from datetime import datetime
from typing import Literal

from protocol.messages import Share, Text
from protocol.settings import Settings


class Camera(Settings, frozen=True, kw_only=True):
    name: Text
    zone: Text
    source: str  # a URL, or a path that site.toml's loader has made absolute
    capture: Literal["always", "on-signal"]
    start: datetime | None = None
    # Polygons, in shares of the frame's width and height, inside which faces are ignored.
    mask: tuple[tuple[tuple[Share, Share], ...], ...] = ()
    entry: Literal["any", "closer", "farther", "left", "right", "up", "down"] = "any"
