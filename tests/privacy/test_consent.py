from datetime import date

import pytest

from central.privacy import consent, erasure
from central.privacy.consent import Grant
from central.privacy.consent_list import UnreadColumnsError
from central.store.consents import consent_runs, has_consent
from central.store.database import FILE_NAME
from protocol.errors import InputError
from tests.privacy.lobby import DAY_S, START_S, Lobby


def in_force(context):
    return sorted({entry.id for entry in consent.list_consents(context) if entry.active})


def import_text(lobby, text, at_s=DAY_S, **options):
    file = lobby.folder.parent / "consents.csv"
    file.write_text(text, encoding="utf-8")
    return consent.import_list(lobby.context(at_s), file, **options)


def consenting(lobby, card, at_s):
    return has_consent(lobby.db, card, START_S + at_s, START_S + at_s)


def test_the_last_day_counts_whole_in_the_sites_time_zone(lobby):
    consent.add(
        lobby.context(), consent.grant_for_days("1", date(2026, 3, 1), date(2026, 3, 29), lobby.policy.timezone)
    )
    (entry,) = consent.list_consents(lobby.context())
    assert (str(entry.since), str(entry.until)) == ("2026-03-01 00:00:00+01:00", "2026-03-30 00:00:00+02:00")


def test_a_list_that_nobody_has_answered_yet_gives_no_consent(lobby):
    with pytest.raises(InputError, match="'Agreed' is empty"):
        import_text(lobby, "id,Agreed\n0001,\n0002,\n")


def test_importing_a_list_again_changes_nothing(lobby):
    text = "Card No;Valid from;Valid until\n0001;15.01.2026;\n0002;;\n0003;15.01.2025;20.01.2025\n"
    uploads = [import_text(lobby, text, days * DAY_S) for days in (1, 2)]
    assert [(upload.count("added"), upload.count("unchanged")) for upload in uploads] == [(3, 0), (0, 3)]
    assert in_force(lobby.context(2 * DAY_S)) == ["0001", "0002"]


def test_a_row_that_says_no_is_no_consent_and_ends_a_running_one(lobby):
    import_text(lobby, "id\n1\n2\n")
    import_text(lobby, "id,consent,withdrawn\n1,yes,\n2,No,\n3,,\n4,yes,2026-01-20\n5,no,\n5,yes,\n", 2 * DAY_S)
    assert in_force(lobby.context(2 * DAY_S)) == ["1"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,consent\n1,yes\n2,maybe\n", "line 3: `consent` is 'maybe'"),
        ("id,from,until\n1,2026-01-01,\n2,2026-02-01,2026-01-01\n", "line 3: `until` is before"),
        ("id,from\n", "no row has an ID"),
    ],
)
def test_a_bad_list_records_nothing(lobby, text, message):
    with pytest.raises(InputError, match=message):
        import_text(lobby, text)
    assert consent.list_consents(lobby.context()) == []


@pytest.mark.parametrize("since_s", [None, START_S - DAY_S])
@pytest.mark.parametrize("end", [consent.withdraw, erasure.erase])
def test_an_old_list_undoes_neither_a_withdrawal_nor_an_erasure(lobby, end, since_s):
    consent.add_list(lobby.context(0), [Grant("card", since_s)])
    end(lobby.context(DAY_S), "card")
    later = lobby.context(3 * DAY_S)
    assert list(consent.add_list(later, [Grant("card", since_s)]).values()) == ["left out"]
    assert in_force(later) == []
    consent.add_list(later, [Grant("card", START_S + 2 * DAY_S)])
    assert in_force(later) == ["card"]


