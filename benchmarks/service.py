"""A real central as a process, and a campus's traffic to send it."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from benchmarks.campus import Campus
from benchmarks.traffic import START_S
from protocol.messages import Signal, Track
from protocol.settings import Broker

SITE = """\
timezone = "UTC"
state = "state"
[privacy]
learn = "everyone"
[mqtt]
url = "{url}"
[central]
listen = "127.0.0.1:0"
notify_severity = "low"
"""
READY_TIMEOUT_S = 120
AGE_S = 30 * 3600  # young enough for alerts to be sent out


@dataclass(frozen=True)
class RunningCentral:
    config: Path
    pid: int
    ready_s: float  # from starting the process until it told systemd

    def cpu_s(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@contextmanager
def running_central(folder: Path, broker: Broker, tables: str = "") -> Iterator[RunningCentral]:
    """Run `doorsight central` on `folder`/state."""
    folder.mkdir(exist_ok=True)
    config, address = folder / "site.toml", f"doorsight-benchmark-{os.getpid()}"
    config.write_text(SITE.format(url=broker.url) + tables)
    command = [sys.executable, "-m", "cli", "central", "--config", str(config)]
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd, (folder / "log").open("w") as log:
        systemd.bind(f"\0{address}")
        systemd.settimeout(READY_TIMEOUT_S)
        started_s = time.monotonic()
        with subprocess.Popen(command, env={**os.environ, "NOTIFY_SOCKET": f"@{address}"}, stderr=log) as process:
            try:
                systemd.recv(100)
                yield RunningCentral(config, process.pid, time.monotonic() - started_s)
            finally:
                process.terminate()


def new_traffic(campus: Campus) -> Iterator[Signal | Track]:
    """The campus's month again, under new names, from a morning soon before now."""
    shift_s = time.time() - AGE_S - START_S
    for passage in range(len(campus.quality)):
        for event in campus.passage_events(passage):
            times = {"start_s": event.start_s + shift_s, "end_s": event.end_s + shift_s}
            moved = replace(event, name=f"new-{event.name}", **times)
            yield replace(moved, time_s=moved.time_s + shift_s) if isinstance(moved, Track) else moved
