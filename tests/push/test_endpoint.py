"""Pushes over real HTTP into a real store."""

import hashlib
import hmac
import json
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime

import httpx
import pytest

from central.console.app import create_app
from central.console.server import serve
from central.operations.accounts import add_token
from central.push import endpoint, inbox
from central.push.endpoint import PushEndpoint
from central.push.feed import PushFeed
from central.push.inbox import PushInbox
from cli.audited import open_audited
from cli.site import load_site
from protocol.messages import NO_CARD
from tests.brokers import wait_until

SITE = """timezone = "Europe/Berlin"
state = "state"
[privacy]
learn = "everyone"
[central]
listen = "127.0.0.1:0"
[[signals]]
source = "api://"
name = "panel"
card = "hex"
columns = { time = "at", id = "card.number", zone = "door", result = "event" }
[[signals]]
source = "api://"
name = "unifi"
preset = "unifi-access"
secret_file = "unifi.secret"
exits = ["aabbcc000003"]
[[signals]]
source = "api://"
name = "plain"
"""
SECRET = b"0123456789abcdef"


def event(card="5A0144", at="2026-11-02 08:00:04", **members):
    return {"at": at, "card": {"number": card}, "door": "north", "event": "Access granted"} | members


class Central:
    def __init__(self, folder):
        (folder / "site.toml").write_text(SITE)
        (folder / "unifi.secret").write_bytes(SECRET + b"\n")
        self.site = load_site(folder)
        with PushInbox(self.site.state, self.site.timezone, ()), open_audited(folder / "site.toml") as context:
            self.tokens = {role: add_token(context, role, role) for role in ("source", "admin")}
            self.tokens["plain"] = add_token(context, "plain", "source")

    @contextmanager
    def running(self):
        site = self.site
        with ExitStack() as stack:
            self.inbox = stack.enter_context(PushInbox(site.state, site.timezone, site.pushed))
            app = create_app(site.state, site.policy)
            app.add_middleware(PushEndpoint, inbox=self.inbox)
            url = stack.enter_context(serve(app, site.central))
            headers = {"Authorization": f"Bearer {self.tokens['source']}"}
            self.client = stack.enter_context(httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=60))
            yield self

    def push(self, events, name="panel", **options):
        body = events if isinstance(events, bytes) else json.dumps(events).encode()
        return self.client.post(f"/api/v1/signals/{name}", content=body, **options)

    def rows(self, query):
        with closing(sqlite3.connect(self.site.state / "central.db")) as db:
            return db.execute(query).fetchall()

    def vouches(self, time_s):
        return bool(self.rows(f"SELECT 1 FROM coverage WHERE zone = 'north' AND {time_s} BETWEEN since_s AND until_s"))


@pytest.fixture
def central(tmp_path):
    with Central(tmp_path).running() as running:
        yield running


def test_events_are_mapped_as_a_logs_rows_are_and_stored_once(central):
    events = [
        event(name="<b>Holder</b> A"),
        event("5A0145", event="Invalid Badge"),
        event(None, event="Remote Opening"),
        event("5A0146", door="North Out"),
        event("5A0147", event="Pondered"),
    ]
    first = central.push(events).json()
    assert (first["received"], first["stored"]) == (5, 3)
    assert "unknown wording 'Pondered'" in str(first["skipped"])
    assert central.push(events[0]).json()["stored"] == 0
    assert central.rows("SELECT badge, result, holder_name, start_s FROM signals ORDER BY id") == [
        ("5898564", "granted", "<b>Holder</b> A", 1793602804),
        ("5898565", "refused", "", 1793602804),
        (NO_CARD, "granted", "", 1793602804),
    ]


def test_members_that_were_found_by_name_stay_the_columns(central):
    door = {"id": 900, "time": "2026-11-02 08:00:04", "door": "north"}
    events = [door | {"card": "7", "result": "ok"}, door | {"result": "Door closed"}, door | {"card": "1.2E+11"}]
    assert [central.push(each, "plain").json()["stored"] for each in events] == [1, 0, 0]


def test_many_senders_at_once_add_each_event_once(central):
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda number: central.push(event(f"{1 + number % 20:x}")).json(), range(80)))
    assert sum(answer["stored"] for answer in answers) == len(central.rows("SELECT 1 FROM signals")) == 20


def test_only_a_source_token_pushes_and_it_does_nothing_else(central):
    for token, status in (("", 401), ("Bearer wrong", 401), (f"Bearer {central.tokens['admin']}", 403)):
        assert central.push(event(), headers={"Authorization": token}).status_code == status
    plain = {"Authorization": f"Bearer {central.tokens['plain']}"}
    assert [central.push([], name, headers=plain).status_code for name in ("plain", "panel")] == [200, 403]
    assert central.push(event(), "other").status_code == 404
    assert central.client.get("/api/v1/alerts").status_code == 403
    assert central.rows("SELECT 1 FROM signals") == []
    assert central.push(event()).status_code == 200


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        (b"{", 400, "one JSON object"),
        (b"[1]", 400, "one JSON object"),
        (b'{"a": "\\ud800"}', 400, "one JSON object"),
        (b'{"a":' * 50_000 + b"1" + b"}" * 50_000, 400, "one JSON object"),
        (b" " * 1_000_001, 413, "1,000,000 bytes"),
        ([{}] * 5_001, 413, "5,000 events"),
        (event(at="soon"), 400, "columns.time"),
        (event(at="01/02/2026 08:00:04"), 400, "day_order"),
    ],
    ids=range(8),
)
def test_a_bad_push_is_explained_and_shown_until_the_next_good_one(central, body, status, message):
    answer = central.push(body)
    assert (answer.status_code, message in answer.json()["detail"]) == (status, True)
    wait_until(lambda: central.inbox.health()[0].state == "failing")
    assert central.push(event()).json()["stored"] == 1
    assert central.inbox.health()[0].state == "running"


