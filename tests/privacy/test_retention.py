import pytest

from central.privacy import consent, holds, retention
from central.store.database import counter
from central.store.reviews import save_review
from protocol.messages import NO_CARD, Coverage
from tests.privacy.lobby import DAY_S, START_S


def expire(lobby, days, **privacy):
    context = lobby.context(days * DAY_S, **privacy)
    retention.expire(lobby.db, context.policy, context.now_s)


def test_a_face_near_no_learnable_id_goes_after_72_hours(lobby):
    lobby.owner("listed", [0])
    companion, visitor, unlisted = lobby.face(4), lobby.face(900), lobby.face(1800)
    swipe = lobby.swipe(1800, "unlisted")
    lobby.identity("unlisted", "unlisted")
    expire(lobby, 2.9)
    assert all(lobby.kept(companion, visitor, unlisted))
    expire(lobby, 3.1)
    assert lobby.kept(companion, visitor, swipe) == [True, False, True]
    assert lobby.faces_kept(companion, unlisted) == [True, False]


def test_limits_count_from_storing_and_not_from_the_footage(lobby):
    imported_late = lobby.face(0, stored_s=100 * DAY_S)
    expire(lobby, 102)
    assert lobby.kept(imported_late) == [True]


def test_a_low_alert_outlives_the_face_until_30_days(lobby):
    alert = lobby.alert(lobby.face(0), severity="low")
    expire(lobby, 4)
    assert lobby.column("SELECT name FROM alerts") == [alert]
    assert lobby.column("SELECT length(filter) + length(thumbnail) FROM faces UNION ALL SELECT 1 FROM vectors") == [0]
    changes = counter(lobby.db, "changes")
    expire(lobby, 29)
    assert counter(lobby.db, "changes") == changes
    expire(lobby, 31)
    assert lobby.column("SELECT name FROM alerts UNION SELECT name FROM tracks") == []


def test_an_alert_keeps_its_pictures_and_its_persons_other_passages_until_it_is_dismissed(lobby):
    friday, again, visitor = lobby.face(0, "intruder"), lobby.face(DAY_S, "intruder"), lobby.face(900, "visitor")
    alert = lobby.alert(friday, severity="medium")
    expire(lobby, 29)
    assert lobby.faces_kept(friday, again, visitor) == [True, True, False]
    save_review(lobby.db, alert, "dismissed", "officer", START_S)
    expire(lobby, 29)
    assert lobby.faces_kept(friday, again) == [False, False]


def test_an_alert_keeps_the_holders_picture_when_the_profile_expires(lobby):
    owner = lobby.owner("card", [0, 600])
    lobby.alert(lobby.face(80 * DAY_S), "wrong-face", "card")
    expire(lobby, 100)
    assert lobby.column("SELECT owner_track FROM alerts") == [lobby.row(owner[0])]
    assert lobby.faces_kept(*owner) == [True, False]
    expire(lobby, 111)
    assert lobby.column("SELECT name FROM tracks") == []


def test_a_profiles_face_does_not_prolong_its_alert(lobby):
    faces = lobby.owner("card", [0, 600])
    lobby.alert(faces[0], "tailgate", severity="low")
    expire(lobby, 31)
    assert (lobby.kept(*faces), lobby.column("SELECT name FROM alerts")) == ([True, True], [])


def test_a_body_with_no_face_and_an_entry_with_no_card_follow_the_same_limits(lobby):
    lobby.owner("card", [0])
    companion, passer_by = lobby.face(3, hidden=True), lobby.face(900, hidden=True)
    buzzed_in = lobby.face(1800)
    lobby.swipe(1800, NO_CARD, buzzed_in)
    expire(lobby, 3.1)
    assert lobby.faces_kept(companion, passer_by, buzzed_in) == [True, False, False]
    expire(lobby, 31)
    assert lobby.kept(companion) == [False]


