"""Mosquitto as a real process on loopback, for benchmarks and tests."""

import getpass
import os
import shutil
import socket
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from demo.broker import free_port
from protocol.settings import Broker

MOSQUITTO = shutil.which("mosquitto", path=os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"]))
Value = TypeVar("Value")


def wait_until(condition: Callable[[], Value], timeout_s: float = 90) -> Value:
    """Return the condition's first true value. The time-out is generous, because only a failure waits for it."""
    deadline_s = time.monotonic() + timeout_s
    while not (value := condition()):
        if time.monotonic() > deadline_s:
            raise TimeoutError("the condition never held")
        time.sleep(0.02)
    return value


class Mosquitto:
    """`settings` reach it. `start` takes lines of configuration in place of anonymous access."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.port = folder, free_port()
        self.settings = Broker(url=f"mqtt://127.0.0.1:{self.port}")
        self.process: subprocess.Popen[bytes] | None = None

    def start(self, *lines: str) -> None:
        configuration = self.folder / "mosquitto.conf"
        common = [f"user {getpass.getuser()}", "set_tcp_nodelay true", f"listener {self.port} 127.0.0.1"]
        configuration.write_text("\n".join([*common, *(lines or ["allow_anonymous true"]), ""]))
        with (self.folder / "mosquitto.log").open("a") as log:
            self.process = subprocess.Popen([MOSQUITTO or "mosquitto", "-c", configuration], stdout=log, stderr=log)
        wait_until(self._listening)

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()

    def _listening(self) -> bool:
        if self.process and self.process.poll() is not None:
            raise RuntimeError((self.folder / "mosquitto.log").read_text())
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
