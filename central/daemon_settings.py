"""The [central] table of site.toml."""

from pathlib import Path

from protocol.settings import Settings


class CentralSettings(Settings, frozen=True, kw_only=True):
    listen: str = "127.0.0.1:8080"
    certificate: Path | None = None
    key: Path | None = None