def test_whoever_swipes_without_consent_loses_their_face_within_an_hour(lobby):
    declined, in_corridor, follower = lobby.face(0, "p"), lobby.face(300, "p", zone="hall"), lobby.face(2, "intruder")
    lobby.alert(follower, "tailgate")
    pair = [lobby.face(120), lobby.face(121, hidden=True)]
    learner, newly_agreed = lobby.face(123), lobby.face(240)
    for at_s, card, maker in ((0, "a", declined), (120, "b", None), (121, "c", None), (240, "d", newly_agreed)):
        lobby.swipe(at_s, card, maker)
        lobby.identity(card, "unlisted")
    lobby.swipe(123, "listed", learner)
    lobby.identity("listed", "learning")
    consent.add(lobby.context(0), consent.Grant("d"))
    expire(lobby, 0.01)
    assert all(lobby.faces_kept(declined, *pair))
    expire(lobby, 45 / 60 / 24)
    assert lobby.faces_kept(declined, in_corridor, *pair) == [False] * 4
    assert lobby.faces_kept(follower, learner, newly_agreed) == [True] * 3
    assert all(lobby.kept(declined, *pair))


def test_faces_wait_for_a_reader_that_is_late(lobby):
    def log_until(at_s):
        span = Coverage(source="log", role="swipe", zones=("north",), since_s=START_S, until_s=START_S + at_s)
        lobby.ingest([span], at_s)

    log_until(600)
    judged, waiting, no_reader = lobby.face(0), lobby.face(DAY_S), lobby.face(DAY_S, zone="hall")
    expire(lobby, 8)
    log_until(8 * DAY_S)
    expire(lobby, 8.01)
    assert lobby.faces_kept(judged, waiting, no_reader) == [False, True, False]
    expire(lobby, 8.5)
    assert lobby.kept(waiting) == [False]


def by_the_clock(lobby, *days):
    """Run a pass at each reading of central's clock, and return the last warning."""
    return [retention.apply_retention(lobby.db, lobby.folder, lobby.policy, START_S + at * DAY_S) for at in days][-1]


def test_a_clock_that_is_a_year_ahead_deletes_nothing_early(lobby):
    faces = [*lobby.owner("card", [0, 600]), lobby.face(9000)]
    lobby.context(0).record("look up")
    assert by_the_clock(lobby, 0.5) == ""
    meanwhile = lobby.face(DAY_S, stored_s=365.6 * DAY_S)
    assert "365 days" in by_the_clock(lobby, 365.5, 366.2, 367)
    assert all(lobby.kept(*faces, meanwhile))
    assert by_the_clock(lobby, 2, 2.9, 3.8) == ""
    assert (lobby.kept(*faces, meanwhile), lobby.column("SELECT action FROM audit")) == (
        [True, True, False, True],
        ["look up"],
    )
    by_the_clock(lobby, 4.6, 5.1)
    assert lobby.kept(meanwhile) == [False]


@pytest.mark.parametrize("wrong_s", [60, START_S - 700 * DAY_S])
def test_what_is_stored_while_the_clock_is_behind_counts_from_its_correction(lobby, wrong_s):
    before = lobby.face(0)
    by_the_clock(lobby, 0)
    assert "clock" in by_the_clock(lobby, (wrong_s - START_S) / DAY_S)
    meanwhile = lobby.face(DAY_S / 2, stored_s=wrong_s - START_S)
    assert by_the_clock(lobby, 0.8, 1.7, 2.6) == ""
    assert lobby.kept(before, meanwhile) == [True, True]
    by_the_clock(lobby, 3.5)
    assert lobby.kept(before, meanwhile) == [False, True]


def test_a_long_outage_counts_once_new_swipes_have_agreed_for_a_day(lobby):
    old = lobby.face(0)
    by_the_clock(lobby, 0.1, 60)
    new = lobby.owner("card", [60.2 * DAY_S])
    by_the_clock(lobby, 60.5)
    assert lobby.kept(old) == [True]
    assert by_the_clock(lobby, 61.1) == ""
    assert lobby.kept(old, *new) == [False, True]


