"""What every benchmark shares. A benchmark is a module here with `measure(bench: Bench) -> Iterator[Figure]`."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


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
    with tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            errors.seek(0)
            raise RuntimeError(f"{process.args!r} ended with status {process.returncode}: {errors.read()}")
    return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - started, usage.ru_maxrss / 1024)


def command_cost(*arguments: str | Path) -> Cost:
    """Measure `doorsight` with these arguments."""
    return python_cost("-m", "cli", *arguments)
