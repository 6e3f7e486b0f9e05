"""The life of an alert: first on stated proposals, then through real rebuilds."""

import shutil
from contextlib import closing
from dataclasses import dataclass, field, replace

import pytest

from central.aggregation.aggregator import rebuild
from central.alert_kinds import AlertKind
from central.config.policy import Privacy
from central.inference.results import Entitlement, ProposedAlert
from central.operations import corrections, roster
from central.privacy import consent, erasure, holds
from central.privacy.audit import AuditContext
from central.privacy.retention import expire
from central.roster.periods import RosterRow
from central.store.alert_records import record_alerts
from central.store.alerts import changes_after
from central.store.database import counter, open_store, transaction
from central.store.reviews import save_review
from tests.central.world import POLICY, World, alerts, badge
from tests.privacy.lobby import DAY_S, START_S

LISTED = replace(POLICY, privacy=Privacy(learn="listed"))
STAFF = range(12)


@dataclass
class Said:
    alerts: list = field(default_factory=list)
    judged: dict = field(default_factory=dict)
    threshold: float = 0.5

    def entitlement(self, track):
        return self.judged.get(track)


def propose(lobby, *words, rebuilt=True):
    """Each word is a face, and either the fields of an alert or its entitlement. Return the changes that followed."""
    said, cursor = Said(), counter(lobby.db, "revision")
    for face, word in words:
        said.judged[lobby.row(face)] = word if isinstance(word, Entitlement) else Entitlement(0, None)
        if isinstance(word, dict):
            fields = {"kind": AlertKind.TAILGATE, "badge": None, "severity": "high", "chance": 0.95} | word
            said.alerts.append(ProposedAlert(f"a{face.name}", face.time_s, face.zone, track=lobby.row(face), **fields))
    with transaction(lobby.db):
        record_alerts(lobby.db, said, START_S + DAY_S, cursor, rebuilt=rebuilt)
    return [(change.change, change.ground) for change in changes_after(lobby.db, cursor, 99)]


def theft(lobby):
    lobby.owner("card", [0, 600])
    thief = lobby.face(2 * DAY_S)
    swipe = lobby.row(lobby.swipe(2 * DAY_S, "card", thief))
    propose(lobby, (thief, {"kind": AlertKind.WRONG_FACE, "badge": "card", "signal": swipe}))
    return thief, swipe


def test_an_alert_is_raised_once_and_outlasts_doubt(lobby):
    face = lobby.face(0)
    words = [
        {},
        Entitlement(0.7, None),
        {"chance": 0.6, "severity": "medium"},
        {},
        Entitlement(0.95, None),
        Entitlement(1, None),
        {},
    ]
    changes = [propose(lobby, (face, word), rebuilt=bool(number % 2)) for number, word in enumerate(words)]
    assert changes == [[("raised", None)], [], [], [], [], [("withdrawn", "owed-none")], []]


def test_the_model_may_take_back_its_own_withdrawal_once(lobby):
    face = lobby.face(0)
    changes = [propose(lobby, (face, word)) for word in [{"chance": 1}, Entitlement(1, None)] * 3]
    assert changes[1:] == [[("withdrawn", "owed-none")], [("reinstated", "clearer")], [], [], []]


def test_an_old_passage_does_not_get_an_alert_by_wavering_across_the_threshold(lobby):
    face = lobby.face(0)
    changes = [propose(lobby, (face, word)) for word in (Entitlement(0.55, None), {"chance": 0.6}, {"chance": 0.8})]
    assert changes == [[], [], [("raised", None)]]


def test_one_swipe_has_one_wrong_face(lobby):
    thief, swipe = theft(lobby)
    second = lobby.face(2 * DAY_S + 1)
    wrong = {"kind": AlertKind.WRONG_FACE, "badge": "card", "signal": swipe}
    changes = [propose(lobby, (thief, word), (second, wrong)) for word in ({}, Entitlement(1, None))]
    assert changes == [[("raised", None)], []]
    assert alerts(lobby.db) == {thief.name: ("wrong-face", "card", "high"), second.name: ("tailgate", None, "high")}
    assert len(set(lobby.column("SELECT incident FROM alerts"))) == 1


