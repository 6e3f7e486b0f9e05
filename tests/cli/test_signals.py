import json
import sqlite3
from contextlib import closing

import pytest

from tests.cli.sites import Installation

LOG = """Time;Card;Door;Event
2020-11-02 08:00:04;0072522;north;Access granted
2020-11-02 08:00:09;=1+1;"@hall, east";Invalid Badge
2020-11-02 08:00:30;;north;Door Forced Open
2020-11-02 08:00:40;4711;north;Duress
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Installation(tmp_path_factory.mktemp("site")) as installation:
        (installation.home / "log.csv").write_text(LOG)
        yield installation


def test_it_prints_inert_csv_and_counts_what_it_skips(site):
    result = site.run("signals", site.home / "log.csv", "--timezone", "Asia/Kolkata")
    assert result.stdout.splitlines() == [
        "time,id,zone,result",
        "2020-11-02T08:00:04+05:30,0072522,north,granted",
        "2020-11-02T08:00:09+05:30,'=1+1,\"'@hall, east\",refused",
    ]
    assert "2 signals read, 2 rows skipped" in result.stderr
    assert "1 skipped, first on line 5: unknown wording 'Duress'" in result.stderr


def test_json_and_overrides(site):
    (path := site.home / "bare.txt").write_text("5A0144,01/02/2020 08:00\n")
    options = ("--column", "id=1", "--column", "time=2", "--card", "hex", "--zone", "z", "--day-order", "day-first")
    (row,) = json.loads(site.run("signals", path, "--json", *options).stdout)
    assert (row["id"], row["time"], row["end"]) == ("5898564", "2020-02-01T08:00:00+00:00", "2020-02-01T08:01:00+00:00")


def test_a_fault_late_in_the_file_prints_no_rows(site):
    (path := site.home / "ruined.csv").write_text(LOG + "2020-11-02 08:01:40;1.2E+11;north;ok\n")
    result = site.run("signals", path, status=2)
    assert result.stdout == ""
    assert "line 6" in result.stderr


def test_overlapping_exports_reach_central_once_under_one_source(site):
    site.add("office")
    site.start_broker()
    site.start_central()
    (later := site.home / "later.csv").write_text(LOG + "2020-11-02 09:00:00;9;north;granted\n")
    for path in (site.home / "log.csv", later):
        assert "more than 72 hours old" in site.run("signals", path, "--config", site.home / "office").stderr
    with closing(sqlite3.connect(site.folder / "state/central.db")) as db:
        assert db.execute("SELECT badge FROM signals ORDER BY start_s").fetchall() == [("0072522",), ("=1+1",), ("9",)]
        latest = db.execute("SELECT source, max(until_s) FROM coverage GROUP BY source").fetchall()
        assert latest == db.execute("SELECT 'import', max(start_s) FROM signals").fetchall()
