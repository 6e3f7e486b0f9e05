"""Central as a real process, killed while events are pushed to it."""

import httpx

from tests.brokers import wait_until
from tests.services.processes import CentralService, doorsight

TABLE = '[[signals]]\nsource = "api://"\nname = "panel"\n'
START_S = 1_793_602_801


def test_what_was_acknowledged_outlives_a_kill_and_the_backlog_vouches_without_a_break(tmp_path, mosquitto):
    central = CentralService(tmp_path, mosquitto.settings)
    central.config.write_text(central.config.read_text() + TABLE)
    token = doorsight("token", "add", "panel", "--role", "source", "--config", central.config).stdout.strip()

    def push(card):
        event = {"time": START_S + 600 * card, "card": card, "door": "north"}
        url = f"http://127.0.0.1:{central.port}/api/v1/signals/panel"
        try:
            return httpx.post(url, json=event, headers={"Authorization": f"Bearer {token}"}, trust_env=False).json()
        except httpx.TransportError:
            return None

    try:
        central.start()
        assert wait_until(lambda: push(1))["stored"] == push(2)["stored"] == 1
        central.kill()
        central.start()
        assert [wait_until(lambda: push(2))["stored"], push(3)["stored"]] == [0, 1]
        spans = "SELECT since_s, until_s FROM coverage WHERE zone = 'north' AND until_s > ?"
        assert wait_until(lambda: central.rows(spans, START_S + 1700))[0][0] < START_S + 600
    finally:
        central.kill()
