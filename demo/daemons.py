"""Run the demo's site as it would be installed: central, and one edge agent for each door and for the badge log."""

import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from central.store.database import open_store
from central.store.summaries import track_count
from demo.script import DOORS
from demo.site import SIGNALS, camera_table, preamble
from offline.workers import Progress
from protocol.errors import InputError
from protocol.settings import Broker

FOLDER = "daemons"
BOXES = {**{f"{door.name}-box": camera_table(door, "../") for door in DOORS}, "log-box": SIGNALS.format("../")}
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


def configure(site: Path, models: str, broker: Broker, listen: str) -> Path:
    """Write each daemon's TOML file, and return central's."""
    folder = site / FOLDER
    folder.mkdir()
    mqtt = f'\n[mqtt]\nurl = "{broker.url}"\n'
    texts = {box: preamble(models, box=box, state=box) + mqtt + tables for box, tables in BOXES.items()}
    texts["central"] = (
        preamble(models, state="central", roster="../roster.csv") + mqtt + f'\n[central]\nlisten = "{listen}"\n'
    )
    for name, text in texts.items():
        (folder / f"{name}.toml").write_text(text, encoding="utf-8")
    return folder / "central.toml"


@contextmanager
def started(command: str, config: Path, *options: str) -> Iterator[Daemon]:
    """Run a doorsight command until the block ends, with its log beside its configuration."""
    log = config.with_suffix(".log")
    arguments = [sys.executable, "-P", "-m", "cli", command, "--config", str(config), *options]
    with log.open("wb") as stream:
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


def run_agents(site: Path, central: Daemon, passages: int, progress: Progress) -> None:
    """Return once every agent has read its files and holds central's receipts for them."""
    folder = site / FOLDER
    with ExitStack() as stack, closing(open_store(folder / "central")) as db:
        agents = [stack.enter_context(started("edge", folder / f"{box}.toml", "--until-drained")) for box in BOXES]
        stored, stored_at_s = 0, time.monotonic()
        while not _all_ended(agents, central):
            if (count := track_count(db)) > stored:
                stored, stored_at_s = count, time.monotonic()
                progress(min(1, stored / passages))
            elif time.monotonic() - stored_at_s > PATIENCE_S:
                raise InputError(f"{folder}: no track has reached central for {PATIENCE_S} s. See the logs there.")
            time.sleep(POLL_S)


def _all_ended(agents: Sequence[Daemon], central: Daemon) -> bool:
    if central.has_ended():
        raise InputError(f"{central.log}: central was stopped before the agents had finished. Run the demo again.")
    return sum(agent.has_ended() for agent in agents) == len(agents)
