"""The [central] table of site.toml, and all that the daemon takes from that file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

import msgspec

from central.alert_kinds import Severity
from central.config.destination import Destination
from central.config.policy import Policy, Positive
from central.push.settings import PushSource
from protocol.errors import InputError
from protocol.settings import Broker, Settings

URL_FORM = 'the address at which people open the console, such as "https://doorsight.example.org"'


class CentralSettings(Settings, frozen=True, kw_only=True):
    listen: str = "127.0.0.1:8080"
    certificate: Path | None = None
    key: Path | None = None
    notify_severity: Severity = "medium"  # alerts this grave or graver are sent out
    # Recordings that reach central later than this send nothing out. Raising it lets old footage ring phones.
    notify_hours: Positive = 36
    webhook_file: Path | None = None  # holds the URL, which is often a secret
    home_assistant: bool = False
    url: Annotated[str, msgspec.Meta(pattern=r"\Ahttps?://[!-'*-~]+\Z", description=URL_FORM)] | None = None


@dataclass(frozen=True, kw_only=True)
class CentralConfig:
    state: Path
    broker: Broker
    policy: Policy
    settings: CentralSettings
    roster: Path | None = None
    destinations: tuple[Destination, ...] = ()
    pushed: Sequence[PushSource] = ()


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
