"""People's decisions, followed through real rebuilds."""

from dataclasses import replace

from central.aggregation.aggregator import rebuild
from central.config.policy import Privacy
from central.console.app import create_app
from central.operations import concluding
from central.operations.review import set_mark
from central.privacy import holds
from central.privacy.retention import expire
from central.roster.periods import BadgePeriod
from central.store.marks import card_marks
from tests.central.world import POLICY, alerts, badge, links
from tests.console.staged import CARD, OWNER, THIEF, Staged
from tests.console.visits import signed_in, with_token
from tests.privacy.lobby import DAY_S, START_S


def api_of(staged):
    return with_token(create_app(staged.folder, staged.policy), staged.context(), "admin")


def age(staged, days):
    now_s = staged.context(days).now_s
    expire(staged.db, staged.policy, now_s)
    rebuild(staged.db, staged.policy, now_s)


def test_the_owners_faces_correlate_with_the_profile_better_than_any_other(staged):
    seen = api_of(staged).get("/api/v1/person/observations", params={"id": CARD}).json()
    scores = {True: [], False: []}
    for face in (face for observation in seen for face in observation["faces"]):
        scores[staged.world.truth[face["passage"]["track"]] == OWNER].append(face["psr"])
    assert len(scores[True]) == 6
    assert min(scores[True]) > max(scores[False])


def test_saying_that_it_was_the_owner_withdraws_the_alert_until_undone(staged):
    api = api_of(staged)
    made = api.post("/api/v1/corrections", json={"kind": "is", "track": staged.theft.name, "id": CARD}).json()
    assert (made["pending"], alerts(staged.db), links(staged.db)[staged.theft.name]) == (False, {}, CARD)
    api.delete(f"/api/v1/corrections/{made['number']}")
    assert alerts(staged.db)[staged.theft.name][:2] == ("wrong-face", CARD)
    assert api.delete(f"/api/v1/corrections/{made['number']}").status_code == 404


def test_a_split_replaces_a_merge_of_the_same_pair(staged):
    pair = [staged.world.enter(visitor, cards={visitor: None})[0].name for visitor in (60, 61)]
    staged.world.conclude(staged.db)
    api = api_of(staged)
    for kind, (track, other), journeys in (("merge", pair, 1), ("split", pair[::-1], 2)):
        api.post("/api/v1/corrections", json={"kind": kind, "track": track, "other_track": other})
        persons = {api.get("/api/v1/track", params={"track": name}).json()["passage"]["person"] for name in pair}
        assert len(persons) == journeys
    assert [bool(made["undone"]) for made in api.get("/api/v1/corrections").json()] == [False, True]


def test_a_large_site_answers_first_and_says_that_it_is_catching_up(staged, monkeypatch):
    monkeypatch.setattr(concluding, "QUICK_TRACKS", 10)
    admin = signed_in(create_app(staged.folder, staged.policy), staged.context(), "admin")
    form = {"csrf": admin.csrf, "kind": "is", "track": staged.theft.name, "id": CARD, "back": "/corrections"}
    assert "A change is recorded" in admin.post("/correct", data=form).text
    assert staged.theft.name not in links(staged.db)
    rebuild(staged.db, staged.policy, staged.context().now_s)
    assert "A change is recorded" not in admin.get("/corrections").text


def test_only_a_listed_id_has_a_profile_and_only_while_it_is_listed(tmp_path):
    staged = Staged(tmp_path, replace(POLICY, privacy=Privacy(learn="listed")))
    api = api_of(staged)

    def profiled():
        query = "SELECT badge FROM candidates UNION SELECT badge FROM track_verdicts"
        return {card for (card,) in staged.db.execute(query) if card}

    assert profiled() == set()
    for person in range(6, 12):
        api.post("/api/v1/consents", json={"id": badge(person), "since": "2020-01-01"})
    assert profiled() == {badge(person) for person in range(6, 12)}
    api.delete("/api/v1/consents", params={"id": CARD})
    assert profiled() == {badge(person) for person in range(6, 11)}
    assert api.get("/api/v1/person", params={"id": CARD}).json()["state"] == "unlisted"


def test_erasure_accuses_nobody_and_keeps_the_others_links(staged):
    before = {track: card for track, card in links(staged.db).items() if card != CARD}
    assert api_of(staged).delete("/api/v1/person", params={"id": CARD}).json()["ids"] == [CARD]
    assert (links(staged.db), alerts(staged.db)) == (before, {staged.theft.name: ("wrong-face", None, "high")})


