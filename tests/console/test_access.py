import re
from pathlib import Path

import pytest
from fastapi.routing import iter_route_contexts
from fastapi.testclient import TestClient

from central.config.daemon import CentralSettings
from central.console.server import serve
from central.operations import accounts
from protocol.errors import InputError
from tests.console.visits import PASSWORD, signed_in, with_token

ADMINS_PAGES = "export|eras|consent|roster|audit"


def routes(app):
    found = [(method, route.path) for route in iter_route_contexts(app.routes) for method in route.methods]
    assert len(found) > 40
    return [(method, re.sub(r"\{\w+\}", "1", path)) for method, path in found]


def sign_in(client, name="officer", password=PASSWORD, **fields):
    return client.post("/sign-in", data={"name": name, "password": password, **fields}, follow_redirects=False)


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer wrong"}, {"Cookie": "doorsight_session=wrong"}])
def test_no_route_answers_without_credentials_but_the_health_check(app, lobby, headers):
    lobby.owner("card-4711", [0])
    client = TestClient(app, headers=headers)
    elsewhere = [("GET", path) for path in ("/docs", "/openapi.json", "/healthz/", "/sign-in")] + [("HEAD", "/")]
    answers = {route: client.request(*route) for route in routes(app) + elsewhere}
    assert {route: answer.text for route, answer in answers.items() if answer.status_code != 401} == {
        ("GET", "/healthz"): "ok"
    }
    assert not any("card-4711" in answer.text for answer in answers.values())
    assert all("default-src 'none'" in answer.headers["Content-Security-Policy"] for answer in answers.values())


def test_a_viewer_changes_and_exports_nothing(app, lobby):
    session, token = signed_in(app, lobby.context(), "viewer"), with_token(app, lobby.context(), "viewer")
    for method, path in routes(app):
        private = method != "GET" or re.search(ADMINS_PAGES, path)
        if path not in ("/sign-in", "/sign-out"):
            form = None if method == "GET" else {"csrf": session.csrf}
            answer = token.request(method, path) if "/api/" in path else session.request(method, path, data=form)
            assert (answer.status_code == 403) == bool(private), (method, path)


def test_a_guard_reviews_but_neither_erases_nor_exports(app, lobby):
    session, token = signed_in(app, lobby.context(), "guard"), with_token(app, lobby.context(), "guard")
    for method, path in routes(app):
        reviewing = re.search("review|note|mark", path) or (path.endswith("/hold") and method != "DELETE")
        private = not reviewing if method != "GET" else re.search(ADMINS_PAGES, path)
        if path not in ("/sign-in", "/sign-out"):
            form = None if method == "GET" else {"csrf": session.csrf}
            answer = token.request(method, path) if "/api/" in path else session.request(method, path, data=form)
            assert (answer.status_code == 403) == bool(private), (method, path)


def test_a_sources_token_reads_nothing(app, lobby):
    source = with_token(app, lobby.context(), "source")
    allowed = {path for method, path in routes(app) if source.request(method, path).status_code not in (401, 403)}
    assert allowed == {"/healthz"}


def test_a_cookie_alone_changes_nothing(app, lobby):
    admin = signed_in(app, lobby.context(), "admin")
    for method, path in routes(app):
        if method != "GET" and path not in ("/sign-in", "/sign-out"):
            answer = admin.request(method, path, data={"csrf": "wröng"})
            assert answer.status_code == (401 if "/api/" in path else 403), (method, path)


@pytest.mark.parametrize("headers", [{"Origin": "https://other.invalid"}, {"Sec-Fetch-Site": "same-site"}])
def test_another_site_cannot_sign_anyone_in(app, lobby, headers):
    accounts.add_user(lobby.context(), "officer", "admin", PASSWORD)
    assert sign_in(TestClient(app, headers=headers)).status_code == 403


@pytest.mark.parametrize(
    ("back", "location"),
    [("/person?id=47%2F11", "/person?id=47%2F11"), ("//other.invalid", "/"), ("/\\other.invalid", "/")],
)
def test_signing_in_returns_only_to_a_page_of_the_console(app, lobby, back, location):
    accounts.add_user(lobby.context(), "Officer", "admin", PASSWORD)
    answer = sign_in(TestClient(app), back=back)
    assert answer.headers["Location"] == location
    assert "HttpOnly" in answer.headers["Set-Cookie"]


def test_guessing_stops_for_a_while_and_locks_no_other_address_out(app, lobby):
    accounts.add_user(lobby.context(), "officer", "admin", PASSWORD)
    guesser = TestClient(app)
    assert [sign_in(guesser, password="guess").status_code for _ in range(6)] == [401] * 5 + [429]
    assert sign_in(guesser).status_code == 429
    assert sign_in(TestClient(app, client=("127.0.0.2", 1))).status_code == 303
    lobby.db.execute("UPDATE failed_sign_ins SET time_s = time_s - ?", (accounts.ATTEMPT_WINDOW_S,))
    assert sign_in(guesser).status_code == 303


def test_one_address_cannot_try_every_name(app):
    guesser = TestClient(app)
    assert [sign_in(guesser, name=f"user{number}").status_code for number in range(31)] == [401] * 30 + [429]


@pytest.mark.parametrize(
    "end",
    [
        lambda context, client: client.post("/sign-out", data={"csrf": client.csrf}),
        lambda context, client: accounts.set_password(context, "admin", "another password"),
        lambda context, client: accounts.remove(context, "user", "admin"),
        lambda context, client: context.db.execute("UPDATE sessions SET expires_s = expires_s - 12 * 3600"),
    ],
)
def test_a_session_ends_on_the_server(app, lobby, end):
    admin = signed_in(app, lobby.context(), "admin")
    copy = TestClient(app, cookies=dict(admin.cookies))
    assert copy.get("/").status_code == 200
    end(lobby.context(), admin)
    assert copy.get("/").status_code == 401


def test_a_removed_token_is_refused(app, lobby):
    client = with_token(app, lobby.context(), "viewer")
    assert client.get("/metrics").text == "doorsight_up 1"
    accounts.remove(lobby.context(), "token", "viewer")
    assert client.get("/metrics").status_code == 401


def test_no_secret_is_stored(app, lobby):
    session, token = signed_in(app, lobby.context(), "admin"), accounts.add_token(lobby.context(), "script", "admin")
    sign_in(TestClient(app), name=PASSWORD, password="typed in the wrong field")
    dump = "".join(lobby.db.iterdump())
    assert "$argon2id$" in dump
    assert [secret for secret in (PASSWORD, token, *session.cookies.values()) if secret in dump] == []


def test_a_large_body_is_refused_unread(app):
    assert sign_in(TestClient(app), password="x" * 20_000).status_code == 413


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (CentralSettings(listen="0.0.0.0:0"), "needs TLS"),
        (CentralSettings(listen="8080"), "not an address and port"),
        (CentralSettings(listen="127.0.0.1:0", certificate=Path("missing.pem")), "missing.pem"),
    ],
)
def test_the_server_refuses_to_start(app, settings, message):
    with pytest.raises(InputError, match=message), serve(app, settings):
        pass


def test_a_port_in_use_is_named(app):
    with serve(app, CentralSettings(listen="127.0.0.1:0")) as url:
        taken = CentralSettings(listen=url.removeprefix("http://"))
        with pytest.raises(InputError, match="Choose another"), serve(app, taken):
            pass
