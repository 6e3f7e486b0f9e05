"""What every benchmark shares. A benchmark is a module here with `measure(bench: Bench) -> Iterator[Figure]`."""

import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

# A process starts with its parent's peak memory on its account, so a small one stands between.
MEASURER = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.call([sys.executable, *sys.argv[1:]], stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, time.perf_counter() - started, usage.ru_maxrss / 1024)
sys.exit(status)
"""


@dataclass(frozen=True)
class Bench:
    scratch: Path  # empty, and deleted afterwards
    cache: Path  # for inputs that are slow to make; kept between runs if the user names it
    models: str  # as `--models` takes it
    quick: bool  # small inputs only
    clips: tuple[Path, ...] = ()  # the user's own footage, to measure in place of staged clips


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str
    baseline: str = ""  # what it is set against, measured in the same run and the same unit
    baseline_value: float | None = None


@dataclass(frozen=True)
class Cost:
    cpu_s: float
    wall_s: float
    peak_mb: float  # of the largest process


def cpu_s(work: Callable[[], object], repeats: int = 1) -> float:
    """The least CPU time that `work` takes in this process."""
    times = []
    for _ in range(repeats):
        before = time.process_time()
        work()
        times.append(time.process_time() - before)
    return min(times)


def python_cost(*arguments: str | Path) -> Cost:
    """Run Python with these arguments, and measure that whole process with its children."""
    finished = subprocess.run([sys.executable, "-c", MEASURER, *arguments], capture_output=True, text=True)
    if finished.returncode:
        raise RuntimeError(f"{arguments} ended with status {finished.returncode}: {finished.stderr}")
    return Cost(*map(float, finished.stdout.split()))


def command_cost(*arguments: str | Path) -> Cost:
    """Measure `doorsight` with these arguments."""
    return python_cost("-m", "cli", *arguments)