@pytest.mark.parametrize(
    ("headings", "yes", "no"),
    [
        ("Face recognition consent,Signed on", "Yes,15/01/2026", "No,15/01/2026"),
        ("Consent,Date signed,Expiry date", "Yes,15/01/2026,", "Yes,15/01/2026,30/01/2026"),
        ("Department,Biometric consent (Y/N)", "Sales,Y", "Sales,N"),
        ("ConsentGivenDate,Consent valid to", "2026-01-15,never", "2025-01-15,2026-01-14"),
        ("Opted out", "", "x"),
        ("Consent,Consent withdrawn on", "yes,-", "yes,20/01/2026"),
        ("Signed", "yes", "no"),
        ("Effective from,Effective to", "2024-01-01,", "2024-01-01,2024-12-31"),
        ("Date (signed),Date (expires)", "2024-01-01,", "2024-01-01,2024-12-31"),
        ("Face recognition (opt out)", "no", "yes"),
        ("Consent (yes/no),Date (withdrawn)", "yes,", "yes,2025-03-01"),
        ("Agreed,Remarks", "yes,Night shift", "no,"),
        ("Date signed,Date of birth", "15/01/2026,14/02/1980", ",15/03/1981"),
        ("Status,Consent", "Active,Opted in", "Active,Not given"),
        ("Face recognition,Expired", "TRUE,no", "TRUE,yes"),
        ("Einwilligung Gesichtserkennung,Gültig bis", "Ja,31.12.9999", "Nein,"),
        ("Consent,Consent", "yes,yes", "yes,no"),
    ],
)
def test_a_no_or_an_end_is_read_under_any_ordinary_heading(lobby, headings, yes, no):
    text = f"Card No,Name,{headings}\n00763,Holder A,{yes}\n05966,Holder F,{no}\n"
    import_text(lobby, text)
    assert in_force(lobby.context()) == ["00763"]


@pytest.mark.parametrize(
    ("heading", "value"),
    [
        ("Souhlas", "Ne"),
        ("Notes", "withdrew by phone"),
        ("Date left", "2026-01-20"),
        ("Staff", "No"),
        ("Valid for", "1"),
        ("", "no"),
    ],
)
def test_a_column_that_is_not_understood_stops_the_list_until_it_is_named(lobby, heading, value):
    text = f"id,consent,{heading}\n1,yes,{value}\n"
    with pytest.raises(UnreadColumnsError) as refusal:
        import_text(lobby, text)
    assert (refusal.value.headings, in_force(lobby.context())) == ([heading or "column 3"], [])
    assert import_text(lobby, text, ignore=refusal.value.headings).ignored == refusal.value.headings
    assert in_force(lobby.context()) == ["1"]


@pytest.mark.parametrize(
    "text",
    [
        "Staff who declined face recognition\nid,name\n1,A\n",
        "id,name\n1,A\nDeclined:,\n2,B\n",
        "id,name\n1,A\n,Opted out\n2,B\n",
        "id,name,consent\n1,A (withdrew),yes\n",
        "id,Group\n1,Sales\n2,Declined\n",
    ],
)
def test_a_refusal_outside_the_columns_stops_the_list(lobby, text):
    with pytest.raises(InputError, match="outside a column headed consent"):
        import_text(lobby, text)
    assert import_text(lobby, "Staff who agreed\nid,name\n1,A\n").count("added") == 1


def test_an_older_list_does_not_undo_a_dated_no(lobby):
    import_text(lobby, "id,consent,from\n1,no,2026-01-20\n")
    assert import_text(lobby, "id,consent,from\n1,yes,2025-01-15\n").count("left out") == 1
    assert import_text(lobby, "id,consent,from\n1,yes,2026-01-25\n").count("added") == 1


def test_ids_that_lost_their_zeros_are_named_and_nothing_is_recorded(lobby):
    lobby.swipe(0, "00763")
    lobby.roster("05966", "Holder F")
    with pytest.raises(InputError, match="763 for 00763, 5966 for 05966"):
        import_text(lobby, "id,consent\n763,yes\n5966,no\n42,yes\n")
    with pytest.raises(InputError, match="763 for 00763"):
        consent.add(lobby.context(), Grant("763"))
    assert consent.list_consents(lobby.context()) == []


def test_a_preview_says_what_would_change_and_changes_nothing(lobby):
    lobby.swipe(0, "1")
    import_text(lobby, "id\n1\n2\n")
    upload = import_text(lobby, "Card,Team,Agreed\n1,A,no\n2,A,yes\n3,B,yes\n4,B,no\n,B,no\n", apply=False)
    assert (upload.read, upload.ignored) == ({"Card": "id", "Agreed": "consent"}, ["Team"])
    assert [row.outcome for row in upload.rows] == ["withdrawn", "unchanged", "added", "declined"]
    assert (upload.skipped, upload.unmatched, in_force(lobby.context())) == (1, ["2", "3", "4"], ["1", "2"])


