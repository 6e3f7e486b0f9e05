import random
import shutil
import sys
import threading
from contextlib import closing

import pytest

from central.operations import roster
from central.privacy import consent, erasure, holds
from central.privacy.audit import read_audit
from central.privacy.disclosure import disclose
from central.privacy.subjects import ConflictError, NotFoundError
from central.privacy.tombstones import was_erased
from central.roster.periods import RosterRow
from central.store.database import FILE_NAME, open_store
from central.store.marks import put_mark
from protocol.errors import InputError
from tests.privacy.lobby import DAY_S, START_S, Lobby, traces_on_disk

CARD = "card-4711"


def test_no_byte_of_anyone_erased_stays_in_a_busy_store(lobby):
    minutes = random.Random(2).sample(range(1400), 1400)
    with lobby.db:
        lobby.db.execute("BEGIN")
        visits = [(f"card-{minute % 35:02}x", minute * 60) for minute in minutes]
        faces = [(badge, lobby.face(at_s, f"p{badge[5:7]}", badge), lobby.swipe(at_s, badge)) for badge, at_s in visits]
    erased = sorted({badge for badge, _ in visits})[:25]
    theirs = [face for badge, face, _ in faces if badge in erased]
    assert len(traces_on_disk(lobby.folder, erased, theirs[:20])) > 70
    for badge in erased:
        erasure.erase(lobby.context(), badge)
    assert traces_on_disk(lobby.folder, erased, theirs) == []
    assert all(lobby.kept(*(face for badge, face, _ in faces if badge not in erased)))


def test_every_table_forgets_the_id_and_the_name(lobby):
    faces = lobby.owner(CARD, [0, 600, 1200])
    thief = lobby.face(1800, "thief")
    lobby.swipe(1800, CARD, thief)
    alert = lobby.alert(thief, "wrong-face", CARD)
    lobby.roster(CARD, "Holder Alpha")
    consent.add(lobby.context(), consent.Grant(CARD))
    consent.withdraw(lobby.context(), CARD)
    lobby.db.execute("INSERT INTO knowledge VALUES ('test', ?)", (faces[0].descriptor.vector,))
    lobby.db.execute("INSERT INTO sightings VALUES (?, 0, 0)", (CARD,))
    lobby.db.execute("INSERT INTO announced_links VALUES (?, 0)", (CARD,))
    lobby.db.execute("UPDATE signals SET holder_name = 'Holder Alpha'")
    roster.put_row(lobby.context(), RosterRow(CARD, 0, None, "Holder Alpha", "17"), replaces_s=0)
    put_mark(lobby.db, CARD, "lost", START_S, "officer")
    lobby.db.execute(
        "INSERT INTO notes (alert, text, made_by, made_s) VALUES (?, 'Rang Holder Alpha', '', 0)", (alert,)
    )
    other = lobby.row(lobby.face(9000))
    lobby.db.execute("INSERT INTO corrections VALUES (1, 'is-not', ?, ?, NULL, 'officer', 0, NULL)", (other, CARD))
    erasure.erase(lobby.context(), CARD)
    assert traces_on_disk(lobby.folder, [CARD, "Holder Alpha"], faces) == []
    entries = read_audit(lobby.context(), [CARD], 10, 0)
    assert [(entry.action, entry.id) for entry in entries] == [
        (action, None) for action in ("erase", "edit roster", "withdraw", "consent")
    ]
    assert lobby.kept(thief) == [True]
    assert lobby.column("SELECT name FROM alerts WHERE badge IS NULL") == [alert]


