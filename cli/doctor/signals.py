"""Check one [[signals]] table."""

import os
import threading

from cli.doctor.check import Findings
from cli.doctor.link import check_reader_link
from cli.site import Site
from edge.signals.logs import LogFiles, Logs
from edge.signals.settings import LogSource, MqttReader, SerialReader
from formats.access.settings import SignalSource


def check_source(source: SignalSource, site: Site) -> Findings:
    match source:
        case LogSource():
            yield from _check_log(source, site)
        case MqttReader():
            yield from check_reader_link(site, source)
        # The port is not opened, because that would take cards from a running box.
        case SerialReader() if os.access(source.device, os.R_OK | os.W_OK):
            yield "ok", f"{source.device} can be opened"
        case SerialReader():
            yield "fail", f"{source.device} is missing or closed to this user. Check the cable and the group `dialout`."


def _check_log(source: LogSource, site: Site) -> Findings:
    zones = {camera.zone for camera in site.cameras}
    logs = Logs(LogFiles(source, site.timezone, zones))
    for batch in logs.batches(threading.Event(), {}):
        if batch.problem:
            yield "warn", batch.problem
    named = {zone for log in logs.read for zone in log.spans.zones}
    yield "ok", f"{sum(log.tally.read for log in logs.read):,} signals, in {', '.join(sorted(named)[:10]) or 'no zone'}"
    if zones and named and not zones & named:
        yield (
            "warn",
            f"none of these is a zone of this box's cameras ({', '.join(sorted(zones))}). Map them in `zones`.",
        )
