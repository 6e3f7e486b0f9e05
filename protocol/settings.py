"""The base of every table in site.toml, and the [mqtt] table."""

from pathlib import Path

import msgspec


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A table of site.toml. `Path` fields arrive absolute; a `ValueError` in `__post_init__` reaches the user."""


class Broker(Settings, frozen=True, kw_only=True):
    url: str = "mqtt://127.0.0.1:1883"
    ca: Path | None = None
    certificate: Path | None = None
    key: Path | None = None
    username: str | None = None
    password_file: Path | None = None