def test_a_profile_and_its_corrections_last_90_days_from_the_last_sighting(lobby):
    faces = lobby.owner("card", [0, 600, 1200, 1800, 10 * DAY_S])
    lobby.db.execute("INSERT INTO corrections VALUES (1, 'is', ?, 'card', NULL, 'a', 0, NULL)", (lobby.row(faces[2]),))
    for days in (31, 41, 99):
        expire(lobby, days)
    assert lobby.kept(*faces) == [True, True, True, False, False]
    assert lobby.column("SELECT count(*) FROM signals UNION ALL SELECT count(badge) FROM retained_tracks") == [0, 2]
    expire(lobby, 101)
    assert lobby.column("SELECT name FROM tracks UNION SELECT badge FROM sightings") == []


def test_an_export_that_repeats_expired_swipes_does_not_prolong_a_profile(lobby):
    faces = lobby.owner("card", [0, 600])
    swipes = [event for event in lobby.traffic if event not in faces]
    for days in (31, 62, 89):
        expire(lobby, days)
        lobby.ingest(swipes, days * DAY_S)
    assert lobby.kept(*faces) == [True, True]
    expire(lobby, 91)
    assert lobby.kept(*faces) == [False, False]


def test_a_profile_is_pinned_before_its_swipes_go_even_if_stored_later(lobby):
    face = lobby.face(0, "p", "card", stored_s=5 * DAY_S)
    lobby.swipe(0, "card", face)
    lobby.identity("card", "linked", [face], person="p")
    expire(lobby, 29)
    assert lobby.column("SELECT badge FROM retained_tracks") == []
    expire(lobby, 31)
    assert lobby.column("SELECT badge FROM retained_tracks") == ["card"]


def test_a_new_holders_swipes_do_not_keep_the_old_holders_profile(lobby):
    old = lobby.owner("card", [0])
    new = lobby.owner("card", [80 * DAY_S], since_s=START_S + 50 * DAY_S)
    expire(lobby, 81)
    expire(lobby, 91)
    assert lobby.kept(*old, *new) == [False, True]


def test_a_face_that_outlives_its_swipe_is_excused(lobby):
    face = lobby.face(0, stored_s=29 * DAY_S)
    lobby.swipe(0, "card", face)
    expire(lobby, 31)
    assert lobby.column("SELECT track FROM retained_tracks") == [lobby.row(face)]


def test_a_hold_keeps_the_incident_until_it_is_released(lobby):
    owner = lobby.owner("card", [0, 600])
    thief = lobby.face(1200)
    swipe = lobby.swipe(1200, "card", thief)
    alert = lobby.alert(thief, "wrong-face", "card")
    holds.hold(lobby.context(), alert, "Case 12")
    expire(lobby, 200)
    assert lobby.kept(thief, swipe, *owner) == [True, True, True, False]
    holds.release(lobby.context(200 * DAY_S), alert)
    expire(lobby, 200)
    assert not any(lobby.kept(thief, swipe, *owner))
    assert lobby.column("SELECT action FROM audit") == ["hold", "release"]


def test_old_coverage_doubts_and_audit_entries_go(lobby):
    for time_s in (START_S, START_S + 390 * DAY_S):
        lobby.db.execute("INSERT INTO coverage VALUES ('north', 'box', 'log', 'swipe', ?1, ?1, ?1)", (time_s,))
        lobby.db.execute("INSERT INTO doubts VALUES ('box', ?1, ?1)", (time_s,))
        lobby.context(time_s - START_S).record("look up")
    expire(lobby, 400)
    assert [lobby.column(f"SELECT count(*) FROM {table}") for table in ("coverage", "doubts", "audit")] == [[1]] * 3


def test_switching_thumbnails_off_deletes_those_already_stored(lobby):
    lobby.owner("card", [0, 600])
    expire(lobby, 1, thumbnails=False)
    assert lobby.column("SELECT length(thumbnail) FROM faces") == [0, 0]


def test_a_large_expiry_lets_go_of_the_store_between_batches(lobby, monkeypatch):
    for minute in range(10):
        lobby.face(minute * 60)
    left_at_pauses = []
    monkeypatch.setattr(retention, "BATCH_ROWS", 4)
    monkeypatch.setattr(
        retention.time,
        "sleep",
        lambda _: left_at_pauses.append((lobby.db.in_transaction, *lobby.column("SELECT count(*) FROM tracks"))),
    )
    expire(lobby, 40)
    assert left_at_pauses == [(False, 10), (False, 6), (False, 2)]
