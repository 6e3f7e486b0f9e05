"""Check one [[signals]] table."""

import os
import threading

from central.push.settings import PushSource
from cli.doctor.check import Findings
from cli.doctor.link import PATIENCE_S, await_message, connect
from cli.doctor.machine import check_secret
from cli.site import Site
from edge.signals.links import OFFLINE_WORDS
from edge.signals.settings import LogSource, MqttReader, SerialReader, SqlSource
from edge.signals.sources import open_signals
from formats.access.settings import SignalSource
from protocol.connection import Connection
from protocol.messages import Coverage


def check_source(source: SignalSource, site: Site) -> Findings:
    match source:
        case LogSource():
            yield from _check_rows(source, site)
        case MqttReader():
            yield from _check_mqtt_reader(source, site)
        case SqlSource():
            yield from check_secret(source.url_file)
            yield from _check_rows(source, site)
        case PushSource():
            yield from check_secret(source.secret_file) if source.secret_file else ()
            yield "ok", f"central takes its events at /api/v1/signals/{source.name}"
        # The port is not opened, because that would take cards from a running box.
        case SerialReader() if os.access(source.device, os.R_OK | os.W_OK):
            yield "ok", f"{source.device} can be opened"
        case SerialReader():
            yield "fail", f"{source.device} is missing or closed to this user. Check the cable and the group `dialout`."


def _check_rows(source: LogSource | SqlSource, site: Site) -> Findings:
    zones = {camera.zone for camera in site.cameras}
    rows, named = open_signals(source, site.timezone, follow=False, known_zones=zones), set[str]()
    for batch in rows.batches(threading.Event(), {}):
        named.update(zone for event in batch.events if isinstance(event, Coverage) for zone in event.zones)
        if batch.problem:
            yield "warn", batch.problem
    yield "ok", f"{rows.health().counts['signals']:,} signals, in {', '.join(sorted(named)[:10]) or 'no zone'}"
    if zones and named and not zones & named:
        listed = ", ".join(sorted(zones))
        yield "warn", f"none of these is a zone of this box's cameras ({listed}). Map them in `zones`."


def _check_mqtt_reader(reader: MqttReader, site: Site) -> Findings:
    with Connection(site.mqtt, reader.topics) as connection:
        connect(connection)
        message = await_message(connection, lambda: None)
    if message is None:
        yield "warn", f"nothing heard in {PATIENCE_S:g} s. Show a card meanwhile, to test its topic and rights."
    elif message.topic == reader.will_topic and message.payload.strip().lower() in OFFLINE_WORDS:
        yield "fail", "its last will says that it is offline. Check its power and network."
    else:
        yield "ok", f"heard on {message.topic}"
