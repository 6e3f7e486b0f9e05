"""Open the source that a [[signals]] table describes."""

import math
from collections.abc import Iterable
from functools import partial
from zoneinfo import ZoneInfo

from edge.signals.follow import FollowedLogs
from edge.signals.links import listen_mqtt, listen_serial
from edge.signals.logs import LogFiles, Logs
from edge.signals.readers import LiveReader
from edge.signals.settings import LogSource, MqttReader, SerialReader
from edge.source import Source
from formats.access.settings import SignalSource
from formats.access.zones import ZoneMap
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
    if isinstance(settings, LogSource):
        files = LogFiles(settings, timezone, known_zones)
        return FollowedLogs(files, kept_hours) if follow else Logs(files)
    zone = ZoneMap(settings, known_zones).of("")
    if isinstance(settings, SerialReader):
        return LiveReader(settings, zone, partial(listen_serial, settings))
    if broker is None or not isinstance(settings, MqttReader):
        raise InputError(f"[[signals]] {settings.label} is a live reader. Give a log here, or use `doorsight edge`.")
    return LiveReader(settings, zone, partial(listen_mqtt, settings, broker))
