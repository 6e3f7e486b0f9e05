from datetime import date

import pytest

from central.privacy import consent, erasure
from central.privacy.consent import Grant
from central.privacy.consent_list import read_grants
from central.store.database import FILE_NAME
from protocol.errors import InputError
from tests.privacy.lobby import DAY_S, START_S, Lobby


def in_force(context):
    return sorted({entry.id for entry in consent.list_consents(context) if entry.active})


def import_text(lobby, text, at_s=DAY_S):
    file = lobby.folder.parent / "consents.csv"
    file.write_text(text, encoding="utf-8")
    return consent.add_list(lobby.context(at_s), read_grants(file, lobby.policy.timezone))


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
    assert [import_text(lobby, text, days * DAY_S) for days in (1, 2)] == [(3, 0), (0, 0)]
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
    assert consent.add_list(later, [Grant("card", since_s)]) == (0, 1)
    assert in_force(later) == []
    consent.add_list(later, [Grant("card", START_S + 2 * DAY_S)])
    assert in_force(later) == ["card"]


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
