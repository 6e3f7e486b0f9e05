import json
import os
import zipfile

import pytest
from typer.testing import CliRunner

from cli.audited import open_audited
from cli.commands import consent, rights
from protocol.errors import InputError
from tests.privacy.lobby import START_S


@pytest.fixture
def config(lobby, tmp_path):
    file = tmp_path / "site.toml"
    file.write_text('timezone = "Europe/Berlin"\nstate = "state"\n[privacy]\nlearn = "listed"\n')
    return file


def run(app, config, *arguments):
    return CliRunner().invoke(app, [*map(str, arguments), "--config", str(config)], catch_exceptions=False).output


def test_the_advice_to_change_user_can_be_pasted_into_a_shell(config, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: -1)
    monkeypatch.setattr("cli.audited._user_name", lambda _: "#999")
    with pytest.raises(InputError, match=r"sudo -u '#999'$"), open_audited(config):
        pass


def test_an_import_says_what_it_read_and_a_dry_run_records_nothing(lobby, config, tmp_path):
    file = tmp_path / "list.csv"
    file.write_text("Card No,Agreed,Shift\n00763,yes,late\n")
    said = run(consent.app, config, "consent", "import", file, "--ignore", "shift", "--dry-run")
    assert "Card No as id, Agreed as consent" in said
    assert "Columns ignored: Shift" in said
    assert lobby.column("SELECT badge FROM consents") == []
    run(consent.app, config, "consent", "import", file, "--ignore", "shift")
    assert lobby.column("SELECT badge FROM consents") == ["00763"]


def test_erasing_names_the_person_and_can_be_repeated(lobby, config):
    lobby.roster("00763", "Holder A", since_s=START_S)
    assert "Erased 00763 (Holder A)" in run(rights.app, config, "erase", "00763")
    assert "erased already" in run(rights.app, config, "erase", "00763")


def test_an_export_covers_a_learned_second_id_only_when_it_is_named(lobby, config, tmp_path):
    lobby.owner("card", [0, 600], person="p")
    lobby.owner("fob", [1200], person="p")
    for also, ids in (([], ["card"]), (["--also", "fob"], ["card", "fob"])):
        run(rights.app, config, "disclose", "card", "--out", tmp_path / "person.zip", *also)
        record = json.loads(zipfile.ZipFile(tmp_path / "person.zip").read("person.json"))
        assert [each["id"] for each in record["ids"]] == ids
