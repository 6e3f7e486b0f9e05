"""What `init` and `add-box` write, on a real Mosquitto."""

import hashlib
import json
import re
import shutil
import socket
import ssl
import stat
import subprocess

import pytest
from cryptography import x509
from msgspec.structs import replace
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from cli.site import load_site
from protocol.connection import Connection
from protocol.topics import topic
from tests.brokers import wait_until
from tests.cli.sites import ROOT, Installation
from tests.edge.signals.reading import running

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


def instructions(site, name, *options):
    bundle = site.home / name
    site.run("add-box", name, "--role", "reader", "--box", "north", *options, "--config", site.config, "--out", bundle)
    return (bundle / "reader.txt").read_text()


def test_tasmota_joins_by_its_instructions_and_is_heard_by_its_box(site):
    north, text = site.add("north"), instructions(site, "door", "--preset", "tasmota")
    told = dict(command.split(" ", 1) for command in re.search("Backlog (.*)", text)[1].split("; "))
    site.run("init", site.folder, "--renew", "--host", "127.0.0.1")
    site.start_broker()
    # As the firmware connects: TLS 1.2 with one cipher, no certificate of its own, and the server's key checked.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    context.set_ciphers("ECDHE-RSA-AES128-GCM-SHA256")
    context.set_ecdh_curve("prime256v1")
    device = Client(CallbackAPIVersion.VERSION2)
    device.tls_set_context(context)
    device.username_pw_set(told["MqttUser"], told["MqttPassword"])
    prefix = told["FullTopic"].replace("%prefix%", "tele")
    with (site.home / "north/site.toml").open("a") as file:
        file.write(text[text.index("[[signals]]") :])
    with running(load_site(site.home / "north").signals[0], north) as (source, said):
        device.connect(told["MqttHost"], int(told["MqttPort"]))
        key = x509.load_der_x509_certificate(device.socket().getpeercert(binary_form=True)).public_key()
        device.publish(prefix + "LWT", "Online", retain=True)
        wait_until(lambda: device.loop(0.01) or source.health().state == "running")
        device.publish(prefix + "SENSOR", '{"Wiegand": {"UID": 5898564, "Size": 26}}')
        wait_until(lambda: device.loop(0.01) or said().signals)
        device.disconnect()
    assert said().badges == ["5898564"]
    hashed = b"\0\0\0\7ssh-rsa\0\0\0\3\1\0\1\0\0\1\0" + key.public_numbers().n.to_bytes(256)
    assert bytes.fromhex(told["MqttFingerprint1"]) == hashlib.sha1(hashed).digest()


def test_a_password_admits_one_reader_to_its_own_topics_until_it_is_revoked(site, tmp_path):
    north = site.add("north")
    options = ("door", "--role", "reader", "--box", "north", "--preset", "esp-rfid", "--config", site.config)
    assert "no TLS" in site.run("add-box", *options, status=2).stderr
    assert "private network" in site.run("add-box", *options, "--plain-address", "0.0.0.0", status=2).stderr
    text = instructions(site, "door", "--preset", "esp-rfid", "--plain-address", "127.0.0.1")
    told = dict(re.findall(r"(\w+): (\S+)", text))
    (tmp_path / "password").write_text(told["Password"])
    url = f"mqtt://{told['Address']}:{told['Port']}"
    door = type(north)(url=url, username=told["Username"], password_file=tmp_path / "password")
    site.start_broker()
    heard = site.exchange({"door": door, "north": north, "central": site.mqtt}, PROBES)
    assert {(who, where) for name in heard for who, where in heard[name] if who == "door"} == {
        ("door", "readers/door/tele/SENSOR")
    }
    assert heard["door"] == set()
    assert not admitted(replace(door, username="north"))
    assert not admitted(type(north)(url=url))
    site.run("add-box", "door", "--revoke", "--config", site.config)
    site.start_broker()
    assert (admitted(door), admitted(north)) == (False, True)
