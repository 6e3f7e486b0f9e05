"""The console's pages, `who`, `erase` and retention on a simulated campus. Times are by the clock."""

import shutil
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median
from urllib.request import ProxyHandler, Request, build_opener

from benchmarks.campus import FULL, HUNDREDTH, POLICY, TENTH, stored
from benchmarks.harness import Bench, Figure, command_cost
from central.aggregation.aggregator import is_current, rebuild
from central.config.daemon import CentralSettings
from central.console.app import create_app
from central.console.guard import COOKIE
from central.console.server import serve
from central.documents.environment import link
from central.operations import accounts
from central.privacy.audit import AuditContext
from central.privacy.retention import DAY_S, expire
from central.store.database import FILE_NAME, open_store

REPEATS = 5
PASSWORD = "only for this copy"


def measure(bench: Bench) -> Iterator[Figure]:
    for size in (HUNDREDTH, TENTH) if bench.quick else (TENTH, FULL):
        source, state = stored(bench.cache, size), bench.scratch / "state"
        with closing(open_store(source)) as db:
            if not is_current(db):
                rebuild(db, POLICY, time.time())
        copy_s = _wall_s(partial(shutil.copytree, source, state))
        with closing(open_store(state)) as db:
            context = AuditContext(db, state, POLICY, "benchmark", time.time())
            for figure in (*_pages(context), *_commands(context, copy_s), *_retention(context)):
                yield replace(figure, name=f"{size.tracks:,} tracks: {figure.name}")
        shutil.rmtree(state)


def _pages(context: AuditContext) -> Iterator[Figure]:
    accounts.add_user(context, "admin", "admin", PASSWORD)
    headers = {"Cookie": f"{COOKIE}={accounts.sign_in(context, 'admin', PASSWORD, '')}"}
    with serve(create_app(context.folder, POLICY), CentralSettings(listen="127.0.0.1:0")) as url:

        def load_ms(address: str) -> float:
            request = Request(url + address, headers=headers)
            return 1000 * _wall_s(lambda: build_opener(ProxyHandler({})).open(request).read())

        for page, addresses in _addresses(context.db).items():
            yield Figure(page, median(map(load_ms, addresses)), "ms")


def _addresses(db: sqlite3.Connection) -> dict[str, list[str]]:
    """For pages about one thing, several different ones, the busiest IDs among them."""
    busiest = "FROM identities WHERE state = 'linked' ORDER BY observations DESC"
    subjects = {
        ("/person", "id"): f"SELECT badge {busiest}",
        ("/erase", "id"): f"SELECT badge {busiest}",
        ("/journeys", "person"): f"SELECT person {busiest}",
        ("/track", "track"): "SELECT name FROM tracks ORDER BY name",
        ("/alert", "alert"): "SELECT name FROM alerts ORDER BY name",
    }
    lists = ("/", "/people", "/people?q=12", "/alerts", "/alerts?status=held", "/corrections", "/consent", "/audit")
    return {address: [address] * REPEATS for address in lists} | {
        path: [link(path, **{key: value}) for (value,) in db.execute(f"{query} LIMIT {REPEATS}")]
        for (path, key), query in subjects.items()
    }


def _commands(context: AuditContext, copy_s: float) -> Iterator[Figure]:
    config = context.folder.parent / "site.toml"
    config.write_text('timezone = "UTC"\nstate = "state"\n[privacy]\nlearn = "everyone"\n')
    (badge,) = context.db.execute("SELECT badge FROM identities ORDER BY observations DESC").fetchall()[0]
    who_s = min(command_cost("who", badge, "--config", config).wall_s for _ in range(REPEATS))
    help_s = min(command_cost("--help").wall_s for _ in range(REPEATS))
    yield Figure("who, the whole process", 1000 * who_s, "ms", "--help", 1000 * help_s)
    yield Figure("the store", (context.folder / FILE_NAME).stat().st_size / 1e6, "MB")
    erase_s, wait_s = _beside_a_writer(
        context.folder, lambda: command_cost("erase", badge, "--config", config, "--yes")
    )
    yield Figure("erase", erase_s, "s", "copying the store", copy_s)
    yield Figure("erase, the longest that another writer waits", wait_s, "s")


def _retention(context: AuditContext) -> Iterator[Figure]:
    """As if each event had been stored when it happened, and the first day had just run out."""
    for table in ("tracks", "signals"):
        context.db.execute(f"UPDATE {table} SET stored_s = end_s")
    first_s, before = context.db.execute("SELECT min(end_s), count(*) FROM tracks").fetchone()
    run = partial(expire, context.db, POLICY, first_s + (POLICY.privacy.event_days + 1) * DAY_S)
    backlog_s, wait_s = _beside_a_writer(context.folder, run)
    (after,) = context.db.execute("SELECT count(*) FROM tracks").fetchone()
    yield Figure(f"retention, {before - after:,} tracks due", backlog_s, "s")
    yield Figure("retention, the longest that another writer waits", wait_s, "s")
    yield Figure("retention, nothing due", _wall_s(run), "s")


def _beside_a_writer(state: Path, work: Callable[[], object]) -> tuple[float, float]:
    """How long the work takes, and the longest that ingest would have waited for the store meanwhile."""
    waits_s, done = [0.0], threading.Event()

    def keep_writing() -> None:
        with closing(open_store(state)) as db:
            db.execute("PRAGMA busy_timeout = 3600000")
            while not done.wait(0.05):
                waits_s.append(_wall_s(lambda: db.executescript("BEGIN IMMEDIATE; COMMIT")))

    writer = threading.Thread(target=keep_writing, daemon=True)
    writer.start()
    work_s = _wall_s(work)
    done.set()
    writer.join()
    return work_s, max(waits_s)


def _wall_s(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started
