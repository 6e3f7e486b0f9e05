from contextlib import closing
from zoneinfo import ZoneInfo

import pytest

from central.config.policy import Privacy
from central.privacy.audit import AuditContext
from central.privacy.erasure import erase
from central.roster.file import load_roster, read_roster
from central.store.database import counter, open_store
from cli.site import Site
from protocol.errors import InputError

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


def test_loading_again_changes_nothing_and_restores_nobody_erased(site, tmp_path):
    with closing(open_store(tmp_path / "state")) as db:
        load_roster(db, site.roster, site.timezone)
        load_roster(db, site.roster, site.timezone)
        assert counter(db, "decisions") == 1
        erase(AuditContext(db, tmp_path / "state", site.policy, "test", JULY_S + 1e7), "4713")
        load_roster(db, site.roster, site.timezone)
        assert {badge for (badge,) in db.execute("SELECT badge FROM roster")} == {"04711", "holder.b"}
