"""Open the source that a [[signals]] table describes."""

from collections.abc import Iterable
from zoneinfo import ZoneInfo

from edge.signals.logs import Logs
from edge.signals.settings import SignalSource
from edge.source import Source
from protocol.settings import Broker


def open_signals(
    settings: SignalSource,
    timezone: ZoneInfo,
    *,
    broker: Broker | None = None,
    box: str | None = None,
    follow: bool,
    known_zones: Iterable[str] = (),
) -> Source:
    """`known_zones` are the cameras' zones, whose spelling a log's zones take if only their letter case differs."""
    return Logs(settings, timezone, known_zones)
