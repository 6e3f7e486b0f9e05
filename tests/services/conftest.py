import time
from contextlib import closing
from typing import NamedTuple

import pytest

from benchmarks.campus import POLICY, simulate
from benchmarks.traffic import Size
from central.store.database import open_store
from central.store.events import store_events
from protocol.messages import Coverage
from tests.services.processes import BoxService, CentralService, conclusions

SURE = 0.99


class Month(NamedTuple):
    events: list
    names: list
    links: dict  # what an undisturbed central concludes
    alerts: dict

    def check_conclusions(self, central):
        """An alert is a record, so a borderline one depends on how much had arrived when it was judged."""
        links, alerts = central.conclusions()
        assert (central.names(), links) == (self.names, self.links)
        assert {track for track, chance in self.alerts.items() if chance >= SURE} <= alerts.keys()
        self.check_few_others(alerts)

    def check_few_others(self, alerts):
        """Losing a thirtieth of the swipes would add more than this."""
        assert len(alerts.keys() - self.alerts.keys()) <= 8

    def parts(self, count):
        size = -(-len(self.events) // count)
        return [self.events[start : start + size] for start in range(0, size * count, size)]


@pytest.fixture(scope="session")
def month(tmp_path_factory):
    events, state = list(simulate(Size(ids=12, cameras=2, tracks=600)).events()), tmp_path_factory.mktemp("month")
    with closing(open_store(state)) as db:
        store_events(db, "lobby", events, time.time())
    links, alerts = conclusions(state, POLICY)
    assert len(links) > 400 and sum(chance >= SURE for chance in alerts.values()) >= 5
    return Month(events, sorted(event.name for event in events if not isinstance(event, Coverage)), links, alerts)


@pytest.fixture
def launch():
    """Start services, and end them after the test."""
    services = []
    yield lambda service: services.append(service) or service.start()
    for service in services:
        service.kill()
        print(service.log)  # noqa: T201 - pytest shows it on a failure


@pytest.fixture
def central(tmp_path, mosquitto, launch):
    return launch(CentralService(tmp_path / "central", mosquitto.settings))


@pytest.fixture
def start_box(tmp_path, mosquitto, launch):
    def start(folder="lobby", name=None, **options):
        return launch(BoxService(tmp_path / folder, mosquitto.settings, name or folder, **options))

    return start
