"""The loops of `inspect` and `record`."""

import json
import time
from collections.abc import Collection, Iterator
from datetime import datetime, tzinfo
from pathlib import Path

from cli.service.system import stop_event
from cli.site import Site
from cli.terminal import note, printable
from protocol.connection import Connection, Message
from protocol.errors import InputError
from protocol.topics import EVERYTHING, parse_topic
from replay.recording import create_recording, write_messages
from replay.traffic import Line, Traffic

CONNECT_TIMEOUT_S = 10.0
SUMMARY_INTERVAL_S = 10.0
CHATTER = ("coverage", "receipt", "knock", "status")


def inspect_traffic(
    site: Site, boxes: Collection[str], kinds: Collection[str], seconds: float | None, *, as_json: bool
) -> None:
    with Connection(site.mqtt, [EVERYTHING]) as connection:
        _require(connection)
        note(f"Watching {connection.address}. IDs are masked. Stop with Ctrl+C.")
        for line in _lines(_listen(connection, seconds)):
            if (not boxes or line.box in boxes) and (line.kind in kinds if kinds else line.kind not in CHATTER):
                print(_render(line, site.timezone, as_json), flush=True)


def record_traffic(site: Site, out: Path, seconds: float | None) -> None:
    count = 0
    with Connection(site.mqtt, [EVERYTHING]) as connection:
        session = _require(connection)
        with create_recording(out) as stream:
            batches = _listen(connection, seconds)
            note(f"Recording to {out}, mode 0600. It holds faces and badge numbers, and no erasure reaches it.")
            for messages in batches:
                kept = [message for message in messages if parse_topic(message.topic)]
                write_messages(stream, kept, out)
                count += len(kept)
        note(f"Recorded {count} messages.")
        if connection.dropped or connection.session != session:
            note("The recording has gaps: the connection broke, or the disk could not keep up.")


def _require(connection: Connection) -> str:
    deadline_s = time.monotonic() + CONNECT_TIMEOUT_S
    while not connection.wait_connected(0.05):
        if connection.problem or time.monotonic() > deadline_s:
            cause = connection.problem or "no answer"
            raise InputError(f"Cannot use the broker at {connection.address}: {cause}. Check [mqtt] and the broker.")
    return connection.session


def _listen(connection: Connection, seconds: float | None) -> Iterator[list[Message]]:
    stop, deadline_s = stop_event(), time.monotonic() + (float("inf") if seconds is None else seconds)

    def batches() -> Iterator[list[Message]]:
        while not stop.is_set() and time.monotonic() < deadline_s:
            yield connection.receive(0.1)
        yield connection.receive(0)

    return batches()


def _lines(batches: Iterator[list[Message]]) -> Iterator[Line]:
    """Each message, and a summary soon after the start, at intervals and at the end."""
    traffic, since_s, interval_s = Traffic(), time.monotonic(), 1.0
    for messages in batches:
        yield from filter(None, map(traffic.read, messages))
        if (elapsed_s := time.monotonic() - since_s) >= interval_s:
            since_s, interval_s = time.monotonic(), SUMMARY_INTERVAL_S
            yield from traffic.summary(time.time(), elapsed_s)
    yield from traffic.summary(time.time(), max(time.monotonic() - since_s, 1))


def _render(line: Line, timezone: tzinfo, as_json: bool) -> str:
    moment = datetime.fromtimestamp(line.time_s, timezone)
    if as_json:
        return json.dumps({"received": moment.isoformat(), "box": line.box, "kind": line.kind, **line.facts})
    facts = (f"{name}={_word(value)}" for name, value in line.facts.items() if value not in ((), []))
    return printable(f"{moment:%H:%M:%S}  {line.box:<12}  {line.kind:<8}  {'  '.join(facts)}")


def _word(value: object) -> str:
    return f"[{'; '.join(map(str, value))}]" if isinstance(value, list | tuple) else str(value)
