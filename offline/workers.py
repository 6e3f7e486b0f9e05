"""Spread jobs over every core."""

import atexit
import gc
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator, MutableSequence, Sequence
from concurrent.futures import Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from pathlib import Path
from typing import NoReturn, TypeVar

from protocol.errors import InputError

Job = TypeVar("Job")
Result = TypeVar("Result")
Progress = Callable[[float], None]  # takes the share done, from 0 to 1

PROGRESS_PERIOD_S = 0.25
THREADS = Path("/proc/self/task")
DIED = "crashed or was killed, twice. Check that there is enough free memory and that the input is not damaged."
_shares: MutableSequence[float] = []  # in a worker: each job's share done, in memory that the parent reads


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_over_cores(
    work: Callable[[Job, Progress], Result],
    jobs: Sequence[Job],
    progress: Progress,
    if_lost: Callable[[Job], Result] | None = None,
) -> Iterator[Result]:
    """Yield `work(job, job_progress)` for each job, in order.

    `work`, jobs and results must pickle. Workers may start afresh, so `work` loads what it needs through a cache.
    `if_lost` gives the result of a job that ends its worker even when it runs alone. Without it a crash ends
    everything anyway, so one job, or one core, needs no other process.
    """
    if if_lost or min(core_count(), len(jobs)) > 1:
        return _in_pools(work, jobs, progress, if_lost or _give_up)
    return _in_turn(work, jobs, progress)


def _give_up(_: object) -> NoReturn:
    raise InputError(f"A worker process {DIED}")


def _in_turn(work: Callable[[Job, Progress], Result], jobs: Sequence[Job], progress: Progress) -> Iterator[Result]:
    def report(done: int, share: float) -> None:
        progress((done + share) / len(jobs))

    for index, job in enumerate(jobs):
        yield work(job, partial(report, index))
        report(index, 1)


def _in_pools(
    work: Callable[[Job, Progress], Result], jobs: Sequence[Job], progress: Progress, if_lost: Callable[[Job], Result]
) -> Iterator[Result]:
    """A worker's death breaks its pool and does not say whose job it had, so the next job is then tried alone."""
    done, alone = 0, False
    while done < len(jobs):
        try:
            for result in _in_pool(work, jobs, range(done, done + 1 if alone else len(jobs)), progress):
                done += 1
                yield result
        except BrokenProcessPool:
            if alone:
                yield if_lost(jobs[done])
                done += 1
        alone = not alone


def _in_pool(
    work: Callable[[Job, Progress], Result], jobs: Sequence[Job], chosen: range, progress: Progress
) -> Iterator[Result]:
    context = multiprocessing.get_context("fork") if _is_only_thread() else multiprocessing.get_context("spawn")
    shares = context.RawArray("d", [1] * chosen.start + [0] * (len(jobs) - chosen.start))
    pool = ProcessPoolExecutor(min(core_count(), len(chosen)), context, initializer=_start_worker, initargs=(shares,))
    try:
        waiting: deque[Future[Result]] = deque(pool.submit(_do, work, index, jobs[index]) for index in chosen)
        while waiting:
            wait([waiting[0]], PROGRESS_PERIOD_S)
            progress(sum(shares) / len(jobs))
            while waiting and waiting[0].done():
                yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _is_only_thread() -> bool:
    """A fork spares a worker the imports, but would inherit the locks that other threads hold, native ones too."""
    return THREADS.is_dir() and len(list(THREADS.iterdir())) == 1


def _start_worker(shares: MutableSequence[float]) -> None:
    global _shares
    _shares = shares
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends a worker at once, with no traceback
    atexit.register(gc.freeze)  # spares the last collection, a tenth of a second
    threading.Thread(target=_follow_parent, daemon=True).start()


def _follow_parent() -> None:
    """A pool's workers would otherwise outlive a killed parent for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _do(work: Callable[[Job, Progress], Result], index: int, job: Job) -> Result:
    result = work(job, partial(_shares.__setitem__, index))
    _shares[index] = 1
    return result
