"""What `init` and `add-box` write, on a real Mosquitto."""

import json
import shutil
import socket
import ssl
import stat
import subprocess

import pytest
from msgspec.structs import replace

from cli.site import load_site
from protocol.connection import Connection
from protocol.topics import topic
from tests.brokers import wait_until
from tests.cli.sites import ROOT, Installation

PROBES = [
    *(topic(box, kind) for box in ("north", "south") for kind in ("track", "signal", "status", "receipt")),
    *(topic("central", kind) for kind in ("status", "alert", "identity")),
    *("readers/door/tele/SENSOR", "readers/other/tele/SENSOR", "homeassistant/sensor/doorsight/x/config"),
]


@pytest.fixture
def site(tmp_path):
    with Installation(tmp_path) as installation:
        yield installation


def admitted(settings):
    with Connection(settings) as connection:
        wait_until(lambda: connection.session or connection.problem)
        return bool(connection.session)


def test_each_role_has_its_rights_and_no_box_can_pose_as_another(site):
    names = {"north": (), "south": (), "door": ("--role", "reader", "--box", "north")}
    names |= {"watch": ("--role", "observer"), "home": ("--role", "consumer")}
    settings = {name: site.add(name, *options) for name, options in names.items()} | {"central": site.mqtt}
    settings["south"] = replace(settings["south"], username="north")
    site.start_broker()
    heard = site.exchange(settings, PROBES)
    own = {(box, topic(box, kind)) for box in ("north", "south") for kind in ("track", "signal", "status")}
    statuses = {(box, topic(box, "status")) for box in ("north", "south", "central")}
    assert heard["central"] == own | statuses
    assert heard["north"] == {("central", topic("north", "receipt")), ("door", "readers/door/tele/SENSOR")}
    assert heard["south"] == {("central", topic("south", "receipt"))}
    assert heard["door"] == set()
    assert heard["home"] == statuses | {("central", topic("central", "alert")), ("central", PROBES[-1])}
    from_central = [probe for probe in PROBES if "receipt" in probe or "/central/" in probe]
    assert heard["watch"] == own | {("central", probe) for probe in from_central}


def test_no_certificate_no_entry(site, tmp_path):
    north = site.add("north")
    stranger = Installation(tmp_path / "elsewhere").add("north")
    site.start_broker()
    assert admitted(north)
    assert not admitted(replace(north, certificate=None, key=None, username="north"))
    assert not admitted(replace(north, certificate=stranger.certificate, key=stranger.key))
    assert not admitted(replace(north, certificate=site.folder / "console.crt", key=site.folder / "console.key"))
    assert not admitted(type(north)(url=north.url.replace("mqtts", "mqtt")))


def test_revoking_shuts_out_old_and_renewed_certificates_even_if_the_name_returns(site, tmp_path):
    old, south, renewed = site.add("north"), site.add("south"), site.add("north", "--renew", out="renewed")
    site.start_broker()
    assert [admitted(old), admitted(renewed)] == [True, True]
    assert "forget-box north" in site.run("add-box", "north", "--revoke", "--config", site.config).stderr
    returned = site.add("north", out="returned")
    site.start_broker()
    assert [admitted(settings) for settings in (old, renewed, south, returned)] == [False, False, True, True]


def test_renewing_central_keeps_the_boxes_and_passes_strict_verification(site):
    north, before = site.add("north"), (site.folder / "broker/broker.crt").read_text()
    site.run("init", site.folder, "--renew")
    site.start_broker()
    assert (site.folder / "broker/broker.crt").read_text() != before
    assert admitted(north)
    assert admitted(site.mqtt)
    context = ssl.create_default_context(cafile=north.ca)
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    context.load_cert_chain(north.certificate, north.key)
    with context.wrap_socket(socket.create_connection(("127.0.0.1", site.port)), server_hostname="localhost") as link:
        assert link.getpeercert()["subject"] == ((("commonName", "Doorsight broker"),),)


def test_files_are_private_and_nothing_is_overwritten(site, tmp_path):
    site.add("north")
    assert load_site(site.config).privacy.learn == "listed"
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.rglob("*.key")} == {0o600}
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    for arguments, message in [
        (("north",), "--renew"),
        (("south", "--out", site.folder), "holds other files"),
        (("north", "--renew", "--out", site.folder), "holds other files"),
        (("a\nuser central",), "cannot be a name"),
        (("Central",), "cannot be a name"),
        (("door", "--role", "reader", "--box", "east"), "No box is named"),
    ]:
        assert message in site.run("add-box", *arguments, "--config", site.config, status=2).stderr
    assert (
        "already holds a site"
        in site.run("init", site.folder, "--models", "builtin", "--timezone", "UTC", status=2).stderr
    )
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    listed = json.loads(site.run("add-box", "--list", "--json", "--config", site.config).stdout)
    assert [(row["name"], row["role"]) for row in listed] == [("central", "central"), ("north", "box")]


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_units_verify_and_are_hardened(site):
    shipped = sorted(ROOT.glob("deploy/*.service"))
    assert len(shipped) == 3
    for unit in [*shipped, *site.folder.glob("units/*")]:
        verified = subprocess.run(["systemd-analyze", "verify", "--man=no", unit], capture_output=True, text=True)
        assert (verified.returncode, "doorsight" in verified.stderr) == (0, False), verified.stderr
        subprocess.run(
            ["systemd-analyze", "security", "--offline=true", "--threshold=30", unit], capture_output=True, check=True
        )
