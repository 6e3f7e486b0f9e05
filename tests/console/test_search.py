"""Finding people, entries and alerts."""

import csv
from datetime import datetime

import pytest

from central.operations import tables
from central.privacy import holds
from protocol.messages import Coverage
from tests.console.visits import signed_in, with_token
from tests.privacy.lobby import START_S

NAMES = {"004711": "Café d’Été Day Manager", "147": "Deputy Cafe Managers", "47": "Prüfer Straße", "90:324": ""}


def at(text):
    """Seconds from the lobby's start."""
    return int(datetime.fromisoformat(text).timestamp() - START_S)


@pytest.fixture
def api(app, lobby):
    return with_token(app, lobby.context(), "admin")


@pytest.mark.parametrize(
    ("text", "found", "opens"),
    [
        ("47", ["47", "004711", "147"], True),
        ("0004711", ["004711"], True),
        ("471", ["004711"], False),
        ("90:324", ["90:324"], True),
        ("manager day d'ete CAFE", ["004711"], True),
        ("cafe dete manager", ["004711"], False),
        ("Cafe Manager", ["004711", "147"], False),
        ("Cafe Managers", ["147"], False),
        ("Strasse, Pruefer (47)", ["47"], True),
        ("Prufer Nord Strasse", ["47"], False),
        ("Prufer 147", [], False),
        ("%", [], False),
    ],
)
def test_find_lists_the_closest_first_and_opens_only_whom_it_names(api, lobby, text, found, opens):
    for badge, name in NAMES.items():
        lobby.roster(badge, name)
    rows = api.get("/api/v1/people", params={"q": text}).json()
    assert ([row["id"] for row in rows], any(row["exact"] for row in rows)) == (found, opens)


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("", "edcba"),
        ("door=&day=&from_time=&kind=", "edcba"),
        ("day=2025-10-26", "dcb"),
        ("day=2025-10-25&last_day=2025-10-26", "dcba"),
        ("day=0001-01-01&last_day=9999-12-31&to_time=23:59", "edcba"),
        ("last_day=2025-10-25", "a"),
        ("day=2025-10-26&from_time=02:30&to_time=02:30", "cb"),  # the hour that comes twice
        ("day=2025-10-25&from_time=22:00&to_time=06:00", "cba"),
        ("from_time=23:00", "da"),
        ("door=c", "c"),
        ("day=2024-01-01", ""),
    ],
)
def test_entries_and_alerts_are_found_by_door_day_and_time(api, lobby, query, found):
    times = ("25T23:30+02:00", "26T02:30:59+02:00", "26T02:30+01:00", "26T23:59:59+01:00", "27T00:00+01:00")
    for zone, time in zip("abcde", times, strict=True):
        lobby.alert(lobby.face(at(f"2025-10-{time}"), zone=zone))
    assert "".join(entry["zone"] for entry in api.get(f"/api/v1/entries?{query}").json()["entries"]) == found
    assert "".join(alert["zone"] for alert in api.get(f"/api/v1/alerts?{query}").json()) == found


def test_entries_are_found_by_kind_and_state(api, lobby):
    lobby.owner("1", [0])
    lobby.db.execute("UPDATE swipe_verdicts SET verified = TRUE")
    lobby.alert(lobby.face(100))
    lobby.swipe(200, "2", body := lobby.face(200))
    lobby.db.execute("UPDATE tracks SET face = 'none' WHERE name = ?", (body.name,))
    lobby.swipe(300, "3")
    lobby.swipe(400, "4", lobby.face(400))
    lobby.swipe(500, "5")
    lobby.db.execute("UPDATE signals SET result = 'refused' WHERE badge > '3'")

    def swiped(query):
        return [entry["swiped"] for entry in api.get(f"/api/v1/entries?{query}").json()["entries"]]

    kinds = {"face": ["4", None, "1"], "covered": [], "body": ["2"], "swipe": ["5", "3"]}
    assert {kind: swiped(f"kind={kind}") for kind in kinds} == kinds
    states = {"identified": ["1"], "unverified": ["3", "2"], "refused": ["5", "4"], "alert": [None]}
    assert {state: swiped(f"state={state}") for state in states} == states
    assert swiped("state=unidentified") == ["5", "4", "3", "2", None]


def test_a_search_inside_a_long_gap_says_that_no_camera_covered_it(api, lobby):
    spans = [("a", 0, 600), ("a", 630, 1200), ("b", 1000, 1800), ("a", 7200, 9000)]
    lobby.ingest(
        Coverage(source=name, role="camera", zones=("north",), since_s=START_S + since_s, until_s=START_S + until_s)
        for name, since_s, until_s in spans
    )

    def gaps(times):
        found = api.get(f"/api/v1/entries?day=2026-02-02&{times}").json()["gaps"]
        return [(gap["since"][11:16], gap["until"][11:16]) for gap in found]

    assert gaps("to_time=06:00") == [("04:10", "05:40")]
    assert gaps("from_time=05:00&to_time=05:00") == [("05:00", "05:01")]
    assert gaps("to_time=04:00") == []


def test_a_csv_holds_every_page_and_no_formula_and_is_audited(api, lobby, monkeypatch):
    alerts = [lobby.alert(lobby.face(60 * number)) for number in range(50)]
    api.put("/api/v1/alert/review", params={"alert": alerts[0]}, json={"status": "dismissed", "note": "=1+1"})
    holds.hold(lobby.context(), alerts[0], "Case 12")
    assert [len(api.get(f"/api/v1/entries?page={page}").json()["entries"]) for page in (1, 2, 3)] == [48, 2, 0]
    rows = list(csv.DictReader(api.get("/api/v1/alerts/export?status=all").content.decode("utf-8-sig").splitlines()))
    assert len(rows) == 50
    assert [rows[-1][name] for name in ("status", "reviewer", "note", "hold")] == [
        "dismissed",
        "token:admin",
        "'=1+1",
        "Case 12",
    ]
    assert api.get("/api/v1/audit?q=token:admin").json()[0]["detail"] == "a search of alerts, 50 found"
    monkeypatch.setattr(tables, "MOST_ROWS", 49)
    assert "fewer days" in api.get("/api/v1/entries/export").json()["detail"]


def test_the_inbox_has_one_entry_for_an_incident_or_a_stranger(api, lobby):
    crowd = [
        lobby.alert(lobby.face(second, f"p{second}"), "tailgate", severity=severity)
        for second, severity in enumerate(("high", "low"))
    ]
    lobby.db.execute("UPDATE alerts SET incident = ?", (crowd[0],))
    prowls = [lobby.alert(lobby.face(at_s, "stranger")) for at_s in (600, 1200)]
    colleague = [lobby.alert(lobby.face(at_s, "colleague", "4711")) for at_s in (1800, 2400)]
    inbox = [(entry["alert"]["alert"], entry["others"]) for entry in api.get("/api/v1/inbox").json()]
    assert inbox == [(colleague[1], []), (colleague[0], []), (prowls[1], [prowls[0]]), (crowd[0], [crowd[1]])]


def test_days_in_the_wrong_order_are_refused(app, lobby):
    answer = signed_in(app, lobby.context(), "viewer").get("/entries?day=2026-02-02&last_day=2026-02-01")
    assert (answer.status_code, "The last day is before the first" in answer.text) == (400, True)
