"""Central and boxes as real processes, and what tests ask of them."""

import os
import pickle
import resource
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

import msgspec

from central.aggregation.aggregator import rebuild
from central.store.database import open_store
from cli.site import load_site
from demo.broker import free_port
from edge.outbox import DEFAULT_CAP_BYTES
from protocol.connection import Connection
from protocol.topics import topic
from tests.brokers import wait_until

ROOT = Path(__file__).parents[2]


def doorsight(*arguments):
    return subprocess.run([sys.executable, "-m", "cli", *map(str, arguments)], capture_output=True, text=True, cwd=ROOT)


def write_site(folder, broker, top="", tables=""):
    folder.mkdir(parents=True, exist_ok=True)
    common = f'[privacy]\nlearn = "everyone"\n[mqtt]\nurl = "{broker.url}"\n'
    (folder / "site.toml").write_text(f'timezone = "UTC"\nstate = "state"\n{top}\n{common}{tables}')
    return folder / "site.toml"


def retained_status(broker, box):
    with Connection(broker, [topic(box, "status")]) as connection:
        return msgspec.json.decode(wait_until(lambda: connection.receive(0.1))[-1].payload)


class Service:
    """Started as systemd would start it. Its log goes through a pipe, which a full disk does not affect."""

    def __init__(self, folder, *arguments):
        self.folder, self.arguments, self.process, self.log = folder, arguments, None, ""
        self._socket_folder = tempfile.TemporaryDirectory()  # a socket's path must be short
        self.systemd = None

    def start(self):
        path = Path(self._socket_folder.name) / "notify"
        path.unlink(missing_ok=True)
        self.systemd = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.systemd.bind(str(path))
        self.process = subprocess.Popen(
            [sys.executable, "-m", *map(str, self.arguments)],
            cwd=ROOT,
            env={**os.environ, "NOTIFY_SOCKET": str(path)},
            stderr=subprocess.PIPE,
            text=True,
        )
        threading.Thread(target=self._read_log, args=(self.process.stderr,), daemon=True).start()
        return self

    def wait_for(self, notice):
        def told():
            ended = self.process.poll() is not None
            with suppress(BlockingIOError):
                return self.systemd.recv(100, socket.MSG_DONTWAIT).decode() == notice
            assert not ended, self.log
            return False

        wait_until(told)
        return self

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()
            self.systemd.close()

    def fill_disk(self, *, full=True):
        """Make every write to a file fail, which needs no root."""
        resource.prlimit(self.process.pid, resource.RLIMIT_FSIZE, (0 if full else -1, -1))

    def _read_log(self, stream):
        with stream:
            for line in stream:
                self.log += line


class CentralService(Service):
    def __init__(self, folder, broker, top="", tables=""):
        self.broker, self.state, self.port = broker, folder / "state", free_port()
        self.config = write_site(folder, broker, top, f'[central]\nlisten = "127.0.0.1:{self.port}"\n{tables}')
        open_store(self.state).close()
        super().__init__(folder, "cli", "central", "--config", self.config)

    def rows(self, query, *parameters):
        with closing(open_store(self.state)) as db:
            return [tuple(row) for row in db.execute(query, parameters)]

    def names(self):
        return sorted(name for (name,) in self.rows("SELECT name FROM tracks UNION ALL SELECT name FROM signals"))

    def warnings(self):
        return " ".join(retained_status(self.broker, "central")["warnings"])

    def conclusions(self):
        return conclusions(self.state, load_site(self.config).policy)


class BoxService(Service):
    def __init__(self, folder, broker, name, cap_bytes=DEFAULT_CAP_BYTES, clock_error_s=0):
        (folder / "spool").mkdir(parents=True)
        super().__init__(folder, "tests.services.scripted_box", folder, broker.url, name, cap_bytes, clock_error_s)
        self.steps = 0

    def give(self, step):
        """Hand the box a list of events, or a new error for its clock."""
        draft = self.folder / "spool" / "draft"
        draft.write_bytes(pickle.dumps(step))
        draft.rename(draft.with_name(str(self.steps)))
        self.steps += 1

    def taken(self):
        """Whether all that was given has reached the outbox."""
        return self._ask("SELECT count(*) FROM bookmarks WHERE key = 'spool' AND value = ?", str(self.steps)) == 1

    def drained(self):
        return self.taken() and self._ask("SELECT count(*) FROM parcels") == 0

    def _ask(self, query, *parameters):
        uri = f"{(self.folder / 'state' / 'outbox.db').as_uri()}?mode=ro"
        with suppress(sqlite3.OperationalError), closing(sqlite3.connect(uri, uri=True)) as db:
            return db.execute(query, parameters).fetchone()[0]


def conclusions(state, policy):
    """The ID of each linked track, and the chance of each alerted one, from all that a store holds."""
    with closing(open_store(state)) as db:
        rebuild(db, policy, time.time())
        links = db.execute("SELECT name, badge FROM tracks JOIN track_verdicts ON track = id WHERE badge NOT NULL")
        query = "SELECT tracks.name, chance FROM alerts JOIN tracks ON track = id WHERE withdrawn_s IS NULL"
        return dict(links.fetchall()), dict(db.execute(query).fetchall())
