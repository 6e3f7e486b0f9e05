"""The commands as users run them, beside a real central where that matters."""

import json
import ssl
import tempfile
import time
import zipfile
from pathlib import Path

import httpx
import pytest
from typer import Typer
from typer.testing import CliRunner

from central.config.daemon import CentralSettings
from central.console.server import serve
from central.operations import accounts
from cli.commands import accounts as account_commands
from cli.commands import backup, consent, rights, who
from cli.setup.authority import Authority
from edge.uplink import Uplink
from protocol.connection import Connection
from protocol.errors import InputError
from protocol.topics import topic
from tests.brokers import wait_until
from tests.central.world import World
from tests.console.staged import CARD, OWNER, THIEF
from tests.console.visits import PASSWORD
from tests.privacy.lobby import traces_on_disk
from tests.services.processes import CentralService, doorsight


@pytest.fixture
def run(tmp_path):
    app, config = Typer(), tmp_path / "site.toml"
    for module in (account_commands, backup, consent, rights, who):
        app.add_typer(module.app)
    config.write_text('timezone = "UTC"\nstate = "state"\n[privacy]\nlearn = "listed"\n')

    def run(*arguments, typed=None):
        arguments = [*map(str, arguments), "--config", str(config)]
        result = CliRunner().invoke(app, arguments, input=typed, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return run


def test_the_first_user_is_an_administrator_and_later_ones_are_viewers(run):
    for name in ("first", "second"):
        run("user", "add", name, typed=f"{PASSWORD}\n")
    with pytest.raises(InputError, match="at least 12"):
        run("user", "add", "third", typed="short\n")
    with pytest.raises(InputError, match="already"):
        run("user", "add", "First", typed=f"{PASSWORD}\n")
    assert [user["role"] for user in json.loads(run("user", "list", "--json"))] == ["admin", "viewer"]


def test_a_token_is_printed_alone_and_can_be_revoked(run, lobby):
    secret = run("token", "add", "script").removesuffix("\n")
    assert accounts.token_caller(lobby.db, secret).role == "viewer"
    run("token", "remove", "script")
    assert accounts.token_caller(lobby.db, secret) is None


def test_consents_are_imported_added_withdrawn_and_listed(run, tmp_path):
    (tmp_path / "list.csv").write_text("id,from\n001,2020-01-01\n002,\n")
    run("consent", "import", tmp_path / "list.csv")
    run("consent", "add", "003", "--since", "2020-01-01", "--until", "2020-01-31")
    run("consent", "withdraw", "001")
    listed = {entry["id"]: entry["active"] for entry in json.loads(run("consent", "--json"))}
    assert listed == {"001": False, "002": True, "003": False}


def test_who_and_disclose_are_audited_and_print_no_control_codes(run, staged, tmp_path):
    staged.db.execute("INSERT INTO roster VALUES (?, 0, NULL, ?, '')", (CARD, "Holder \x1b[2J"))
    text = run("who", CARD)
    assert "someone else" in text and staged.theft.name in text and "\x1b" not in text
    assert json.loads(run("who", CARD, "--json"))["state"] == "linked"
    run("disclose", CARD, "--out", tmp_path / "person.zip")
    assert len(zipfile.ZipFile(tmp_path / "person.zip").namelist()) == 2 + len(staged.tracks_of(OWNER))
    assert (tmp_path / "person.zip").stat().st_mode & 0o777 == 0o600
    assert [row[0] for row in staged.db.execute("SELECT action FROM audit")] == ["look up"] * 2 + ["export person"]


def test_a_restore_brings_back_no_link_whose_consent_was_withdrawn_since(run, staged, tmp_path):
    run("consent", "add", CARD, "--since", "2020-01-01")
    assert json.loads(run("who", CARD, "--json"))["state"] == "linked"
    staged.db.close()
    run("backup", "--out", tmp_path / "backup.db")
    run("consent", "withdraw", CARD)
    run("restore", tmp_path / "backup.db", "--replace")
    assert json.loads(run("who", CARD, "--json"))["state"] == "unlisted"


def test_a_look_up_creates_no_store(run, tmp_path):
    with pytest.raises(InputError, match="holds no store"):
        run("who", CARD)
    assert not (tmp_path / "state").exists()


def test_over_tls_the_session_cookie_is_secure(app, lobby, tmp_path):
    authority = Authority.create()
    authority.issue("central", ["127.0.0.1"]).save(tmp_path, "console")
    accounts.add_user(lobby.context(), "officer", "admin", PASSWORD)
    settings = CentralSettings(listen="127.0.0.1:0", certificate=tmp_path / "console.crt", key=tmp_path / "console.key")
    trust = ssl.create_default_context(cadata=authority.pem)
    with serve(app, settings) as url, httpx.Client(verify=trust, trust_env=False) as client:
        answer = client.post(f"{url}/sign-in", data={"name": "officer", "password": PASSWORD})
    assert url.startswith("https://") and "Secure" in answer.headers["Set-Cookie"]


def test_a_running_central_sends_an_alert_then_forgets_the_erased_for_good(tmp_path, mosquitto):
    card, world = "card-to-be-erased", World(start_s=time.time() - 7200)
    for _ in range(6):
        world.routine(people=range(OWNER), rounds=1).enter(OWNER, cards={OWNER: card})
    (tmp_path / "roster.csv").write_text(f"id,name\n{card},Holder Alpha\n")
    central = CentralService(tmp_path, mosquitto.settings, top='roster = "roster.csv"').start()

    def send():
        with Uplink("box", mosquitto.settings, Path(tempfile.mkdtemp(dir=tmp_path))) as uplink:
            uplink.send("feed", [*world.events, *world.coverage()])
            uplink.drain()

    try:
        with Connection(mosquitto.settings, [topic("central", "alert")]) as consumer:
            send()
            wait_until(lambda: central.rows("SELECT 1 FROM identities WHERE badge = ? AND state = 'linked'", card))
            (theft,) = world.enter(THIEF, cards={THIEF: card})
            send()
            wait_until(lambda: theft.name in [json.loads(each.payload)["track"] for each in consumer.receive(0.1)])
        theirs = [event for event in world.events if world.truth.get(event.name) == OWNER]
        assert len(traces_on_disk(central.state, [card, "Holder Alpha"], theirs)) == 2 + len(theirs)
        assert doorsight("erase", card, "--config", central.config).returncode == 0
        assert traces_on_disk(central.state, [card, "Holder Alpha"], theirs) == []
        central.stop()
        central.start()
        send()
        assert traces_on_disk(central.state, [card, "Holder Alpha"], theirs) == []
    finally:
        central.kill()
