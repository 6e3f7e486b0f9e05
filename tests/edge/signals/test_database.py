import threading
import time
from datetime import UTC, datetime

import psycopg
import pytest

from edge.signals import database
from edge.signals.settings import SqlSource
from edge.signals.sources import open_signals
from protocol.errors import InputError
from tests.brokers import wait_until
from tests.edge.signals.reading import BERLIN, HEADER, Outcome, read, running
from tests.postgres import Postgres

QUERY = "SELECT * FROM events WHERE id > :after ORDER BY id"
INSERT = "INSERT INTO events (at, card, door, granted) VALUES (now(), %s, 'north', true)"


@pytest.fixture(scope="module")
def server():
    with Postgres() as postgres:
        yield postgres


@pytest.fixture
def source(server, tmp_path, monkeypatch):
    monkeypatch.setattr(database, "POLL_S", 0.02)
    monkeypatch.setattr(database, "RETRY_S", 0.05)
    server.execute(
        "DROP TABLE IF EXISTS events; CREATE TABLE events "
        "(id bigserial, at timestamptz, card text, door text, granted boolean, holder text)"
    )
    (url_file := tmp_path / "access.url").write_text(server.url + "\n")
    return lambda **settings: SqlSource(
        **{"source": "sql://", "url_file": url_file, "query": QUERY, "delay_s": 0} | settings
    )


def once(settings):
    return Outcome.of(open_signals(settings, BERLIN, follow=False).batches(threading.Event(), {}))


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"query": f"{QUERY} LIMIT 1"},
        {"query": "SELECT id AS n, at, card, door, granted, holder FROM events WHERE id > :after ORDER BY 1"},
        {"query": "SELECT * FROM events WHERE at > :after ORDER BY at", "after": datetime(2020, 1, 1, tzinfo=UTC)},
    ],
)
def test_a_table_reads_as_its_log_does(server, source, tmp_path, settings):
    rows = [
        ("2026-11-02 08:00:04+01", "007", "north", True, "A'); --"),
        ("2026-11-02 18:00:09+01", "8", "south", False, ""),
    ]
    for row in rows:
        server.execute("INSERT INTO events VALUES (DEFAULT, %s, %s, %s, %s, %s)", *row)
    log = read(
        tmp_path / "log", HEADER.replace("\n", ",name\n") + "".join(",".join(map(str, row)) + "\n" for row in rows)
    )
    table = once(source(**settings))
    assert (table.signals, len(log.signals)) == (log.signals, 2)
    assert [(s.zones, s.since_s, s.until_s) for s in table.coverage] == [
        (s.zones, s.since_s, s.until_s) for s in log.coverage
    ]


def test_a_row_that_commits_late_is_found_and_its_time_waits_for_it(server, source):
    server.execute(INSERT, "1")
    with running(source()) as (_, said), psycopg.connect(server.url) as slow:
        wait_until(lambda: said().coverage)
        slow.execute(INSERT, ("2",))
        server.execute(INSERT, "3")
        wait_until(lambda: "3" in said().badges)
        gap_s = time.time()
        server.execute(INSERT, "4")
        wait_until(lambda: "4" in said().badges)
        assert not said().vouches("north", gap_s)
        slow.commit()
        wait_until(lambda: said().vouches("north", gap_s))
    assert said().badges == ["1", "3", "4", "2"]


def test_a_row_that_commits_long_after_many_others_is_found(server, source, monkeypatch):
    monkeypatch.setattr(database, "RECENT_ROWS", 2)
    monkeypatch.setattr(database, "DEEP_INTERVAL_S", 0.2)
    with running(source()) as (_, said), psycopg.connect(server.url) as slow:
        slow.execute(INSERT, ("late",))
        for card in range(1, 9):
            server.execute(INSERT, str(card))
        wait_until(lambda: len(said().signals) == 8)
        slow.commit()
        wait_until(lambda: "late" in said().badges)
    assert len(said().signals) == 9


def test_it_resumes_from_its_bookmark_and_still_vouches_for_a_quiet_door(server, source, monkeypatch):
    monkeypatch.setattr(database, "DEEP_ROWS", 2)
    server.execute(INSERT.replace("north", "vault"), "1")
    for card in "234":
        server.execute(INSERT, card)
    bookmarks = {}
    with running(source(), bookmarks=bookmarks) as (_, said):
        wait_until(lambda: len(said().signals) == 4)
    server.execute(INSERT, "5")
    with running(source(), bookmarks=bookmarks) as (_, said):
        now_s = time.time() + 0.1
        wait_until(lambda: said().coverage and said().coverage[-1].until_s > now_s)
    assert (said().badges, said().coverage[-1].zones) == (["3", "4", "5"], ("north", "vault"))


def test_it_vouches_only_while_polls_succeed(server, source):
    server.execute(INSERT, "1")
    with running(source()) as (polled, said):
        wait_until(lambda: said().coverage)
        server.crash()
        wait_until(lambda: polled.health().state == "failing")
        down_s, problem = time.time(), polled.health().problem
        server.start()
        wait_until(lambda: said().coverage[-1].until_s > down_s)
        server.execute(INSERT, "2")
        wait_until(lambda: said().badges == ["1", "2"])
    assert not said().vouches("north", down_s)
    assert problem.startswith("access: ")
    assert "Zq9" not in repr(said().problems)


def test_numbers_that_start_again_are_followed(server, source, monkeypatch):
    monkeypatch.setattr(database, "DEEP_ROWS", 1)
    for card in "123":
        server.execute(INSERT, card)
    with running(source()) as (_, said):
        wait_until(lambda: len(said().signals) == 3)
        server.execute("TRUNCATE events RESTART IDENTITY")
        server.execute(INSERT, "4")
        wait_until(lambda: "4" in said().badges)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT nextval('events_id_seq') AS id FROM events WHERE id > :after ORDER BY 1", "read-only"),
        ("SELECT at, card, door FROM events WHERE id > :after ORDER BY 1", "must select the column"),
        ("SELECT id, at, door FROM events WHERE id > :after ORDER BY 1", "no column for `id`"),
        ("SELECT * FROM missing WHERE id > :after ORDER BY 1", '"missing" does not exist'),
    ],
)
def test_a_wrong_query_is_explained(server, source, query, message):
    server.execute(INSERT, "1")
    with pytest.raises(InputError, match=message):
        once(source(query=query))


@pytest.mark.parametrize(
    "url", ["postgresql:/a:Zq9@host/db", "postgresql://a:x@Zq9@127.0.0.1/db", "nosuch://a:Zq9@h/d"]
)
def test_a_wrong_url_is_not_repeated(source, url):
    (settings := source()).url_file.write_text(url)
    with pytest.raises(InputError, match=r"access\.url") as refusal:
        once(settings)
    assert "Zq9" not in str(refusal.value)
