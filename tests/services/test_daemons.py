"""The two daemons as an installer meets them."""

import stat
import time

import httpx
import pytest

from central.monitoring.certificates import pem_expiry_s
from demo.broker import free_port
from protocol.settings import Broker
from tests.brokers import wait_until
from tests.cli.sites import Installation
from tests.parcels import swipe
from tests.scenes import small_site
from tests.services.processes import CentralService, doorsight, retained_status, write_site

CAMERA = '[[camera]]\nname = "front"\nzone = "front"\nsource = "front"\ncapture = "always"\n'
LOG = '[[signals]]\nsource = "badges.csv"\n'


def test_edge_until_drained_sends_footage_and_log_once(tmp_path, broker, launch):
    central = launch(CentralService(tmp_path / "central", broker))
    config = write_site(small_site(tmp_path / "box", (0, 1)), broker, 'box = "lobby"\nmodels = "builtin"', CAMERA + LOG)
    for _ in range(2):
        result = doorsight("edge", "--config", config, "--until-drained")
        assert result.returncode == 0, result.stderr
        assert central.rows("SELECT count(*) FROM tracks UNION ALL SELECT count(*) FROM signals") == [(2,), (2,)]
    assert central.rows("SELECT DISTINCT role FROM coverage ORDER BY 1") == [("camera",), ("swipe",)]
    assert "00100" not in result.stderr + central.log


def test_a_box_delivers_over_tls_and_reports_its_certificate_but_not_its_key(tmp_path):
    with Installation(tmp_path) as site:
        settings, config = site.add("lobby"), tmp_path / "lobby" / "site.toml"
        settings.certificate.write_text(settings.key.read_text() + settings.certificate.read_text())
        config.write_text(f"{config.read_text()}\n{LOG}")
        config.with_name("badges.csv").write_text("time,id,zone\n2026-03-02 08:00:00,4711,front\n")
        site.start_broker()
        site.start_central()
        site.run("edge", "--config", config, "--until-drained")
        reported = retained_status(site.mqtt, "lobby")["certificate"]
        assert pem_expiry_s(reported) > time.time() and "PRIVATE" not in reported


@pytest.mark.parametrize(
    ("top", "tables", "cause"),
    [
        ('models = "builtin"', CAMERA, "`box` is missing"),
        ('box = "lobby"', "", "nothing to watch"),
        ('box = "lobby"\nmodels = "auto"', CAMERA, "does not choose its models"),
        ('box = "lobby"\nmodels = "builtin"', CAMERA.replace("always", "on-signal") + LOG, "no live reader"),
    ],
    ids=["no name", "no sources", "auto models", "on-signal without a reader"],
)
def test_edge_refuses_settings_that_cannot_work(tmp_path, top, tables, cause):
    config = write_site(tmp_path, Broker(url=f"mqtt://127.0.0.1:{free_port()}"), top, tables)
    result = doorsight("edge", "--config", config)
    assert (result.returncode, cause in result.stderr) == (2, True)


def test_daemons_are_ready_without_a_broker_and_stop_cleanly(mosquitto, central, start_box):
    mosquitto.kill()
    box = start_box()
    for service in (central, box):
        service.wait_for("READY=1").wait_for("WATCHDOG=1")
        assert stat.S_IMODE((service.folder / "state").stat().st_mode) == 0o700
    mosquitto.start()
    box.give([swipe(1)])
    wait_until(box.drained)
    for service, name in ((box, "lobby"), (central, "central")):
        assert service.stop() == 0
        service.wait_for("STOPPING=1")
        wait_until(lambda name=name: retained_status(mosquitto.settings, name)["state"] == "stopped")


def test_a_killed_box_leaves_its_will_until_it_is_forgotten(mosquitto, central, start_box):
    box = start_box()
    box.give([swipe(1)])
    wait_until(box.drained)
    box.kill()
    wait_until(lambda: "lobby: It is not reporting" in central.warnings())
    assert retained_status(mosquitto.settings, "lobby")["state"] == "lost"
    assert doorsight("forget-box", "lobby", "--config", central.config).returncode == 0
    wait_until(lambda: "lobby" not in central.warnings())


def test_a_second_daemon_on_one_state_folder_is_refused(central):
    central.wait_for("READY=1")
    result = doorsight("central", "--config", central.config)
    assert (result.returncode, "in use by a running daemon" in result.stderr) == (2, True)


def test_metrics_need_a_token(central):
    token = doorsight("token", "add", "prometheus", "--config", central.config).stdout.strip()
    central.wait_for("READY=1")
    with httpx.Client(base_url=f"http://127.0.0.1:{central.port}", trust_env=False, timeout=60) as client:
        assert "doorsight_warnings" not in client.get("/metrics").text
        assert "doorsight_warnings" in client.get("/metrics", headers={"Authorization": f"Bearer {token}"}).text


def test_the_roster_is_reloaded_and_a_bad_one_changes_nothing(tmp_path, mosquitto, launch):
    roster = tmp_path / "roster.csv"
    roster.write_text("id,name\n4711,Holder A\n")
    central = launch(CentralService(tmp_path, mosquitto.settings, 'roster = "roster.csv"')).wait_for("READY=1")
    roster.write_text("nothing of use\n")
    wait_until(lambda: "Reading the roster is failing" in central.log)
    assert central.rows("SELECT name FROM roster") == [("Holder A",)]
    roster.write_text("id,name\n4711,Holder B\n")
    wait_until(lambda: central.rows("SELECT name FROM roster") == [("Holder B",)])
