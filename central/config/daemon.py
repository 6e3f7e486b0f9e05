"""The [central] table of site.toml."""

from pathlib import Path
from urllib.parse import urlsplit

from central.alert_kinds import Severity
from central.config.policy import Positive
from protocol.errors import InputError
from protocol.settings import Settings


class CentralSettings(Settings, frozen=True, kw_only=True):
    listen: str = "127.0.0.1:8080"
    certificate: Path | None = None
    key: Path | None = None
    notify_severity: Severity = "medium"  # alerts this grave or graver are sent out
    # Older incidents are not sent out. Raising it serves logs that come more seldom than daily,
    # and lets an import of old footage send more.
    notify_hours: Positive = 36
    webhook_file: Path | None = None  # holds the URL, which is often a secret
    home_assistant: bool = False


def split_listen(listen: str, place: str) -> tuple[str, int]:
    """The host and port. `place` says in a message where the text was given."""
    advice = f'{place}: {listen!r} is not an address and port. Write it as "127.0.0.1:8080".'
    try:
        parts = urlsplit(f"//{listen}")
        host, port = parts.hostname, parts.port
    except ValueError as error:
        raise InputError(advice) from error
    if not host or port is None:
        raise InputError(advice)
    return host, port
