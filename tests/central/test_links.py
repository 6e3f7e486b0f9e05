"""Which face owns which ID, on small scripted sites."""

import random
from dataclasses import replace

import msgspec
import pytest

from central.aggregation.aggregator import rebuild
from central.config.policy import Hop, Privacy
from central.store.database import open_store
from central.store.events import store_events
from protocol.messages import Signal
from tests.central.world import POLICY, World, alerts, badge, correct, identity, links, owned, persons

LISTED = replace(POLICY, privacy=Privacy(learn="listed"))


@pytest.mark.parametrize("noise", [0.3, 0.8, 1.3])
def test_ordinary_traffic_links_everyone_whatever_the_descriptor(db, noise):
    world = World(noise=noise).routine()
    world.conclude(db)
    found = links(db)
    assert all(card == badge(world.truth[name]) for name, card in found.items())
    assert len(found) >= 0.93 * len(world.truth)
    assert alerts(db) == {}


@pytest.mark.parametrize("delay_s", [-40, 0, 25])
def test_a_door_delay_absorbs_a_wrong_reader_clock(db, delay_s):
    world = World(delay_s=delay_s).routine()
    world.conclude(db)
    assert [door["delay_s"] for door in db.execute("SELECT * FROM doors")] == pytest.approx([delay_s] * 2, abs=0.7)
    assert len(links(db)) == len(world.truth)


def test_two_people_taking_turns_are_enough(db):
    world = World()
    for _ in range(5):
        world.enter(0)
        world.enter(1)
    world.conclude(db)
    assert (owned(world, db, 0), owned(world, db, 1)) == ({badge(0)}, {badge(1)})


@pytest.mark.parametrize("passages", [0, 1, 2])
def test_a_site_with_next_to_no_events_concludes_nothing(db, passages):
    world = World()
    for person in range(passages):
        world.enter(person)
    world.conclude(db)
    assert (links(db), alerts(db)) == ({}, {})
    assert db.execute("SELECT count(*) FROM identities WHERE reason != ''").fetchone()[0] == passages


def test_an_id_seen_once_has_a_shortlist_and_no_link(db):
    world = World().routine()
    world.enter(50)
    world.conclude(db)
    assert identity(db, badge(50))["state"] == "learning"
    assert "once" in identity(db, badge(50))["reason"]
    assert db.execute("SELECT count(*) FROM candidates WHERE badge = ?", (badge(50),)).fetchone()[0] == 1


@pytest.mark.parametrize("seed", range(3))
def test_shuffled_ids_link_nobody_and_make_no_wrong_face(db, seed):
    world = World(seed).routine(range(24), 8)
    cards = [event.badge for event in world.events if isinstance(event, Signal)]
    random.Random(seed).shuffle(cards)
    world.events = [msgspec.structs.replace(e, badge=cards.pop()) if isinstance(e, Signal) else e for e in world.events]
    world.conclude(db)
    assert links(db) == {}
    assert not any(card for _, card, _ in alerts(db).values())


def test_a_guard_who_is_always_there_owns_nothing(db):
    world = World()
    for number in range(60):
        world.enter(number % 10, 99, cards={99: None}, hidden=[0])
    world.conclude(db)
    assert owned(world, db, 99) == {None}
    assert identity(db, badge(0))["state"] != "linked"
    assert owned(world, db, 1) == {badge(1)}


def together(world, times):
    for _ in range(times):
        for person in (50, 51):
            world.swipe(badge(person), world.now_s - 1.5)
            world.face(person, world.now_s)
        world.now_s += 100


def test_two_ids_that_always_come_together_stay_unlinked_until_one_comes_alone(db):
    world = World().routine()
    together(world, 8)
    world.conclude(db)
    assert owned(world, db, 50) == owned(world, db, 51) == {None}
    assert identity(db, badge(50))["state"] == "ambiguous"
    assert "together" in identity(db, badge(50))["reason"]
    world.enter(50)
    world.enter(51)
    world.conclude(db)
    assert (owned(world, db, 50), owned(world, db, 51)) == ({badge(50)}, {badge(51)})


def test_timing_parts_two_ids_that_always_come_together(db):
    world = World().routine()
    for _ in range(10):
        for person, time_s in ((50, world.now_s), (51, world.now_s + 3)):
            world.swipe(badge(person), time_s - 1.5)
            world.face(person, time_s)
        world.now_s += 100
    world.conclude(db)
    assert (owned(world, db, 50), owned(world, db, 51)) == ({badge(50)}, {badge(51)})


