"""Run the demo's site as it would be installed: central, and one edge agent for each door and for the badge log."""

import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from central.store.database import open_store
from central.store.totals import count_tracks_since
from demo.live import live_equipment
from demo.script import DOORS
from demo.site import SIGNALS, camera_table, preamble
from offline.workers import Progress
from protocol.errors import InputError
from protocol.settings import Broker

FOLDER = "daemons"
LOG = "badges.csv"
POLL_S, STOP_TIMEOUT_S = 0.1, 15
# With no new track for this long, something is stuck. Raising it allows for a slower machine.
PATIENCE_S = 180


@dataclass(frozen=True)
class Daemon:
    process: subprocess.Popen[bytes]
    log: Path

    def has_ended(self) -> bool:
        """Raises if it failed."""
        if status := self.process.poll():
            last_words = self.log.read_text(encoding="utf-8", errors="replace").strip().rpartition("\n")[2]
            raise InputError(f"{self.log}: this daemon ended with status {status}. {last_words}")
        return status is not None


@dataclass(frozen=True)
class Installation:
    """The daemons' folder, with a TOML file, a log and a state folder for each."""

    folder: Path
    models: str
    broker: Broker

    def configure_central(self, listen: str) -> Path:
        """Also make the folder, with a copy of the badge log that live swipes can be added to."""
        self.folder.mkdir()
        shutil.copy(self.folder.parent / LOG, self.folder)
        return self._write("central", f'\n[central]\nlisten = "{listen}"\n', roster="../roster.csv")

    def run_agents(self, central: Daemon, passages: int, progress: Progress) -> None:
        """Return once every agent has read its files and holds central's receipts for them."""
        with (
            self._agents("../", SIGNALS, "--until-drained") as agents,
            closing(open_store(self.folder / "central")) as db,
        ):
            stored, stored_at_s = 0, time.monotonic()
            while not _all_ended(agents, central):
                if (count := count_tracks_since(db, 0)) > stored:
                    stored, stored_at_s = count, time.monotonic()
                    progress(min(1, stored / passages))
                elif time.monotonic() - stored_at_s > PATIENCE_S:
                    raise InputError(f"{self.folder}: no track has reached central for {PATIENCE_S} s. See its logs.")
                time.sleep(POLL_S)

    @contextmanager
    def running_live(self) -> Iterator[None]:
        """Run the same agents on live cameras and a growing log, until the block ends."""
        with live_equipment(self.folder / LOG) as cameras_url, self._agents(cameras_url, f"{SIGNALS}delay_s = 2\n"):
            yield

    @contextmanager
    def _agents(self, camera_prefix: str, signals: str, *options: str) -> Iterator[list[Daemon]]:
        boxes = {f"{door.name}-box": camera_table(door, camera_prefix) for door in DOORS} | {"log-box": signals}
        with ExitStack() as stack:
            configs = [self._write(box, tables, box=box) for box, tables in boxes.items()]
            yield [stack.enter_context(started("edge", config, *options)) for config in configs]

    def _write(self, name: str, tables: str, **keys: str) -> Path:
        config = self.folder / f"{name}.toml"
        mqtt = f'\n[mqtt]\nurl = "{self.broker.url}"\n'
        config.write_text(preamble(self.models, state=name, **keys) + mqtt + tables, encoding="utf-8")
        return config


@contextmanager
def started(command: str, config: Path, *options: str) -> Iterator[Daemon]:
    """Run a doorsight command until the block ends, with its log beside its configuration."""
    log = config.with_suffix(".log")
    arguments = [sys.executable, "-P", "-m", "cli", command, "--config", str(config), *options]
    with log.open("ab") as stream:
        process = subprocess.Popen(arguments, stdin=subprocess.DEVNULL, stdout=stream, stderr=stream)
    try:
        yield Daemon(process, log)
    finally:
        process.terminate()
        try:
            process.wait(STOP_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def _all_ended(agents: Sequence[Daemon], central: Daemon) -> bool:
    if central.has_ended():
        raise InputError(f"{central.log}: central was stopped before the agents had finished. Run the demo again.")
    return sum(agent.has_ended() for agent in agents) == len(agents)
