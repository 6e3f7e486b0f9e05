"""Central through a real Mosquitto: restart, alert delay, throughput, ingest during a rebuild, backup and replay."""

import shutil
import sqlite3
import sys
import time
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import islice
from pathlib import Path

import msgspec
import numpy as np

from benchmarks.campus import BOX, FULL, POLICY, TENTH, Campus, simulate, stored
from benchmarks.harness import Bench, Figure, command_cost
from benchmarks.mosquitto import MOSQUITTO, Mosquitto, wait_until
from benchmarks.service import RunningCentral, new_traffic, running_central
from central.aggregation.aggregator import is_current, rebuild
from central.inference.timing import CameraTiming
from central.store.database import FILE_NAME, counter, mark_decided, open_store
from edge.uplink import WINDOW, Uplink
from formats.atomic import sync
from protocol.codec import encode
from protocol.connection import Connection, Message
from protocol.messages import Signal, Track
from protocol.settings import Broker
from protocol.topics import CENTRAL, topic
from replay.recording import create_recording, write_messages

EVENTS_A_SECOND, VOUCHES_A_SECOND = 50, 5
DISORDER_S = 10  # no event begins this long before one that was sent earlier
BOXES = 4
Events = Iterator[Signal | Track]


def measure(bench: Bench) -> Iterator[Figure]:
    if not MOSQUITTO:
        print("delivery: skipped, because Mosquitto is not installed", file=sys.stderr)
        return
    size, burst = (TENTH, 8000) if bench.quick else (FULL, 40_000)
    campus, folder, mosquitto = simulate(size), bench.scratch / "central", Mosquitto(bench.scratch)
    _copy_concluded(stored(bench.cache, size), folder / "state")
    with ExitStack() as stack:
        mosquitto.start()
        stack.callback(mosquitto.kill)
        broker, events = mosquitto.settings, new_traffic(campus)
        with running_central(folder, broker) as central, closing(open_store(folder / "state")) as db:
            yield Figure(f"ready after a restart, {size.tracks:,} tracks", central.ready_s, "s")
            with Uplink(BOX, broker, bench.scratch / "outbox") as uplink:
                yield from _alert_delay(uplink, broker, db, campus, events, 30 if bench.quick else 180)
                yield from _throughput(central, broker, bench.scratch, list(islice(events, burst)))
                yield from _during_rebuild(uplink, db, events)
            yield from _backup(central.config, f"{size.tracks:,} tracks")
        for count in (200, burst):
            yield from _replay(bench.scratch / f"replay-{count}", broker, list(islice(new_traffic(campus), count)))


def _copy_concluded(source: Path, state: Path) -> None:
    with closing(open_store(source)) as db:
        if not is_current(db):
            rebuild(db, POLICY, time.time())
    shutil.copytree(source, state)
    sync(state / FILE_NAME)  # or central's first checkpoint would wait for the whole copy