def test_one_person_may_hold_two_ids(db):
    world = World().routine()
    second = [world.enter(3, cards={3: "spare"})[0] for _ in range(5)]
    world.conclude(db)
    assert identity(db, "spare")["person"] == identity(db, badge(3))["person"] is not None
    assert {links(db)[track.name] for track in second} == {"spare"}
    assert alerts(db) == {}


def test_the_roster_lets_one_id_vouch_for_its_holders_other(db):
    world = World().routine()
    world.enter(3, cards={3: "spare"})
    db.executemany("INSERT INTO roster VALUES (?, 0, NULL, '', 'holder 3')", [("spare",), (badge(3),)])
    world.conclude(db)
    assert identity(db, "spare")["state"] == "linked"


def test_two_faces_that_take_turns_with_an_id_are_neither_linked_nor_accused(db):
    world = World().routine()
    for number in range(10):
        world.enter(60 + number % 2, cards={60: "shared", 61: "shared"})
    world.conclude(db)
    assert identity(db, "shared")["state"] == "ambiguous"
    assert alerts(db) == {}


def test_a_double_who_never_swipes_is_not_given_the_id(db):
    world = World().routine()
    world.looks[60] = world.looks[3]
    for _ in range(7):
        world.enter(5, 60, cards={60: None})
    world.conclude(db)
    assert (owned(world, db, 3), owned(world, db, 60)) == ({badge(3)}, {None})


def test_a_reissued_card_is_learned_afresh(db):
    world = World().routine()
    db.execute("INSERT INTO roster VALUES (?, ?, NULL, '', '')", (badge(2), world.now_s - 30))
    for _ in range(4):
        world.enter(60, cards={60: badge(2)})
    world.conclude(db)
    assert owned(world, db, 2) == owned(world, db, 60) == {badge(2)}
    assert len({row[0] for row in db.execute("SELECT person FROM identities WHERE badge = ?", (badge(2),))}) == 2
    assert alerts(db) == {}


def test_a_refused_swipe_shows_its_face_and_teaches_nothing(db):
    world = World().routine()
    for _ in range(6):
        world.swipe("expired", world.now_s - 1.5, result="refused")
        world.enter(60, cards={60: None})
    world.conclude(db)
    shown = db.execute(
        "SELECT t.name FROM swipe_verdicts v JOIN signals s ON s.id = signal JOIN tracks t ON t.id = v.track"
        " WHERE result = 'refused'"
    )
    assert [world.truth[name] for (name,) in shown] == [60] * 6
    assert owned(world, db, 60) == {None}
    assert alerts(db) == {}


def test_wifi_sessions_alone_link_and_raise_no_alert(db):
    world = World().routine(range(20), 8)
    swipes = [event for event in world.events if isinstance(event, Signal)]
    world.events = [event for event in world.events if event not in swipes]
    for swipe in swipes:
        world.swipe(swipe.badge, swipe.start_s - 20, swipe.zone, length_s=60, kind="wifi")
    camera, _ = world.coverage()
    store_events(db, "box", [*world.events, camera], world.now_s)
    rebuild(db, POLICY, world.now_s)
    assert all(card == badge(world.truth[name]) for name, card in links(db).items())
    assert len(links(db)) > 0.8 * len(world.truth)
    assert alerts(db) == {}


def test_only_listed_ids_are_learned_and_others_still_swipe_validly(db):
    world = World().routine()
    db.executemany("INSERT INTO consents VALUES (?, 0, ?)", [(badge(0), None), (badge(1), world.now_s - 1)])
    world.enter(60, cards={60: badge(5)})
    world.conclude(db, LISTED)
    assert set(links(db).values()) == {badge(0)}
    assert {row[0] for row in db.execute("SELECT badge FROM candidates")} == {badge(0)}
    assert identity(db, badge(1))["state"] == identity(db, badge(5))["state"] == "unlisted"
    assert alerts(db) == {}


def test_a_renewed_consent_keeps_the_profile(db):
    world = World().routine()
    renewed_s = world.now_s - 50
    db.executemany("INSERT INTO consents VALUES (?, ?, ?)", [(badge(0), 0, renewed_s), (badge(0), renewed_s, None)])
    world.conclude(db, LISTED)
    assert owned(world, db, 0) == {badge(0)}