def test_a_source_fails_while_none_of_its_swipes_can_be_read(central):
    central.push([event(event="Pondered")] * 10)
    assert central.inbox.health()[0].state == "failing"
    central.push(event())
    assert central.inbox.health()[0].state == "running"


def test_a_flood_is_told_to_wait(tmp_path, monkeypatch):
    monkeypatch.setattr(endpoint, "BURST_EVENTS", 2)
    monkeypatch.setattr(endpoint, "EVENTS_PER_S", 0)
    with Central(tmp_path).running() as central:
        assert [central.push(event(card)).status_code for card in "123"] == [200, 200, 429]


def test_what_cannot_be_committed_is_neither_acknowledged_nor_vouched_for(tmp_path, monkeypatch):
    monkeypatch.setattr(inbox, "LOCK_TIMEOUT_S", 0.1)
    with Central(tmp_path).running() as central:
        with closing(sqlite3.connect(central.site.state / "central.db")) as other:
            other.execute("BEGIN IMMEDIATE")
            lost_s = time.time()
            assert central.push(event(at=lost_s)).status_code == 503
        kept_s = time.time()
        assert central.push(event("1", at=kept_s)).status_code == 200
        wait_until(lambda: central.vouches(kept_s))
        assert not central.vouches(lost_s)


def test_heartbeats_vouch_for_silence_and_a_restart_leaves_a_hole(tmp_path):
    central = Central(tmp_path)
    with central.running():
        assert central.inbox.health()[0].state == "quiet"
        central.push(event(at=(swiped_s := time.time())))
        wait_until(lambda: central.vouches(swiped_s))
    down_s = time.time()
    with central.running():
        quiet_s = time.time()
        assert central.push([]).json() == {"received": 0, "stored": 0, "skipped": []}
        wait_until(lambda: central.vouches(quiet_s))
    assert not central.vouches(down_s)


def unlock(user, how="NFC", result="Access Granted", **more):
    """In the shape that the Access API's reference gives."""
    details = {"authentication_type": how, "authentication_value": "97531864", "reader_id": "aabbcc000002"}
    return {
        "event": "access.door.unlock",
        "event_object_id": "5c1f",
        "data": {
            "location": {"id": "d2b8", "location_type": "door", "name": "north", "extras": {}, "device_ids": None},
            "device": {"name": "Hub", "id": "aabbcc000001", "device_type": "UAH"},
            "actor": user and {"id": user, "name": f"Holder {user}", "type": "user"},
            "object": details | {"result": result} | more,
        },
    }


def signed(central, delivery, secret=SECRET, time_s=1793602900):
    body = json.dumps(delivery, indent=1).encode()
    digest = hmac.new(secret, b"%d.%b" % (time_s, body), hashlib.sha256).hexdigest()
    return central.push(body, "unifi", headers={"Authorization": "", "Signature": f"t={time_s},v1={digest}"})


def test_unifi_access(central):
    deliveries = [
        unlock("a", time="2026-11-02 01:00:04 -0600 CST"),
        unlock("b", "PIN_CODE"),
        unlock("c", result="Access Denied"),
        unlock("reception", "CALL"),
        unlock("admin", "REMOTE_THROUGH_UAH", time="2026-11-02 10:02:00 +0300 +03"),
        unlock(None, "REX"),
        unlock("d", reader_id="aabbcc000003"),
        {"event": "access.device.dps_status", "data": {"actor": None, "object": {"status": "open"}}},
    ]
    assert [signed(central, each).json()["stored"] for each in deliveries] == [1, 1, 1, 1, 1, 0, 0, 0]
    assert central.rows("SELECT badge, holder_name, result, start_s - 1793602800 FROM signals ORDER BY id") == [
        ("a", "Holder a", "granted", 4),
        ("b", "Holder b", "granted", 100),
        ("c", "Holder c", "refused", 100),
        (NO_CARD, "", "granted", 100),
        (NO_CARD, "", "granted", 120),
    ]
    assert signed(central, unlock("e"), secret=b"another").status_code == 401
    assert central.push(unlock("e"), "unifi", headers={"Authorization": ""}).status_code == 401
    assert central.push([], "unifi").status_code == 200


def test_a_live_event_in_the_repeated_hour_is_placed_by_the_clock(central):
    second_pass_s = datetime(2026, 10, 25, 1, 30, 4, tzinfo=UTC).timestamp()
    feed = PushFeed(central.site.pushed[0], central.site.timezone, b"{}", second_pass_s)
    record = {"at": "2026-10-25 02:30:04", "card.number": "1", "door": "north", "event": "granted"}
    assert feed.read([record], second_pass_s + 1).signals[0].start_s == second_pass_s
