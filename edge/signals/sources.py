"""Open the source that a [[signals]] table describes."""

import math
from collections.abc import Iterable
from functools import partial
from zoneinfo import ZoneInfo

from edge.signals.follow import FollowedLogs
from edge.signals.links import listen_mqtt, listen_serial
from edge.signals.live import LiveReader
from edge.signals.logs import LogFiles, Logs
from edge.signals.naming import Zones
from edge.signals.settings import MQTT, SignalSource
from edge.source import Source
from protocol.errors import InputError
from protocol.settings import Broker


def open_signals(
    settings: SignalSource,
    timezone: ZoneInfo,
    *,
    broker: Broker | None = None,
    follow: bool,
    known_zones: Iterable[str] = (),
    kept_hours: float = math.inf,
) -> Source:
    """`known_zones` are the cameras' zones, whose spelling a log's zones take if only their letter case differs.

    `kept_hours` is how long central keeps a face that no signal has claimed; a followed log is told if it is later.
    """
    if not settings.live:
        files = LogFiles(settings, timezone, known_zones)
        return FollowedLogs(files, kept_hours) if follow else Logs(files)
    zone = Zones(settings, known_zones).of("")
    if settings.source != MQTT:
        return LiveReader(settings, zone, partial(listen_serial, settings))
    if broker is None:
        raise InputError(f"[[signals]] {settings.label} is a live reader. Give a log here, or use `doorsight edge`.")
    return LiveReader(settings, zone, partial(listen_mqtt, settings, broker))
