"""The [central] table of site.toml."""

from pathlib import Path
from typing import Literal

from central.settings import Positive
from protocol.settings import Settings

Severity = Literal["low", "medium", "high"]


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
