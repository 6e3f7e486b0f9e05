"""A [[signals]] table of site.toml."""

from protocol.settings import Settings


class SignalSource(Settings, frozen=True, kw_only=True):
    source: str  # a URL, or a path that site.toml's loader has made absolute
    zone: str | None = None