def test_an_alert_grows_graver_only_on_clear_evidence(lobby):
    face = lobby.face(0)
    swipe = lobby.row(lobby.swipe(0, "card"))
    words = [
        {"severity": "low", "chance": 0.45},
        {"severity": "medium", "chance": 0.55},
        {"severity": "medium", "chance": 0.8},
        {"kind": AlertKind.WRONG_FACE, "badge": "card", "signal": swipe},
    ]
    escalated = [("escalated", "clearer")]
    assert [propose(lobby, (face, word)) for word in words] == [[("raised", None)], [], escalated, escalated]
    assert alerts(lobby.db) == {face.name: ("wrong-face", "card", "high")}


def test_a_face_that_proves_to_be_a_strangers_is_graver_until_it_seems_a_colleagues(lobby):
    face = lobby.face(0)
    words = [{"severity": "medium"}, {}, *({"severity": "medium", "stranger": each} for each in (0.8, 0.3)), {}]
    changes = [propose(lobby, (face, word)) for word in words]
    assert changes[1:] == [[("escalated", "clearer")], [], [("revised", "colleague")], []]


def test_a_colleague_who_is_recognised_later_is_not_called_a_stranger_again(lobby):
    face = lobby.face(0)
    propose(lobby, (face, {}))
    assert propose(lobby, (face, {"severity": "low"})) == []
    lobby.db.execute("UPDATE track_verdicts SET badge = 'card'")
    assert [propose(lobby, (face, {"severity": each})) for each in ("low", "high")] == [[("revised", "colleague")], []]


def test_a_wrong_face_is_cleared_by_recognition_and_not_by_a_forgotten_holder(lobby):
    thief, swipe = theft(lobby)
    assert propose(lobby, (thief, Entitlement(1, swipe))) == []
    lobby.db.execute("UPDATE swipe_verdicts SET verified = 1")
    assert propose(lobby, (thief, Entitlement(0.93, swipe))) == [("withdrawn", "holder")]


@pytest.mark.parametrize("withdrawn", [False, True])
def test_an_alert_comes_back_when_its_card_is_not_shared_after_all(lobby, withdrawn):
    thief, swipe = theft(lobby)
    wrong = {"kind": AlertKind.WRONG_FACE, "badge": "card", "signal": swipe}
    lobby.db.execute("UPDATE identities SET state = 'shared'")
    changes = propose(lobby, (thief, Entitlement(1, swipe) if withdrawn else wrong | {"severity": "medium"}))
    assert changes == [("withdrawn" if withdrawn else "revised", "shared")]
    lobby.db.execute("UPDATE identities SET state = 'linked'")
    propose(lobby, (thief, wrong))
    assert alerts(lobby.db) == {thief.name: ("wrong-face", "card", "high")}


def test_a_dated_reissue_clears_the_new_holder(lobby):
    thief, swipe = theft(lobby)
    roster.put_row(lobby.context(), RosterRow("card", START_S + DAY_S, None, "Holder B", ""))
    assert propose(lobby, (thief, Entitlement(1, swipe))) == [("withdrawn", "reissue")]


@pytest.mark.parametrize("decision", ["none", "confirmed", "held"])
def test_a_late_swipe_withdraws_an_alert_that_nobody_has_decided_on(lobby, decision):
    face = lobby.face(0)
    propose(lobby, (face, {}))
    if decision == "held":
        holds.hold(lobby.context(), f"a{face.name}", "Case 12")
    elif decision == "confirmed":
        save_review(lobby.db, f"a{face.name}", decision, "officer", START_S)
    changes = propose(lobby, (face, Entitlement(1, lobby.row(lobby.swipe(0, "card")))))
    assert changes == ([("withdrawn", "late-swipe")] if decision == "none" else [])


def test_a_crowd_stays_one_incident_as_it_grows(lobby):
    first, second, earliest, alone = (lobby.face(at_s) for at_s in (2, 4, 0, 900))
    propose(lobby, (first, {}), (second, {}))
    propose(lobby, *((face, {"incident": f"a{earliest.name}"}) for face in (earliest, first, second)), (alone, {}))
    assert lobby.column("SELECT incident FROM alerts ORDER BY time_s") == [f"a{first.name}"] * 3 + [f"a{alone.name}"]


def test_an_erasure_moves_no_old_passage_but_hides_no_new_one(lobby):
    lobby.owner("leaver", [5000])
    accused, borderline, unjudged = (lobby.face(at_s) for at_s in (0, 600, 1200))
    propose(lobby, (accused, {}), (borderline, Entitlement(0.6, None)))
    erasure.erase(lobby.context(), "leaver")
    shifted = [(accused, Entitlement(1, None)), (borderline, {}), (unjudged, {})]
    changes = [propose(lobby, *shifted, rebuilt=rebuilt) for rebuilt in (False, True, True)]
    assert changes == [[("raised", None)], [], []]
    assert set(alerts(lobby.db)) == {accused.name, unjudged.name}


