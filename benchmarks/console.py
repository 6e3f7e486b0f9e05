"""The console's pages, `who`, `erase` and retention on a simulated campus. Times are by the clock."""

import shutil
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path
from statistics import median
from typing import get_args
from unittest.mock import patch
from urllib.request import ProxyHandler, Request, build_opener

from benchmarks.campus import FULL, HUNDREDTH, POLICY, TENTH, stored
from benchmarks.harness import Bench, Figure, command_cost
from central.aggregation.aggregator import is_current, rebuild
from central.config.daemon import CentralSettings
from central.console.app import create_app
from central.console.guard import COOKIE
from central.console.server import serve
from central.monitoring.health import DoorHealth, SiteHealth
from central.operations import accounts
from central.privacy.audit import AuditContext
from central.privacy.retention import DAY_S, expire
from central.store.database import FILE_NAME, open_store, transaction
from central.store.rebuilds import read_doors
from central.store.search import EntryState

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
    """As at the end of the campus's last day, with every ID named and every alert still open."""
    db = context.db
    (now_s,) = db.execute("SELECT max(end_s) FROM tracks").fetchone()
    with transaction(db):
        named = "SELECT DISTINCT badge, 0, 'Hôlder ' || hex(badge) || ' Surname', '' FROM identities"
        db.execute(f"INSERT OR IGNORE INTO roster (badge, since_s, name, holder) {named}")
        db.execute("INSERT OR IGNORE INTO consents (badge, since_s) SELECT badge, 0 FROM identities")
    doors = [DoorHealth(zone=door.zone, state="protected", counts_bodies=True) for door in read_doors(db)]
    app = create_app(context.folder, POLICY, health=lambda: SiteHealth(doors=tuple(doors)))
    accounts.add_user(context, "admin", "admin", PASSWORD)
    headers = {"Cookie": f"{COOKIE}={accounts.sign_in(replace(context, now_s=now_s), 'admin', PASSWORD, '')}"}
    with serve(app, CentralSettings(listen="127.0.0.1:0")) as url, patch("central.console.guard.time") as clock:
        clock.time.return_value = now_s
        opener = build_opener(ProxyHandler({}))

        def load_ms(address: str) -> float:
            return 1000 * _wall_s(lambda: opener.open(Request(url + address, headers=headers)).read())

        for page, addresses in _addresses(db, context.local(now_s - 9 * DAY_S).date()).items():
            yield Figure(page, median(map(load_ms, addresses)), "ms")


def _addresses(db: sqlite3.Connection, day: date) -> dict[str, list[str]]:
    """For pages about one thing, several different ones, the busiest IDs among them. Many searches find nothing."""
    busiest = "FROM identities WHERE state = 'linked' ORDER BY observations DESC"
    subjects = {
        "/person?id=": f"SELECT badge {busiest}",
        "/erase?id=": f"SELECT badge {busiest}",
        "/journeys?person=": f"SELECT person {busiest}",
        "/track?track=": "SELECT name FROM tracks ORDER BY name",
        "/track?track=&of=stranger": "SELECT name FROM tracks WHERE id IN (SELECT track FROM alerts) ORDER BY name",
        "/alert?alert=": "SELECT name FROM alerts ORDER BY name",
    }
    window = f"door=door-01&day={day}&from_time=08:00&to_time=08:10"
    entries = [window, "page=100", "from_time=03:00&to_time=03:10", "kind=covered", "kind=swipe&state=refused"]
    entries += ("door=door-01&kind=swipe", *(f"door=door-01&state={state}" for state in get_args(EntryState)))
    lists = (
        *("/", "/doors", "/entries", *(f"/entries?{query}" for query in entries)),
        *("/alerts", "/alerts?page=20", "/alerts?status=held", f"/alerts?{window}", "/api/v1/inbox/summary"),
        *("/people", "/people?q=12", "/people?q=surname+holder", "/corrections", "/report"),
        *("/consent", "/consent?q=surname", "/roster", "/roster?q=surname", "/audit", "/audit?q=surname"),
    )
    return {address: [address] * REPEATS for address in lists} | {
        page: [page.replace("=", f"={value}", 1) for (value,) in db.execute(f"{query} LIMIT {REPEATS}")]
        for page, query in subjects.items()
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
