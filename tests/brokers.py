"""Mosquitto as a real process on loopback, and waiting for conditions."""

import getpass
import os
import shutil
import socket
import subprocess
import time

import pytest

from protocol.settings import Broker
from replay.broker import free_port

MOSQUITTO = shutil.which("mosquitto", path=os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"]))


def wait_until(condition, timeout_s=90):
    """Return the condition's first true value. The time-out is generous, because only a failure waits for it."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


class Mosquitto:
    """`settings` reach it. `start` takes lines of configuration in place of anonymous access."""

    def __init__(self, folder):
        if not MOSQUITTO:
            pytest.skip("Mosquitto is not installed")
        self.folder = folder
        self.port = free_port()
        self.settings = Broker(url=f"mqtt://127.0.0.1:{self.port}")
        self.process = None

    def start(self, *lines):
        configuration = self.folder / "mosquitto.conf"
        common = [f"user {getpass.getuser()}", "set_tcp_nodelay true", f"listener {self.port} 127.0.0.1"]
        configuration.write_text("\n".join([*common, *(lines or ["allow_anonymous true"]), ""]))
        with (self.folder / "mosquitto.log").open("a") as log:
            self.process = subprocess.Popen([MOSQUITTO, "-c", configuration], stdout=log, stderr=log)
        wait_until(self._listening)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def _listening(self):
        assert self.process.poll() is None, (self.folder / "mosquitto.log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
