from central.privacy import holds, retention
from central.store.database import counter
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
    assert lobby.kept(companion, visitor, unlisted, swipe) == [True, False, False, True]


def test_limits_count_from_storing_and_not_from_the_footage(lobby):
    imported_late = lobby.face(0, stored_s=100 * DAY_S)
    expire(lobby, 102)
    assert lobby.kept(imported_late) == [True]


def test_a_strangers_alert_outlives_the_face_until_30_days(lobby):
    alert = lobby.alert(lobby.face(0))
    expire(lobby, 4)
    assert lobby.column("SELECT name FROM alerts") == [alert]
    assert lobby.column("SELECT length(filter) + length(thumbnail) FROM faces UNION ALL SELECT 1 FROM vectors") == [0]
    changes = counter(lobby.db, "changes")
    expire(lobby, 29)
    assert counter(lobby.db, "changes") == changes
    expire(lobby, 31)
    assert lobby.column("SELECT name FROM alerts UNION SELECT name FROM tracks") == []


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
