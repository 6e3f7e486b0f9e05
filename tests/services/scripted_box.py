"""The real agent in a process of its own, fed from a spool folder.

Each file of the spool is a pickled list of events, or a number: the seconds by which the clock is to be off from then.
"""

import pickle
import sys
import time
from pathlib import Path

from cli.service.system import service
from edge.agent import Box, run_agent
from edge.source import Batch
from protocol.health import SourceHealth
from protocol.settings import Broker

true_time = time.time


def set_clock(error_s):
    time.time = lambda: true_time() + error_s


class Spool:
    endless = True

    def __init__(self, folder):
        self.folder = folder

    def batches(self, stop, bookmarks):
        number = int(bookmarks.get("spool", 0))
        while not stop.is_set():
            if not (file := self.folder / str(number)).exists():
                stop.wait(0.01)
                continue
            number, step = number + 1, pickle.loads(file.read_bytes())
            if isinstance(step, list):
                yield Batch(step, ("spool", str(number)))
            else:
                set_clock(step)

    def health(self):
        return SourceHealth(name="spool", role="swipe", state="running")


if __name__ == "__main__":
    folder, url, name, cap_bytes, error_s = Path(sys.argv[1]), *sys.argv[2:]
    set_clock(float(error_s))
    sources = [Spool(folder / "spool")]
    box = Box(name=name, broker=Broker(url=url), state=folder / "state", sources=sources, cap_bytes=int(cap_bytes))
    with service(box.state) as (stop, alive):
        run_agent(box, stop, alive=alive)