@pytest.mark.parametrize(("policy", "expected"), [(POLICY, 1), (LISTED, 2)])
def test_a_visitor_is_followed_across_doors_and_without_consent_for_a_day_only(db, policy, expected):
    world, visits = World(noise=0.6).routine(), []
    for _ in range(2):
        visits += [world.enter(60, door=door)[0] for door in ("north", "south")]
        world.now_s += 86_400
    world.conclude(db, policy)
    found = persons(db, visits)
    assert (found[0], found[2]) == (found[1], found[3])
    assert len(set(found)) == expected


@pytest.mark.parametrize(("gap_s", "hops", "same"), [(0, (), False), (30, (), True), (30, (60,), False)])
def test_one_face_is_never_in_two_places(db, gap_s, hops, same):
    world = World().routine()
    both = [world.face(3, world.now_s), world.face(3, world.now_s + gap_s, "south")]
    world.conclude(db, replace(POLICY, hops=tuple(Hop(between=("north", "south"), min_travel_s=s) for s in hops)))
    assert (len(set(persons(db, both))) == 1) == same


def test_the_order_of_arrival_changes_nothing(db, tmp_path):
    world, other = World(noise=1.2).routine(), open_store(tmp_path / "other")
    world.enter(1, 60, cards={60: None})
    world.conclude(db)
    random.Random(0).shuffle(world.events)
    world.conclude(other)
    query = "SELECT name, observation, person, badge, confidence FROM tracks JOIN track_verdicts ON track = id"
    assert set(map(tuple, db.execute(query))) == set(map(tuple, other.execute(query)))
    other.close()


def test_a_change_of_models_keeps_old_links_and_learns_new_templates(db):
    world = World().routine()
    world.model, world.looks = "newer", world.rng.normal(size=world.looks.shape)
    world.routine().conclude(db)
    assert links(db) == {name: badge(person) for name, person in world.truth.items()}
    assert db.execute("SELECT count(DISTINCT person) FROM track_verdicts").fetchone()[0] == 12
    assert alerts(db) == {}


@pytest.mark.parametrize("person", [50, 51])
def test_one_confirmation_settles_two_companions(db, person):
    world = World().routine()
    together(world, 8)
    world.store(db)
    correct(db, "is", next(name for name, who in world.truth.items() if who == person), badge(50))
    world.conclude(db)
    assert (owned(world, db, person), owned(world, db, 101 - person)) == ({badge(50)}, {badge(51)})


def test_one_rejection_drops_a_track_and_three_drop_the_person(db):
    world = World().routine(rounds=10)
    world.store(db)
    first, *others = [name for name, who in world.truth.items() if who == 4]
    correct(db, "is-not", first, badge(4))
    world.conclude(db)
    assert [links(db).get(name) for name in (first, *others)] == [None] + [badge(4)] * 9
    people = dict(db.execute("SELECT name, person FROM tracks JOIN track_verdicts ON track = id"))
    assert people[first] != people[others[0]]
    for name in others[:2]:
        correct(db, "is-not", name, badge(4))
    world.conclude(db)
    assert owned(world, db, 4) == {None}


def tracks_of(world, person):
    return [name for name, who in world.truth.items() if who == person]


def test_a_split_on_other_faces_undoes_a_wrong_merge_whole(db):
    world = World().routine()
    world.conclude(db)
    query = "SELECT track, person, badge FROM track_verdicts"
    before, ones, others = set(map(tuple, db.execute(query))), tracks_of(world, 1), tracks_of(world, 2)
    correct(db, "merge", ones[0], other=others[0])
    world.conclude(db)
    assert identity(db, badge(1))["person"] == identity(db, badge(2))["person"]
    correct(db, "split", ones[3], other=others[4])
    world.conclude(db)
    assert set(map(tuple, db.execute(query))) == before


def test_the_later_word_on_two_faces_stands_and_undoing_it_restores_the_earlier(db):
    world = World().routine()
    pair = [world.enter(person, cards={person: None})[0] for person in (60, 61)]
    world.store(db)
    counts = []
    for kind in ("merge", "split", None):
        if kind:
            correct(db, kind, pair[0].name, other=pair[1].name)
        else:
            db.execute("UPDATE corrections SET undone_s = 1 WHERE kind = 'split'")
        world.conclude(db)
        counts.append(len(set(persons(db, pair))))
    assert counts == [1, 2, 1]


def test_a_split_parts_one_person_of_the_models(db):
    world = World().routine()
    world.store(db)
    first, second, *_ = tracks_of(world, 1)
    correct(db, "split", first, other=second)
    world.conclude(db)
    people = dict(db.execute("SELECT name, person FROM tracks JOIN track_verdicts ON track = id"))
    assert people[first] != people[second]
    assert owned(world, db, 2) == {badge(2)}
