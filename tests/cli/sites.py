"""A site that `doorsight init` has set up, with its real broker and central."""

import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from cli.site import load_site
from demo.broker import free_port
from protocol.connection import Connection
from tests.brokers import MOSQUITTO, wait_until

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "cli"]


class Installation:
    def __init__(self, home):
        self.home, self.folder, self.port = home, home / "central site", free_port()
        self.config = self.folder / "site.toml"
        self._processes = {}
        options = ("--host", "127.0.0.1", "--port", self.port, "--listen", f"127.0.0.1:{free_port()}")
        self.run("init", self.folder, *options, "--timezone", "Europe/Berlin", "--models", "builtin")
        self.mqtt = load_site(self.config).mqtt

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for name in list(self._processes):
            self._stop(name)

    def run(self, *arguments, status=0):
        result = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, cwd=ROOT)
        assert result.returncode == status, result.stdout + result.stderr
        return result

    def add(self, name, *options, out=None):
        """Write a bundle, and return the settings with which it connects."""
        bundle = self.home / (out or name)
        self.run("add-box", name, *options, "--config", self.config, "--out", bundle)
        if (bundle / "site.toml").exists():
            return load_site(bundle).mqtt
        files = {"ca": bundle / "ca.crt", "certificate": bundle / "client.crt", "key": bundle / "client.key"}
        return type(self.mqtt)(url=self.mqtt.url, **files)

    def start_broker(self):
        if not MOSQUITTO:
            pytest.skip("Mosquitto is not installed")
        self._start("broker", MOSQUITTO, "-c", self.folder / "broker/mosquitto.conf")
        wait_until(self._listening)

    def start_central(self):
        self._start("central", *COMMAND, "central", "--config", self.config)
        with Connection(self.mqtt, ["doorsight/v1/central/status"]) as connection:
            wait_until(lambda: connection.receive(0.1))

    def exchange(self, clients, topics):
        """Every client tries to write and to read every topic. Return whom each has heard, and where."""
        with ExitStack() as stack:
            links = {name: stack.enter_context(Connection(settings, ["#"])) for name, settings in clients.items()}
            wait_until(lambda: all(link.session for link in links.values()))
            for name, link in links.items():
                assert all(link.publish(topic, name.encode(), confirm=True) for topic in topics)
            # The broker acknowledges this after whatever it had for the client.
            assert all(link.publish("nowhere", b"", confirm=True) for link in links.values())
            return {name: {(m.payload.decode(), m.topic) for m in link.receive(0)} for name, link in links.items()}

    def _start(self, name, *command):
        self._stop(name)
        with (self.home / f"{name}.log").open("a") as log:
            self._processes[name] = subprocess.Popen(command, stdout=log, stderr=log, cwd=ROOT)

    def _stop(self, name):
        if process := self._processes.pop(name, None):
            process.terminate()
            process.wait()

    def _listening(self):
        assert self._processes["broker"].poll() is None, (self.home / "broker.log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
