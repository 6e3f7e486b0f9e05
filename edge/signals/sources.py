"""Open the source that a [[signals]] table describes."""

import math
from collections.abc import Collection
from functools import partial
from importlib.util import find_spec
from zoneinfo import ZoneInfo

from edge.signals.follow import FollowedLogs
from edge.signals.links import listen_mqtt, listen_serial
from edge.signals.logs import LogFiles, Logs
from edge.signals.readers import LiveReader
from edge.signals.settings import LogSource, MqttReader, SerialReader, SqlSource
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
    known_zones: Collection[str] = (),
    kept_hours: float = math.inf,
) -> Source:
    """`known_zones` are the cameras' zones, whose spelling a log's zones take if only their letter case differs.

    `kept_hours` is how long central keeps a face that no signal has claimed; a followed log is told if it is later.
    """
    zones = ZoneMap(settings, known_zones)
    match settings:
        case LogSource():
            files = LogFiles(settings, timezone, known_zones)
            return FollowedLogs(files, kept_hours) if follow else Logs(files)
        case SqlSource():
            if not find_spec("sqlalchemy"):
                raise InputError(f"[[signals]] {settings.label} needs SQLAlchemy. Install doorsight[sql].")
            from edge.signals.database import DatabaseSource

            return DatabaseSource(settings, timezone, zones, follow=follow)
        case SerialReader():
            return LiveReader(settings, zones.of(""), timezone, partial(listen_serial, settings))
        case MqttReader() if broker:
            return LiveReader(settings, zones.of(""), timezone, partial(listen_mqtt, settings, broker))
        case MqttReader():
            raise InputError(f"[[signals]] {settings.label} is a live reader. Name a log, or use `doorsight edge`.")
    raise InputError(f"[[signals]] {settings.label} is pushed to central, so it belongs in central's site.toml.")
