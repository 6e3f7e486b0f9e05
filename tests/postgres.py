"""A real PostgreSQL on loopback."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psycopg
import pytest

from demo.broker import free_port
from tests.brokers import wait_until

PROGRAMS = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)


class Postgres:
    def __init__(self):
        if PROGRAMS is None:
            pytest.skip("PostgreSQL is not installed")
        self._home, self._port = Path(tempfile.mkdtemp()), free_port()
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        if self._user:
            shutil.chown(self._home, self._user)
        self.url = f"postgresql://owner:Zq9secret@127.0.0.1:{self._port}/postgres"
        self._run("initdb", "--no-sync", "--auth=trust", "--username=owner", "--encoding=UTF8", "--no-locale").wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self._home)

    def start(self):
        self._server = self._run("postgres", "-p", str(self._port), "-h", "127.0.0.1", "-k", "", "-F")
        wait_until(self._answers)

    def crash(self):
        """Its processes quit at once and write nothing, so the next start is a recovery."""
        self._server.send_signal(signal.SIGQUIT)
        self._server.wait()

    def execute(self, statement, *parameters):
        with psycopg.connect(self.url) as connection:
            connection.execute(statement, parameters or None)

    def _answers(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self.url):
            return True
        return False

    def _run(self, program, *options):
        command = [PROGRAMS / program, "-D", self._home / "data", *options]
        quiet = subprocess.DEVNULL
        return subprocess.Popen(command, user=self._user, cwd=self._home, stdout=quiet, stderr=quiet)
