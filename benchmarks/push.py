"""Pushes to a real central over loopback, against its own health check, which stores nothing."""

import asyncio
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

from benchmarks.harness import Bench, Figure
from benchmarks.mosquitto import Mosquitto
from demo.broker import free_port

SITE = """timezone = "UTC"
state = "state"
[privacy]
learn = "everyone"
[mqtt]
url = "{broker}"
[central]
listen = "127.0.0.1:{port}"
[[signals]]
source = "api://"
name = "panel"
columns = {{ time = "at", id = "card.number", zone = "door", result = "event" }}
"""
HEALTH_CHECK = b"GET /healthz HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n"
PAUSE_S = 0.01  # between the single pushes whose answers are timed
_numbers = count()


def measure(bench: Bench) -> Iterator[Figure]:
    broker, port, config = Mosquitto(bench.scratch), free_port(), bench.scratch / "site.toml"
    config.write_text(SITE.format(broker=broker.settings.url, port=port))
    command = [sys.executable, "-m", "cli"]
    token = subprocess.check_output([*command, "token", "add", "panel", "--role", "source", "--config", config])
    broker.start()
    central = subprocess.Popen([*command, "central", "--config", config], stderr=subprocess.DEVNULL)
    try:
        yield from _figures(central.pid, port, token.decode().strip(), 300 if bench.quick else 3_000)
    finally:
        central.terminate()
        central.wait()
        broker.kill()


def _figures(pid: int, port: int, token: str, pushes: int) -> Iterator[Figure]:
    asyncio.run(_send(port, [HEALTH_CHECK]))
    checks_s = asyncio.run(_send(port, [HEALTH_CHECK] * (pushes // 3), PAUSE_S))
    answers_s = asyncio.run(_send(port, [_push(token, 1) for _ in range(pushes)], PAUSE_S))
    for name, at in (("median", 49), ("99th percentile", 98)):
        push_ms, check_ms = (1000 * statistics.quantiles(times_s, n=100)[at] for times_s in (answers_s, checks_s))
        yield Figure(f"a single push, {name}", push_ms, "ms", "GET /healthz", check_ms)
    for size, senders, requests in ((1, 1, pushes), (1, 16, pushes // 4), (100, 1, pushes // 10)):
        work = [[_push(token, size) for _ in range(requests)] for _ in range(senders)]
        events, before_s = size * senders * requests, _cpu_s(pid)
        rate = events / asyncio.run(_send_together(port, work))
        yield Figure(f"pushes of {size} from {senders} senders", rate, "events/s")
        yield Figure(
            f"pushes of {size} from {senders} senders, CPU", 1000 * (_cpu_s(pid) - before_s) / events, "ms/event"
        )


def _cpu_s(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def _push(token: str, size: int) -> bytes:
    """Events of 5,000 cards at 50 doors, each of them new."""
    events = [
        {
            "at": time.time() - number // 5000,
            "card": {"number": f"{1 + number % 5000:08}"},
            "door": f"Door {number % 50}",
            "event": "Access granted",
        }
        for number in (next(_numbers) for _ in range(size))
    ]
    body = json.dumps(events)
    head = f"Host: 127.0.0.1\r\nAuthorization: Bearer {token}\r\nContent-Length: {len(body)}"
    return f"POST /api/v1/signals/panel HTTP/1.1\r\n{head}\r\n\r\n{body}".encode()


async def _send_together(port: int, work: Sequence[Sequence[bytes]]) -> float:
    started_s = time.perf_counter()
    await asyncio.gather(*(_send(port, requests) for requests in work))
    return time.perf_counter() - started_s


async def _send(port: int, requests: Sequence[bytes], pause_s: float = 0) -> list[float]:
    """The time that each answer takes. A client library would use as much CPU as central does."""
    reader, writer = await _connect(port)
    times_s = []
    for request in requests:
        started_s = time.perf_counter()
        writer.write(request)
        head = await reader.readuntil(b"\r\n\r\n")
        body = await reader.readexactly(int(head.partition(b"content-length: ")[2].partition(b"\r")[0]))
        times_s.append(time.perf_counter() - started_s)
        if not head.startswith(b"HTTP/1.1 200"):
            raise RuntimeError(body)
        await asyncio.sleep(pause_s)
    writer.close()
    return times_s


async def _connect(port: int) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    for _ in range(600):
        try:
            return await asyncio.open_connection("127.0.0.1", port)
        except ConnectionRefusedError:
            await asyncio.sleep(0.1)
    raise TimeoutError("central did not start")