def _alert_delay(
    uplink: Uplink, broker: Broker, db: sqlite3.Connection, campus: Campus, events: Events, seconds: int
) -> Iterator[Figure]:
    """From the box being handed the coverage that closes an observation, to a subscriber having its alert."""
    # Unlike a running site's, this store holds a month of alerts that the notifier has yet to look through.
    untold = "SELECT 1 FROM alerts WHERE revision > (SELECT coalesce(max(revision), 0) FROM channels) LIMIT 1"
    wait_until(lambda: not db.execute(untold).fetchall())
    reaches_s, vouched_s, started_s = [0.0], [0.0], time.monotonic()
    with Connection(broker, [topic(CENTRAL, "alert")]) as listener:
        for turn in range(seconds * VOUCHES_A_SECOND):
            time.sleep(max(0, started_s + turn / VOUCHES_A_SECOND - time.monotonic()))
            batch = list(islice(events, EVENTS_A_SECOND // VOUCHES_A_SECOND))
            reaches_s.append(max(reaches_s[-1], batch[-1].start_s - DISORDER_S))
            vouched_s.append(time.time())
            uplink.send("campus", [*batch, *campus.coverage(reaches_s[-1])])
        time.sleep(10)
        heard = {name: message.received_s for message in listener.receive(0)[::-1] for name in _raised(message)}
    closed = {name: bisect_left(reaches_s, _closing_s(db, name)) for name in heard}
    delays_s = [heard[name] - vouched_s[turn] for name, turn in closed.items() if turn < len(vouched_s)]
    for share in (50, 99):
        name = f"delay of {share}% of {len(delays_s)} alerts at {EVENTS_A_SECOND} events a second"
        yield Figure(name, float(np.percentile(delays_s, share)), "s")


def _raised(message: Message) -> list[str]:
    alert = msgspec.json.decode(message.payload)
    return [alert["track"]] if alert["event_type"] != "withdrawn" else []


def _closing_s(db: sqlite3.Connection, track: str) -> float:
    """How far the sources must have vouched for the observation of this track to close."""
    query = "SELECT end_s, delay_s, spread_s FROM tracks JOIN doors USING (zone) WHERE name = ?"
    end_s, delay_s, spread_s = db.execute(query, (track,)).fetchone()
    return float(end_s + CameraTiming(delay_s, spread_s).wait_s)


def _throughput(
    central: RunningCentral, broker: Broker, scratch: Path, events: Sequence[Signal | Track]
) -> Iterator[Figure]:
    """Several boxes each drain a backlog, on the same cores as the broker and central."""
    uplinks = [Uplink(f"box-{number}", broker, scratch / f"box-{number}") for number in range(BOXES)]
    for number, uplink in enumerate(uplinks):
        uplink.send("backlog", events[number::BOXES])
    with ExitStack() as stack:
        started_s, cpu_s = time.monotonic(), central.cpu_s()
        for uplink in [stack.enter_context(uplink) for uplink in uplinks]:
            uplink.drain()
        wall_s, cpu_s = time.monotonic() - started_s, central.cpu_s() - cpu_s
    bare_rate = _bare_rate(broker, [encode(event) for event in events])
    yield Figure("committed and receipted", len(events) / wall_s, "events/s", "publish and receive alone", bare_rate)
    yield Figure("committed for each CPU second of central", len(events) / cpu_s, "events")


def _bare_rate(broker: Broker, payloads: Sequence[bytes]) -> float:
    with Connection(broker, ["bare"]) as connection:
        connection.wait_connected(10)
        started_s, received = time.monotonic(), 0
        for sent, payload in enumerate(payloads, 1):
            connection.publish("bare", payload)
            while sent - received > (WINDOW if sent < len(payloads) else 0):
                received += len(connection.receive(1))
    return len(payloads) / (time.monotonic() - started_s)


def _during_rebuild(uplink: Uplink, db: sqlite3.Connection, events: Events) -> Iterator[Figure]:
    mark_decided(db)
    wanted, started_s, waits_s = counter(db, "changes"), time.monotonic(), []
    while counter(db, "concluded") < wanted:
        sent_s = time.monotonic()
        uplink.send("campus", list(islice(events, EVENTS_A_SECOND // VOUCHES_A_SECOND)))
        wait_until(lambda: uplink.drained, timeout_s=600)
        waits_s.append(time.monotonic() - sent_s)
        time.sleep(max(0, 1 / VOUCHES_A_SECOND - waits_s[-1]))
    took_s = time.monotonic() - started_s
    yield Figure("median wait for a receipt during a rebuild", float(np.median(waits_s)), "s")
    yield Figure("longest wait for a receipt during a rebuild", max(waits_s), "s", "the rebuild", took_s)


def _backup(config: Path, what: str) -> Iterator[Figure]:
    copy, started_s = config.with_name("copy.db"), time.monotonic()
    shutil.copyfile(config.parent / "state" / FILE_NAME, copy)
    sync(copy)
    copying_s = time.monotonic() - started_s
    copy.unlink()
    cost = command_cost("backup", "--config", config, "--out", copy)
    copy.unlink()
    yield Figure(f"backup while running, {what}", cost.wall_s, "s", "copying the file", copying_s)


def _replay(folder: Path, broker: Broker, events: Sequence[Signal | Track]) -> Iterator[Figure]:
    with running_central(folder, broker) as central:
        file = folder / "traffic"
        subjects = {Track: topic(BOX, "track"), Signal: topic(BOX, "signal")}
        with create_recording(file) as stream:
            write_messages(stream, [Message(subjects[type(each)], encode(each), False, 0) for each in events], file)
        cost = command_cost("replay", file, "--config", central.config, "--speed", "0")
        yield Figure(f"replay of {len(events):,} events", cost.wall_s, "s")
        yield from _backup(central.config, f"{len(events):,} events")