def test_a_decision_counts_even_before_an_upgraded_stores_first_rebuild(lobby):
    owner, other = lobby.face(0), lobby.face(600)
    lobby.alert(owner, "wrong-face", "card")
    lobby.alert(other)
    statement = "INSERT INTO corrections (kind, track, badge, made_by, made_s) VALUES ('is', ?, 'card', 'officer', 0)"
    lobby.db.execute(statement, (lobby.row(owner),))
    assert propose(lobby, (other, Entitlement(1, None))) == [("withdrawn", "correction")]
    assert list(alerts(lobby.db)) == [other.name]


def busy_site(folder, seed):
    """Poor descriptors and many offences in company, so that plenty of passages are close to the threshold."""
    world = World(seed, noise=1.7).routine(STAFF, rounds=8)
    for number in range(24):
        first, second, lender = world.rng.permutation(STAFF)[:3].tolist()
        offender = (second, 50 + number % 8)[number % 2]
        world.enter(first, offender, cards={offender: (None, None, badge(lender))[number % 3]})
    with closing(open_store(folder)) as db:
        context = AuditContext(db, folder, LISTED, "officer", world.now_s)
        consent.add_list(context, [consent.Grant(badge(person), 0) for person in STAFF])
        world.conclude(db, LISTED)
    return world


def alerts_without(db, world, people):
    """Every column and every change of the alerts that show none of these people and are about none of their cards."""
    rows = db.execute(
        """SELECT t.name AS face, (SELECT count(*) FROM alert_changes WHERE alert = a.name), a.*
           FROM alerts AS a JOIN tracks AS t ON t.id = track"""
    )
    cards = {badge(person) for person in people}
    theirs = {event.name for event in world.events if getattr(event, "badge", None) in cards}
    owned = {row["id"] for row in db.execute("SELECT id, name FROM signals") if row["name"] in theirs}
    return {
        row["face"]: tuple(row)
        for row in rows
        if world.truth[row["face"]] not in people
        and not (row["kind"] == "wrong-face" and row["signal"] in {*owned, None})
    }


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("action", ["erase", "merge", "withdraw"])
def test_what_happens_to_one_person_leaves_everyone_elses_alerts_as_they_are(tmp_path, seed, action):
    world = busy_site(tmp_path / "site", seed)
    faces = {person: name for name, person in world.truth.items()}
    for person in world.rng.permutation(STAFF)[:6].tolist():
        people = {person, (person + 1) % len(STAFF)} if action == "merge" else {person}
        folder = shutil.copytree(tmp_path / "site", tmp_path / str(person))
        with closing(open_store(folder)) as db:
            context = AuditContext(db, folder, LISTED, "officer", world.now_s + 60)
            before, raised = alerts_without(db, world, people), set(alerts(db))
            if action == "merge":
                track, other = (faces[each] for each in people)
                corrections.correct(context, corrections.Claim("merge", track, other_track=other))
            else:
                (erasure.erase if action == "erase" else consent.withdraw)(context, badge(person))
            for later_s in (0, 3600):
                expire(db, LISTED, context.now_s + later_s)
                rebuild(db, LISTED, context.now_s + later_s)
                assert len(before) >= 8
                assert alerts_without(db, world, people) == before
                assert action == "merge" or set(alerts(db)) <= raised


@pytest.mark.parametrize("evidence", ["correction", "late-swipe"])
def test_evidence_still_counts_once_a_bystander_is_erased(tmp_path, evidence):
    world = World().routine()
    _, accused = world.enter(3, 50, cards={50: badge(7) if evidence == "correction" else None})
    with closing(open_store(tmp_path)) as db:
        world.conclude(db)
        context = AuditContext(db, tmp_path, POLICY, "officer", world.now_s)
        erasure.erase(context, badge(3))
        rebuild(db, POLICY, world.now_s)
        assert list(alerts(db)) == [accused.name]
        if evidence == "correction":
            corrections.correct(context, corrections.Claim("is", accused.name, badge(7)))
        else:
            world.events = []
            world.swipe(badge(50), accused.time_s - world.delay_s)
            world.conclude(db)
        assert (alerts(db), changes_after(db, 0, 99)[-1].ground) == ({}, evidence)
