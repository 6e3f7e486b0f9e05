import json
import re
import subprocess
import sys
import time
from contextlib import closing
from datetime import datetime

import httpx
import pytest

from central.store.database import open_store
from tests.cli.test_run import doorsight, table


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """One `demo --serve`, left serving: its folder, what it said, and its scores."""
    folder = tmp_path_factory.mktemp("demo")
    command = [sys.executable, "-m", "cli", "demo", "--out", folder, "--models", "builtin", "--serve", "--json"]
    scores = tmp_path_factory.mktemp("scores") / "scores.json"
    with scores.open("w") as stream, subprocess.Popen(command, stdout=stream, stderr=subprocess.PIPE, text=True) as run:
        try:
            said = ""
            while "Ctrl-C" not in said and (line := run.stderr.readline()):
                said += line
            assert "Ctrl-C" in said
            yield folder, said, {row["measure"]: row for row in json.loads(scores.read_text())}
        finally:
            run.terminate()
    assert run.returncode == 0


def test_accuracy_stays_above_its_floor(demo):
    """Recall leaves room for the newcomer and for abstaining on one holder. No alert may be false or missed."""
    _, said, scores = demo
    assert "staged" in said
    for measure, precision, recall in (("passages", 0.97, 0.98), ("links", 0.99, 0.9), ("journeys", 0.99, 0.9)):
        assert scores[measure]["precision"] >= precision and scores[measure]["recall"] >= recall, measure
    for kind in ("wrong-face", "tailgate", "unbadged"):
        alerts = scores[f"{kind} alerts"]
        assert alerts["true"] == alerts["reported"] == alerts["right"], kind


def test_the_printed_password_opens_the_console_on_the_demos_data(demo):
    url, password = re.search(r"(http://\S+) \(user admin, password (\S+)\)", demo[1]).groups()
    with httpx.Client(base_url=url, follow_redirects=True, trust_env=False) as client:
        assert "Holder" not in client.get("/people").text
        client.post("/sign-in", data={"name": "admin", "password": password}, headers={"Origin": url.rstrip("/")})
        assert "Holder A" in client.get("/people").text


def test_run_on_the_site_left_behind_agrees_with_the_daemons(demo, tmp_path):
    """But for the chances, since an alert keeps the one at which it was raised."""
    assert doorsight("run", demo[0], "--out", tmp_path).returncode == 0
    for name in ("tracks.csv", "identities.csv", "alerts.csv"):
        offline, live = ([row | {"chance": ""} for row in table(top / name)] for top in (tmp_path, demo[0] / "results"))
        assert offline == live, name


def test_a_theft_arrives_through_the_live_doors_and_nobody_else_is_accused(demo):
    staged = table(demo[0] / "results" / "alerts.csv")
    query = "SELECT kind, severity FROM alerts WHERE time_s > ?"
    last_staged_s = max(datetime.fromisoformat(row["time"]).timestamp() for row in staged)
    assert time.time() - last_staged_s < 2 * 86_400
    deadline_s = time.monotonic() + 120
    with closing(open_store(demo[0] / "daemons" / "central")) as db:
        while not (alerts := db.execute(query, (last_staged_s + 3600,)).fetchall()) and time.monotonic() < deadline_s:
            time.sleep(0.5)
    assert [tuple(alert) for alert in alerts] == [("wrong-face", "high")]