@pytest.mark.parametrize("since_s", [None, START_S - 9 * DAY_S, START_S + DAY_S])
@pytest.mark.parametrize("record", [consent.add, lambda context, grant: consent.add_list(context, [grant])])
def test_a_last_day_ends_the_open_ended_consent(lobby, record, since_s):
    consent.add(lobby.context(0), Grant("card"))
    record(lobby.context(2 * DAY_S), Grant("card", since_s, START_S + 5 * DAY_S))
    assert [consenting(lobby, "card", days * DAY_S) for days in (4, 6)] == [True, False]


def test_a_renewal_may_overlap_the_consent_before_it(lobby):
    text = "id,from,until\n1,2025-12-15,2026-12-31\n1,2025-01-01,2025-12-31\n"
    assert [import_text(lobby, text).count("unchanged") for _ in range(2)] == [0, 2]
    assert in_force(lobby.context()) == ["1"]


@pytest.fixture
def reissued(lobby):
    """A consents on the old card, which goes to B on day 3, when A gets a new one."""
    lobby.roster("old", "Holder A", "a")
    lobby.roster("old", "Holder B", "b", since_s=START_S + 3 * DAY_S)
    lobby.roster("new", "Holder A", "a", since_s=START_S + 3 * DAY_S)
    consent.add(lobby.context(0), Grant("old"))
    return lobby


def test_a_consent_follows_its_person_and_not_the_card(reissued):
    assert [consenting(reissued, card, 4 * DAY_S) for card in ("old", "new")] == [False, True]
    assert consent_runs(reissued.db, ["new"]) == [("new", START_S + 3 * DAY_S, None)]


def test_a_withdrawal_ends_the_persons_consent_on_every_card_and_nobody_elses(reissued):
    consent.add(reissued.context(4 * DAY_S), Grant("old"))
    consent.withdraw(reissued.context(5 * DAY_S), "new")
    consent.add_list(reissued.context(6 * DAY_S), [Grant("old", START_S), Grant("new")])
    assert [consenting(reissued, card, 6 * DAY_S) for card in ("old", "new")] == [True, False]
    consent.add(reissued.context(6 * DAY_S), Grant("new"))
    assert consenting(reissued, "new", 6 * DAY_S)


def test_joining_two_cards_in_the_roster_does_not_undo_a_withdrawal(lobby):
    consent.add_list(lobby.context(0), [Grant("old"), Grant("new")])
    consent.withdraw(lobby.context(), "new")
    assert consenting(lobby, "old", 2 * DAY_S)
    for card in ("old", "new"):
        lobby.roster(card, "Holder A", "a")
    assert consent_runs(lobby.db, ["old", "new"]) == []


def test_a_name_says_whose_consent_was_signed_before_a_reissue(lobby):
    lobby.roster("1", "Holder A")
    lobby.roster("1", "Holder B", since_s=START_S)
    import_text(lobby, "id,name,from\n1,Holder B,2026-01-15\n")
    assert consent_runs(lobby.db, ["1"]) == [("1", START_S, None)]


def test_a_withdrawal_that_could_not_take_effect_is_refused(tmp_path):
    everyone = Lobby(tmp_path, learn="everyone")
    consent.add(everyone.context(), Grant("card"))
    with pytest.raises(InputError, match="would change nothing"):
        consent.withdraw(everyone.context(), "card")


def test_restoring_a_backup_does_not_undo_a_withdrawal(lobby, tmp_path):
    consent.add_list(lobby.context(0), [Grant("1"), Grant("2")])
    (tmp_path / "old").mkdir()
    lobby.db.execute("VACUUM INTO ?", (str(tmp_path / "old" / FILE_NAME),))
    consent.withdraw(lobby.context(), "1")
    old = Lobby(tmp_path / "old")
    erasure.reapply(old.db, lobby.folder)
    assert in_force(old.context(2 * DAY_S)) == ["2"]
