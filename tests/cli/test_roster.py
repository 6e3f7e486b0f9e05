from contextlib import closing
from zoneinfo import ZoneInfo

import pytest

from central.config.policy import Privacy
from central.operations import roster
from central.operations.roster import load_roster
from central.privacy.audit import AuditContext
from central.privacy.erasure import erase
from central.roster.file import read_roster
from central.roster.periods import BadgePeriod, RosterRow
from central.store.database import counter, open_store
from central.store.roster import holder_name, holder_name_sql, holder_names
from cli.site import Site
from protocol.errors import InputError
from tests.privacy.lobby import DAY_S, START_S, Lobby

UTC = ZoneInfo("UTC")
JULY_S = 1_782_864_000  # 2026-07-01
ROSTER = """Card No;First name;Last name;Employee ID;Valid from;Valid until
04711;Holder;A;17;;30.06.2026
04711;Holder;B;18;01.07.2026;31.12.9999
holder.b;Holder;B;18;;
4713;Holder;B;-;;
"""


@pytest.fixture
def site(tmp_path):
    (tmp_path / "roster.csv").write_text(ROSTER)
    return Site(timezone=UTC, privacy=Privacy(learn="everyone"), roster=tmp_path / "roster.csv")


def test_names_groups_and_reissues(site):
    assert read_roster(site.roster, UTC) == [
        ("04711", 0, JULY_S, "Holder A", "17"),
        ("04711", JULY_S, None, "Holder B", "18"),
        ("holder.b", 0, None, "Holder B", "18"),
        ("4713", 0, None, "Holder B", ""),
    ]


@pytest.mark.parametrize("content", ["ID (card),Name (full)\n4711,Holder A", "Card,Name,Type\n4711,Holder A,Card"])
def test_only_the_header_is_taken_for_one(site, content):
    site.roster.write_text(content)
    assert read_roster(site.roster, UTC) == [("4711", 0, None, "Holder A", "")]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1,A,,\n1,B,,", "line 3: an earlier row has this ID"),
        ("1,A,2026-02-01,2026-01-01", "line 2: `until` is before"),
        ("1,A,01/02/2026,", "line 2: .* either way round"),
        ("1.2E+11,A,,", "line 2: a spreadsheet"),
        ("1,Holder, A,,2026-02-01", "line 2: the cells do not fit"),
    ],
)
def test_a_doubtful_roster_is_refused(site, rows, message):
    site.roster.write_text(f"id,name,from,until\n{rows}\n")
    with pytest.raises(InputError, match=message):
        read_roster(site.roster, UTC)


@pytest.mark.parametrize("headings", ["Holder name,Activation date,Expiry date", "Name,Gültig von,Gültig bis"])
def test_a_cards_dates_are_read_under_ordinary_headings(site, headings):
    site.roster.write_text(f"Card No,{headings}\n1,Holder A,2026-06-30,2026-06-30\n", encoding="utf-8")
    assert read_roster(site.roster, UTC) == [("1", JULY_S - DAY_S, JULY_S, "Holder A", "")]


def test_loading_again_changes_nothing_and_restores_nobody_erased(site, tmp_path):
    with closing(open_store(tmp_path / "state")) as db:
        load_roster(db, site.roster, site.timezone)
        load_roster(db, site.roster, site.timezone)
        assert counter(db, "decisions") == 1
        erase(AuditContext(db, tmp_path / "state", site.policy, "test", JULY_S + 1e7), "4713")
        load_roster(db, site.roster, site.timezone)
        assert {badge for (badge,) in db.execute("SELECT badge FROM roster")} == {"04711", "holder.b"}


def names(lobby):
    return lobby.column("SELECT badge || ' ' || name FROM roster ORDER BY badge")


def test_edits_and_the_file_do_not_lose_each_others_rows(tmp_path):
    lobby, file = Lobby(tmp_path / "state"), tmp_path / "roster.csv"
    file.write_text("id,name\n1,A\n2,B\n3,C\n")
    load_roster(lobby.db, file, UTC)
    roster.put_row(lobby.context(), RosterRow("1", 0, None, "Edited", ""), replaces_s=0)
    roster.put_row(lobby.context(), RosterRow("4", 0, None, "Added", ""))
    roster.remove_row(lobby.context(), "2", 0)
    file.write_text("id,name\n1,Renamed\n2,B\n5,E\n")
    assert [load_roster(lobby.db, file, UTC) for _ in range(2)] == [["1"], []]
    assert names(lobby) == ["1 Edited", "4 Added", "5 E"]
    listed = roster.list_roster(lobby.context())
    assert [(entry.id, entry.edited, entry.in_file and entry.in_file.name) for entry in listed] == [
        ("1", True, "Renamed"),
        ("2", True, "B"),
        ("4", True, None),
        ("5", False, None),
    ]
    for card in "12":
        roster.revert_row(lobby.context(), card, 0)
    assert names(lobby) == ["1 Renamed", "2 B", "4 Added", "5 E"]


def test_adding_a_row_does_not_overwrite_another(tmp_path):
    lobby = Lobby(tmp_path)
    lobby.roster("1", "A")
    with pytest.raises(InputError, match="already"):
        roster.put_row(lobby.context(), RosterRow("1", 0, None, "B", ""))
    roster.put_row(lobby.context(), RosterRow("1", START_S, None, "B", ""))
    assert names(lobby) == ["1 A", "1 B"]


def test_an_upload_is_previewed_and_outlasts_a_reload_of_the_file(tmp_path):
    lobby, file = Lobby(tmp_path / "state"), tmp_path / "upload.csv"
    lobby.swipe(0, "1")
    file.write_text("Card No,Full name,Shoe size\n1,A,40\n2,B,41\n,C,42\n")
    upload = roster.import_roster(lobby.context(), file, apply=False)
    assert (upload.read, upload.ignored) == ({"Card No": "id", "Full name": "name"}, ["Shoe size"])
    assert (upload.count("added"), upload.skipped, upload.unmatched, names(lobby)) == (2, 1, ["2"], [])
    roster.import_roster(lobby.context(), file)
    load_roster(lobby.db, None, UTC)
    assert names(lobby) == ["1 A", "2 B"]


def test_the_access_systems_names_fill_in_for_the_roster_within_each_holders_time(tmp_path):
    lobby = Lobby(tmp_path)
    lobby.roster("1", "", since_s=START_S + 2 * DAY_S)
    lobby.roster("1", "Rostered", since_s=START_S + 4 * DAY_S)
    for days, name in ((0, "Logged"), (1, ""), (3, ""), (5, "Outranked")):
        row = lobby.row(lobby.swipe(days * DAY_S, "1"))
        lobby.db.execute("UPDATE signals SET holder_name = ? WHERE id = ?", (name, row))
    query = f"SELECT {holder_name_sql('signals.badge', 'signals.start_s - 5')} FROM signals ORDER BY start_s"
    assert lobby.column(query) == ["Logged", "Logged", "", "Rostered"]
    assert holder_name(lobby.db, BadgePeriod("1", 0, START_S + 2 * DAY_S)) == "Logged"
    assert {name for _, _, name in holder_names(lobby.db)} == {"Logged", "Rostered"}
