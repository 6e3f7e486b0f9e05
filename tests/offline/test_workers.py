import os
import signal

import pytest

from offline import workers
from protocol.errors import InputError


def square(job, progress):
    progress(0.5)
    if job < 0:
        raise ValueError("below zero")
    return job * job, os.getpid()


def die_at_two(job, progress):
    if job == 2:
        os.kill(os.getpid(), signal.SIGKILL)
    return job


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(workers, "core_count", lambda: 2)


def test_many_jobs_run_in_other_processes_and_come_back_in_order():
    shares = []
    results = list(workers.map_over_cores(square, range(6), shares.append))
    assert [value for value, _ in results] == [0, 1, 4, 9, 16, 25]
    assert os.getpid() not in {process for _, process in results}
    assert shares == sorted(shares) and shares[-1] == 1


def test_one_job_runs_in_this_process():
    shares = []
    assert list(workers.map_over_cores(square, [3], shares.append)) == [(9, os.getpid())]
    assert shares == [0.5, 1]


def test_an_error_in_a_worker_reaches_the_caller():
    with pytest.raises(ValueError, match="below zero"):
        list(workers.map_over_cores(square, [1, -1], lambda _: None))


def test_a_job_that_kills_its_worker_loses_no_other_result():
    results = workers.map_over_cores(die_at_two, range(5), lambda _: None, lambda job: f"lost {job}")
    assert list(results) == [0, 1, "lost 2", 3, 4]


@pytest.mark.parametrize("jobs", [[2], [1, 2, 3]])
def test_a_crash_is_contained_with_one_job_or_one_core(monkeypatch, jobs):
    monkeypatch.setattr(workers, "core_count", lambda: 1)
    results = workers.map_over_cores(die_at_two, jobs, lambda _: None, lambda job: "lost")
    assert list(results) == ["lost" if job == 2 else job for job in jobs]


def test_a_dead_worker_is_a_message_where_no_job_can_be_spared():
    with pytest.raises(InputError, match="crashed or was killed"):
        list(workers.map_over_cores(die_at_two, [2, 3], lambda _: None))
