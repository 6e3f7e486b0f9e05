import pytest

from central.console.app import create_app
from central.operations.review import review
from tests.console.visits import with_token


@pytest.fixture
def client(outside):
    lobby = outside.lobby
    return with_token(create_app(lobby.folder, lobby.policy), lobby.context(), "viewer")


def test_a_reader_with_a_cursor_gets_every_change_once_and_in_order(outside, client):
    lobby, read, cursor = outside.lobby, [], 0
    lobby.roster("4711", "Holder A")
    theft, tailgate = lobby.alert(lobby.face(0), "wrong-face", "4711"), lobby.alert(lobby.face(60), "tailgate")
    lobby.revise(tailgate, "withdrawn_s = 1")
    for more in (True, False, False):
        answer = client.get("/api/v1/feed", params={"after": cursor, "limit": 2})
        page = answer.json()
        assert page["more"] == more and "Holder" not in answer.text
        read, cursor = read + page["changes"], page["cursor"]
    assert [(each["alert"], each["change"]) for each in read] == [
        (theft, "raised"),
        (tailgate, "raised"),
        (tailgate, "withdrawn"),
    ]
    assert (read[0]["id"], read[0]["zone"], read[0]["time"]) == ("4711", "north", "2026-02-02T03:40:00+01:00")
    review(lobby.context(), [theft], "confirmed", "open")
    assert [each["change"] for each in client.get(f"/api/v1/feed?after={cursor}").json()["changes"]] == ["confirmed"]


def test_a_cursor_from_another_store_is_refused_rather_than_left_to_starve(client):
    answer = client.get("/api/v1/feed?after=7")
    assert (answer.status_code, "Begin again from 0" in answer.text) == (400, True)
