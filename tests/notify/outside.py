"""A store with alerts that the test states itself, and what a broker would have been given."""

import json

from central.config.daemon import CentralConfig, CentralSettings
from central.config.destination import Destination
from central.notify.notifier import Notifier
from central.notify.senders import AppriseSender
from central.notify.sentences import Phrasing
from central.store.database import transaction
from central.store.doors import begin_period
from protocol.health import DoorStatus
from protocol.settings import Broker
from tests.privacy.lobby import START_S, Lobby


class FakeConnection:
    address, problem, broker_expiry_s = "127.0.0.1:1883", "", None

    def __init__(self):
        self.session, self.messages = "first", []

    def publish(self, topic, payload, *, retain=False, confirm=False):
        if self.session:
            self.messages.append((topic, json.loads(payload), retain))
        return bool(self.session)


class Outside:
    def __init__(self, folder):
        self.lobby, self.connection = Lobby(folder), FakeConnection()

    def config(self, destinations=(), **settings):
        place = {"state": self.lobby.folder, "broker": Broker(), "policy": self.lobby.policy}
        return CentralConfig(**place, settings=CentralSettings(**settings), destinations=destinations)

    def notifier(self, *destinations, store_failing=bool, **settings):
        return Notifier(self.config(destinations, **settings), self.connection, store_failing)

    def news(self, at_s=3600):
        """Start afresh, as after a restart, and return what is published."""
        self.connection.messages.clear()
        with self.notifier() as notifier:
            for _ in range(4):
                notifier.step(START_S + at_s)
        return [message for _, message, _ in self.connection.messages]

    def destination(self, url, name="phone", **choices):
        file = self.lobby.folder.with_name(f"{name}.url")
        file.write_text(f"{url}\n")
        return Destination(url_file=file, **choices)

    def sender(self, url, **choices):
        """A new one stands for a restart."""
        phrasing = Phrasing(self.lobby.policy.timezone, "https://central.example.org")
        return AppriseSender("phone", self.destination(url, **choices), self.config(), phrasing, self.lobby.db)

    def door(self, at_s, state, zone="north", reason="Box lobby was stopped."):
        door = DoorStatus(zone=zone, state=state, reason=reason, remedy="Start it.", counts_bodies=False)
        with transaction(self.lobby.db):
            begin_period(self.lobby.db, door, START_S + at_s, START_S + at_s)


def run(sender, at_s):
    """Step it for long enough to gather a burst."""
    for later_s in (0, 1):
        sender.step(START_S + at_s + later_s)
