import json

import pytest

from cli.doctor import link
from cli.doctor.examination import examine
from protocol.codec import encode
from protocol.connection import Message
from protocol.receipts import Receipt
from tests.cli.sites import Installation

LOG = '\n[[signals]]\nsource = "log.csv"\n'


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Installation(tmp_path_factory.mktemp("site")) as installation:
        installation.add("north")
        installation.add("home", "--role", "consumer")
        (installation.home / "north/log.csv").write_text("time,id,zone\n2026-11-02 08:00:04,4711,north\n")
        installation.start_broker()
        installation.start_central()
        yield installation


def box_config(site, extra, box="north"):
    text = (site.home / "north/site.toml").read_text().replace('box = "north"', f'box = "{box}"')
    (config := site.home / "north/trial.toml").write_text(text + extra)
    return config


def faults(config):
    return {check.subject: check.text for check in examine(config, 1) if check.verdict == "fail"}


def test_a_sound_box_passes(site):
    checks = json.loads(site.run("doctor", "--config", box_config(site, LOG), "--json").stdout)
    passed = {check["subject"] for check in checks if check["verdict"] == "ok"}
    assert passed >= {"configuration", "models", "broker", "signals log.csv"}


def test_central_and_a_consumer_pass(site):
    assert faults(site.config) == faults(site.home / "home") == {}


def test_rights_that_the_acl_silently_denies_are_found(site, monkeypatch):
    monkeypatch.setattr(link, "PATIENCE_S", 2)
    assert "no receipt came" in faults(box_config(site, LOG, box="south"))["broker"]


def test_each_fault_is_named_and_stops_no_other_check(site):
    extra = """
[[signals]]
source = "absent.csv"
[[signals]]
source = "serial:///nonexistent/reader"
zone = "south"
[[camera]]
name = "door"
zone = "north"
source = "absent.mp4"
capture = "on-signal"
"""
    result = site.run("doctor", "--config", box_config(site, extra), status=1)
    failed = [line[6:].partition(":")[0] for line in result.stdout.splitlines() if line.startswith("fail")]
    assert failed == ["configuration", "signals absent.csv", "signals reader", "camera door"]


def test_a_wrong_clock_fails():
    answer = Message("", encode(Receipt(session="a", clock_s=5000)), retained=False, received_s=1400)
    ((verdict, text),) = link.check_offset("north", answer)
    assert verdict == "fail"
    assert "3600.0 s behind" in text
