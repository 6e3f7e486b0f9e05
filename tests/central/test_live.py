"""Event by event, between rebuilds."""

import time

import pytest

from central.aggregation.aggregator import Aggregator, is_current, rebuild
from central.aggregation.live import LiveClassification
from central.store.conclusions import OutdatedError, Snapshot
from central.store.database import mark_decided
from central.store.events import store_events
from tests.central.world import POLICY, World, alerts, badge, links


@pytest.fixture
def site(db):
    world = World(noise=0.6).routine()
    world.conclude(db)
    live = LiveClassification(db, POLICY)
    return world, live


def test_a_link_comes_at_once_and_an_alert_when_the_observation_closes(db, site):
    world, live = site
    owner, behind = world.enter(1, 60, cards={60: None})
    store_events(db, "box", [*world.events, *world.coverage(behind.end_s)], 0)
    live.step(world.now_s)
    assert (links(db)[owner.name], alerts(db)) == (badge(1), {})
    store_events(db, "box", world.coverage(behind.end_s + 15), 0)
    live.step(world.now_s)
    assert alerts(db) == {behind.name: ("tailgate", None, "high")}


def test_a_visitor_is_known_at_the_next_door_before_any_rebuild(db, site):
    world, live = site
    for door in ("north", "south", "north"):
        world.enter(60, door=door, cards={60: None})
        world.store(db)
        live.step(world.now_s)
    rows = db.execute("SELECT name, person FROM tracks JOIN track_verdicts ON track = id")
    assert len({person for name, person in rows if world.truth[name] == 60}) == 1


def test_live_judging_and_a_rebuild_agree(db, site):
    world, live = site
    for number in range(30):
        cards = {} if number % 5 else {number % 12: None if number % 10 else badge((number + 5) % 12)}
        world.enter(number % 12, (number + 1) % 12, cards=cards)
        world.store(db)
        live.step(world.now_s)
    judged = links(db), alerts(db)
    rebuild(db, POLICY, world.now_s)
    assert (links(db), alerts(db)) == judged
    assert len(judged[1]) == 6


def test_knowledge_in_another_layout_is_passed_over(db, site):
    world, live = site
    db.execute("UPDATE knowledge SET body = x'80'")
    world.enter(60, cards={60: badge(1)})
    world.store(db)
    live.step(world.now_s)
    assert alerts(db) == {}


def test_an_idle_site_needs_no_rebuild(db, site):
    world, _ = site
    world.now_s += 1000
    world.conclude(db)
    store_events(db, "box", world.coverage(world.now_s + 60), 0)
    assert is_current(db)


def test_work_begun_before_a_decision_is_not_written(db):
    snapshot = Snapshot.of(db)
    mark_decided(db)
    with pytest.raises(OutdatedError), snapshot.writing(db):
        pass


def test_the_aggregator_rebuilds_by_itself(db, tmp_path):
    world = World().routine()
    with Aggregator(tmp_path / "state", POLICY) as aggregator:
        world.store(db)
        while not is_current(db):
            aggregator.step(world.now_s)
            time.sleep(0.05)
    assert links(db) == {name: badge(person) for name, person in world.truth.items()}