def test_a_reader_of_old_pages_delays_the_erasure_and_keeps_no_bytes(lobby):
    faces = lobby.owner(CARD, [0, 600])
    with closing(open_store(lobby.folder)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM tracks").fetchone()
        threading.Timer(0.5, reader.rollback).start()
        erasure.erase(lobby.context(), CARD)
        assert traces_on_disk(lobby.folder, [CARD], faces) == []


def test_other_ids_and_the_whole_journey_go_too(lobby):
    faces = lobby.owner(CARD, [0, 600], person="p") + lobby.owner("wifi-account", [3000], person="p")
    corridor = lobby.face(700, "p", zone="corridor")
    lobby.roster(CARD, "Holder A", holder="a")
    lobby.roster("spare-fob", "Holder A", holder="a")
    assert sorted(erasure.erase(lobby.context(), CARD, also=["wifi-account"]).ids) == [
        CARD,
        "spare-fob",
        "wifi-account",
    ]
    assert not any(lobby.kept(*faces, corridor))
    assert lobby.column("SELECT badge FROM signals UNION SELECT badge FROM roster") == []


def test_companions_stay_and_cannot_be_accused_for_the_missing_swipe(lobby):
    lobby.owner(CARD, [0, 600])
    (colleague,) = lobby.owner("colleague", [2])
    follower, fragment = lobby.face(601, "visitor"), lobby.face(604, "unmatched")
    erasure.erase(lobby.context(), CARD)
    assert lobby.kept(colleague, follower, fragment) == [True, True, False]
    assert set(lobby.column("SELECT track FROM retained_tracks")) == {lobby.row(colleague), lobby.row(follower)}


@pytest.mark.parametrize("state", ["learning", "unlisted"])
def test_an_id_that_is_not_linked_takes_every_face_that_could_be_its_owner(lobby, state):
    swiper, beside, elsewhere = lobby.face(0, "p1"), lobby.face(3, "p2"), lobby.face(200, "p1", zone="south")
    (colleague,) = lobby.owner("colleague", [5])
    unrelated = lobby.face(4000, "p3")
    lobby.swipe(0, CARD, swiper)
    lobby.identity(CARD, state)
    erasure.erase(lobby.context(), CARD)
    assert lobby.kept(swiper, beside, elsewhere, colleague, unrelated) == [False, False, False, True, True]


def test_a_replay_restores_nothing_and_harms_nobody_else(lobby):
    faces = lobby.owner(CARD, [0, 600])
    follower = lobby.face(601, "visitor")
    erasure.erase(lobby.context(), CARD)
    assert lobby.ingest(lobby.traffic) == 0
    assert lobby.kept(follower) == [True]
    assert traces_on_disk(lobby.folder, [CARD], faces) == []


def test_late_halves_of_a_passage_are_erased_as_they_come(lobby):
    lobby.owner(CARD, [0])
    lobby.swipe(600, CARD)
    before_its_log = lobby.face(5000)
    erasure.erase(lobby.context(), CARD)
    from_an_outbox, late_swipe = lobby.face(602), lobby.swipe(5001, CARD)
    assert not any(lobby.kept(from_an_outbox, late_swipe, before_its_log))


def test_the_card_can_be_reissued_but_its_old_roster_row_cannot_return(lobby):
    lobby.owner(CARD, [0])
    lobby.roster(CARD, "Holder A")
    erasure.erase(lobby.context(DAY_S), CARD)
    assert all(lobby.kept(*lobby.owner(CARD, [DAY_S + 600])))
    assert was_erased(lobby.db, CARD, 0)
    assert not was_erased(lobby.db, CARD, START_S + DAY_S - 3600)


def test_erasing_one_holder_of_a_reissued_card_spares_the_other(lobby):
    lobby.roster(CARD, "Holder A")
    lobby.roster(CARD, "Holder B", since_s=START_S + 3 * DAY_S)
    first, second = lobby.owner(CARD, [0]), lobby.owner(CARD, [4 * DAY_S], since_s=START_S + 3 * DAY_S)
    with pytest.raises(InputError, match="several holders"):
        erasure.erase(lobby.context(9 * DAY_S), CARD)
    erasure.erase(lobby.context(9 * DAY_S), CARD, held_s=START_S)
    assert lobby.kept(*first, *second, lobby.swipe(5 * DAY_S, CARD)) == [False, True, True]
    assert lobby.column("SELECT name FROM roster") == ["Holder B"]
    assert not was_erased(lobby.db, CARD, START_S + 3 * DAY_S)


def test_a_hold_forbids_erasure_until_it_is_released(lobby):
    lobby.owner(CARD, [0])
    thief = lobby.face(600, "thief")
    lobby.swipe(600, CARD, thief)
    alert = lobby.alert(thief, "wrong-face", CARD)
    for _ in range(2):
        holds.hold(lobby.context(), alert, "Case 12")
    with pytest.raises(ConflictError):
        holds.hold(lobby.context(), alert, "Case 13")
    assert lobby.column("SELECT reason FROM holds UNION ALL SELECT action FROM audit") == ["Case 12", "hold"]
    with pytest.raises(InputError, match=alert):
        erasure.erase(lobby.context(), CARD)
    assert erasure.reapply(lobby.db, lobby.folder) == 0
    holds.release(lobby.context(), alert)
    assert erasure.erase(lobby.context(), CARD).signals == 2


def borrowing(lobby):
    """The borrower has swiped a colleague's card often enough for both cards to be linked to the borrower's face."""
    own = lobby.owner(CARD, range(0, 4800, 600), person="p")
    borrowed = lobby.owner("colleague", range(6000, 9600, 600), person="p")
    lobby.roster(CARD, "Holder A")
    lobby.roster("colleague", "Holder B")
    return own, borrowed


def test_the_roster_outranks_a_learned_link(lobby):
    own, borrowed = borrowing(lobby)
    with pytest.raises(InputError, match="gives it to someone else"):
        erasure.erase(lobby.context(), CARD, also=["colleague"])
    erased = erasure.erase(lobby.context(), CARD)
    assert (erased.ids, erased.names, erased.suggested) == ([CARD], ["Holder A"], {})
    assert not any(lobby.kept(*own, *borrowed))
    assert lobby.column("SELECT name FROM roster UNION ALL SELECT count(*) FROM signals") == ["Holder B", 6]


def test_erasing_the_lender_leaves_the_borrowers_own_passages(lobby):
    own, _ = borrowing(lobby)
    assert erasure.erase(lobby.context(), "colleague").signals == 6
    assert all(lobby.kept(*own))


def test_erasing_the_lender_leaves_a_borrower_whom_only_the_face_gives_away(lobby):
    lobby.owner("borrower", [0], person="p")
    lobby.owner(CARD, [600])
    borrowing = lobby.face(1200, "p")
    lobby.swipe(1200, CARD, borrowing)
    erasure.erase(lobby.context(), CARD)
    assert lobby.kept(borrowing) == [True]


def test_a_wrong_merge_does_not_erase_two_people(lobby):
    own, others = borrowing(lobby)
    merge = "INSERT INTO corrections (kind, track, other_track, made_by, made_s) VALUES ('merge', ?, ?, '', 0)"
    lobby.db.execute(merge, (lobby.row(own[0]), lobby.row(others[0])))
    erasure.erase(lobby.context(), CARD)
    assert lobby.kept(*own, *others) == [False] * 8 + [True] * 6


def test_an_id_joined_only_by_learning_is_suggested_and_stays(lobby):
    faces = lobby.owner(CARD, [0, 600], person="p")
    lobby.owner("spare-fob", [3000], person="p")
    lobby.roster(CARD, "Holder A")
    found = erasure.preview(lobby.db, CARD, None)
    assert (found.ids, found.names, found.suggested) == ([CARD], ["Holder A"], {"spare-fob": ""})
    assert {face.name for face in faces} <= set(found.faces)
    erasure.erase(lobby.context(), CARD)
    assert lobby.column("SELECT badge FROM signals") == ["spare-fob"]


def test_erasing_an_unlisted_id_takes_no_evidence_of_anothers_alert(lobby):
    swiper, follower, second_view = lobby.face(0, "p1"), lobby.face(2, "p2"), lobby.face(6, "p2")
    colleague = lobby.face(8, "p3")
    lobby.swipe(0, CARD, swiper)
    lobby.swipe(8, "another", colleague)
    lobby.identity(CARD, "unlisted")
    alert = lobby.alert(follower, "tailgate")
    found = erasure.preview(lobby.db, CARD, None)
    assert (found.faces, found.doubtful_faces, found.spared_faces) == ([], [swiper.name], [follower.name])
    erasure.erase(lobby.context(), CARD)
    assert lobby.kept(swiper, follower, second_view, colleague) == [False, True, True, True]
    assert lobby.column("SELECT name FROM alerts") == [alert]


@pytest.mark.parametrize(("held_s", "left"), [(DAY_S, "Holder B"), (5 * DAY_S, "Holder A"), (9.4 * DAY_S, "Holder A")])
def test_erasing_one_holder_twice_spares_the_other(lobby, held_s, left):
    lobby.roster(CARD, "Holder A")
    lobby.roster(CARD, "Holder B", since_s=START_S + 3 * DAY_S)
    lobby.owner(CARD, [0])
    lobby.owner(CARD, [4 * DAY_S], since_s=START_S + 3 * DAY_S)
    results = [erasure.erase(lobby.context(9 * DAY_S), CARD, START_S + held_s) for _ in range(2)]
    assert [result.repeated for result in results] == [False, True]
    assert lobby.column("SELECT name FROM roster") == [left]
    assert lobby.column("SELECT count(*) FROM roster WHERE since_s = 0 AND until_s IS NULL") == [0]


def test_two_rows_with_one_name_are_two_holders_unless_the_roster_joins_them(lobby):
    for card, holder in ((CARD, ""), ("renewed", "17")):
        lobby.roster(card, "Visitor", holder)
        lobby.roster(card, "Visitor", holder, since_s=START_S + DAY_S)
    with pytest.raises(InputError, match="several holders"):
        erasure.preview(lobby.db, CARD, None)
    assert erasure.preview(lobby.db, "renewed", None).ids == ["renewed"]


def test_erasing_again_finishes_an_erasure_that_was_killed_after_its_commit(lobby, monkeypatch):
    faces = lobby.owner(CARD, [0, 600])
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(erasure, "wipe_deleted", sys.exit)
        erasure.erase(lobby.context(), CARD)
    assert traces_on_disk(lobby.folder, [CARD], faces)
    assert erasure.erase(lobby.context(), CARD).repeated
    assert traces_on_disk(lobby.folder, [CARD], faces) == []


@pytest.mark.parametrize("badge", ["a\0b", "a\ud800", ""])
def test_a_broken_id_is_refused_and_stands_for_no_other(lobby, badge):
    faces = lobby.owner("a", [0])
    lobby.swipe(600, "a\0b")
    lobby.swipe(1200, "")
    context = lobby.context()
    for act in (
        lambda: erasure.erase(context, badge),
        lambda: disclose(context, badge, None),
        lambda: consent.add(context, consent.Grant(badge)),
        lambda: consent.withdraw(context, badge),
        lambda: roster.put_row(context, RosterRow(badge, 0, None, "Holder A", "")),
    ):
        with pytest.raises(InputError, match="not an ID"):
            act()
    assert lobby.kept(*faces) == [True]
    assert read_audit(context, [badge], 10, 0) == []


def test_a_mistyped_id_erases_nothing(lobby):
    lobby.owner(CARD, [0])
    with pytest.raises(NotFoundError):
        erasure.erase(lobby.context(), "4711")


@pytest.mark.parametrize("same_key", [True, False])
def test_an_older_store_is_given_the_erasures_made_since(lobby, tmp_path, same_key):
    faces = lobby.owner(CARD, [0, 600])
    unlinked_then = lobby.face(3000, zone="corridor")
    (tmp_path / "old").mkdir()
    lobby.db.execute("VACUUM INTO ?", (str(tmp_path / "old" / FILE_NAME),))
    lobby.db.execute("UPDATE track_verdicts SET badge = ?", (CARD,))
    lobby.db.execute("DELETE FROM tracks WHERE id = ?", (lobby.row(faces[0]),))  # expired meanwhile
    if not same_key:
        lobby.db.execute("UPDATE site_key SET key = randomblob(32)")
    erasure.erase(lobby.context(), CARD)
    shutil.copytree(lobby.folder / "erasures", tmp_path / "old" / "erasures")
    old = Lobby(tmp_path / "old")
    assert [erasure.reapply(old.db, old.folder) for _ in range(2)] == [1, 0]
    assert old.ingest(lobby.traffic) == 0
    assert traces_on_disk(old.folder, [CARD], [*faces, unlinked_then]) == []