def test_a_profile_still_catches_a_thief_after_its_events_have_expired(staged):
    for days in (31, 60):
        age(staged, days)
    assert staged.db.execute("SELECT count(*) FROM signals").fetchone()[0] == 0
    assert (set(links(staged.db).values()), alerts(staged.db)) == ({badge(person) for person in range(12)}, {})
    world = staged.world
    world.events, world.start_s, world.now_s = [], staged.context(60).now_s, staged.context(60).now_s + 60
    world.routine(people=range(6), rounds=2)
    (owner,), (thief,) = world.enter(OWNER), world.enter(THIEF, cards={THIEF: CARD})
    world.conclude(staged.db)
    assert (links(staged.db)[owner.name], list(alerts(staged.db))) == (CARD, [thief.name])
    age(staged, 95)
    assert set(links(staged.db).values()) == {CARD, *map(badge, range(6))}
    age(staged, 151)
    assert staged.db.execute("SELECT name FROM tracks UNION SELECT badge FROM identities").fetchall() == []


def test_a_held_alert_still_stands_when_all_around_it_has_expired(staged):
    standing = alerts(staged.db)
    holds.hold(staged.context(), staged.db.execute("SELECT name FROM alerts").fetchone()[0], "Case 12")
    for days in (31, 100):
        age(staged, days)
        assert alerts(staged.db) == standing


def test_a_merge_and_its_undo_are_in_the_trail_of_both_holders(staged):
    api = api_of(staged)
    one, other = (staged.tracks_of(person)[0].name for person in (1, 2))
    made = api.post("/api/v1/corrections", json={"kind": "merge", "track": one, "other_track": other}).json()
    api.delete(f"/api/v1/corrections/{made['number']}")
    trails = [
        [entry["action"] for entry in api.get(f"/api/v1/audit?id={badge(person)}").json()] for person in (1, 2, 3)
    ]
    assert trails == [["undo", "correct"], ["undo", "correct"], []]


def test_an_incidents_export_is_in_the_trail_of_everyone_in_it(staged):
    staged.world.enter(2, 60, cards={60: None})
    staged.world.conclude(staged.db)
    api = api_of(staged)
    api.get("/api/v1/alert/export", params={"alert": api.get("/api/v1/alerts").json()[0]["alert"]})
    trails = [[entry["action"] for entry in api.get(f"/api/v1/audit?id={badge(person)}").json()] for person in (2, 3)]
    assert trails == [["export incident"], []]


def test_a_stranger_is_compared_with_other_days_only_under_an_alert(staged):
    world = staged.world
    noon_s = (world.now_s // DAY_S + 0.5) * DAY_S
    today, again, yesterday = (world.face(60, noon_s + offset_s) for offset_s in (0, 600, -DAY_S))
    world.store(staged.db)
    for person, face in enumerate((today, again, yesterday)):
        verdict = "SELECT id, name, ? FROM tracks WHERE name = ?"
        staged.db.execute(
            f"INSERT INTO track_verdicts (track, observation, person) {verdict}", (str(person), face.name)
        )
    api = api_of(staged)

    def similar():
        return [face["track"] for face in api.get(f"/api/v1/track?track={today.name}").json()["similar"]]

    assert (similar()[0], yesterday.name in similar()) == (again.name, False)
    staged.db.execute("UPDATE alerts SET track = (SELECT id FROM tracks WHERE name = ?)", (today.name,))
    assert set(similar()[:2]) == {again.name, yesterday.name}


def test_a_person_who_was_called_different_is_not_offered_again(staged):
    api, address = api_of(staged), f"/api/v1/track?track={staged.theft.name}"
    first, second, *_ = api.get(address).json()["similar"]
    api.post("/api/v1/corrections", json={"kind": "split", "track": staged.theft.name, "other_track": first["track"]})
    offered = [face["id"] for face in api.get(address).json()["similar"]]
    assert (first["id"] in offered, second["id"] in offered) == (False, True)


def test_a_mark_ends_when_it_is_lifted_or_the_card_is_reissued(app, lobby):
    lobby.roster("4711", "Holder A")
    period = BadgePeriod("4711")
    for mark in ("lost", "shared"):
        set_mark(lobby.context(100), period, mark, on=True)
    set_mark(lobby.context(150), period, "lost", on=True)
    set_mark(lobby.context(200), period, "lost", on=False)
    lobby.roster("4711", "Holder B", since_s=START_S + 300)
    assert card_marks(lobby.db) == [
        ("4711", "lost", START_S + 100, START_S + 200),
        ("4711", "shared", 0, START_S + 300),
    ]
    assert with_token(app, lobby.context(), "viewer").get("/api/v1/person?id=4711").json()["marks"] == []


def test_broken_text_is_refused(staged):
    api = api_of(staged)
    address = f"/api/v1/alert/notes?alert={api.get('/api/v1/alerts').json()[0]['alert']}"
    answers = [
        api.post(address, content=f'{{"text": "{text}"}}', headers={"Content-Type": "application/json"})
        for text in ("\\ud800", " ", "Seen")
    ]
    assert [answer.status_code for answer in answers] == [400, 400, 204]
