"""Logs in the layouts of common systems. They were written after published descriptions; none is a vendor's export."""

from pathlib import Path

import pytest

from protocol.errors import InputError
from protocol.messages import NO_CARD
from tests.edge.signals.reading import HEADER, at, read

LOGS = Path(__file__).parent / "logs"
T = "2026-11-02 08:00:0"


def swipes(outcome):
    """Each ID, with a minus if it was refused."""
    assert outcome.problems == []
    return ["-" * (signal.result == "refused") + signal.badge for signal in outcome.signals]


@pytest.mark.parametrize(
    ("name", "expected", "holders"),
    [
        ("1_attlog.dat", ["17", "18"], ["", ""]),
        ("panel-events.csv", ["4711", "4712", "4713", NO_CARD, "-4715", "-4799"], ["A", "B", "C", "", "E", ""]),
        ("door-activity.csv", ["10149", "-82420"], ["Holder A", "Holder B"]),
        ("latestlog.json", ["a1b2c3d4", "-0badcafe", "-11223344", NO_CARD], ["Holder A", "", "Holder C", ""]),
        ("controller-table.csv", ["8100017", "-8100099"], ["", ""]),
        ("biometric-events.csv", ["17", "18", "-19"], ["Holder A", "Holder B", "Holder C"]),
    ],
)
def test_files(name, expected, holders):
    outcome = read(LOGS / name, zone="door")
    assert swipes(outcome) == expected
    assert [signal.holder_name for signal in outcome.signals] == holders
    assert outcome.signals[0].start_s % 86_400 == at("2026-11-02 08:00:04") % 86_400


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            f"Date/time,User,Token number,Where,Event,Details\n{T}1,A,71,Front (In),Access permitted - token only,\n"
            f"{T}2,B,,Front (In),Access permitted - PIN only,\n{T}3,A,71,Front (Out),Access permitted - token only,\n"
            f"{T}4,,99,Front (In),Access denied - invalid token,Token not found\n",
            ["71", NO_CARD, "-99"],
        ),
        (
            f"Person ID,Name,Time,Attendance Status,Attendance Check Point\n'042,A,{T}1,Check-in,Door1_Entrance\n"
            f"'042,A,{T}2,Check-out,Door1_Entrance Reader1\n'043,B,{T}3,None,Door1_Exit Card Reader2\n",
            ["042"],
        ),
        (f"No\tEnNo\tName\tINOUT\tMode\tDateTime\n1\t5\t\t0\t0\t{T}1\n2\t5\t\t1\t0\t{T}2\n", ["5"]),
        (f"AC-No.,Name,Time,State\n5,A,{T}1,C/In\n5,A,{T}2,C/Out\n", ["5"]),
        (f"USERID,CHECKTIME,CHECKTYPE\n5,{T}1,I\n5,{T}2,O\n", ["5"]),
        (
            f"Cardno,Pin,DoorID,EventType,InOutState,Time\n7,1,1,0,0,{T}1\n7,1,1,0,1,{T}2\n8,0,1,27,0,{T}3\n"
            f"0,2,1,14,0,{T}4\n0,0,1,202,2,{T}5\n",
            ["7", "-8", NO_CARD],
        ),
        (
            f"Timestamp,Granted,Door,Direction,CardNumber,Reason\n{T}1,1.0,1,1.0,0,44.0\n{T}2,1,1,1,0,23\n{T}3,1,1,1,7,1\n",
            [NO_CARD, "7"],
        ),
        (
            f"MessageUTC,MessageType,CardNumber,Door,Direction\n{T}1,CardAdmitted,7,D,InDirection\n"
            f"{T}2,CardRejected,8,D,InDirection\n{T}3,CardAdmitted,7,D,OutDirection\n",
            ["7", "-8"],
        ),
        (
            f"EVENT_TIME_UTC,CARDNUM,READERDESC,EVDESCR\n{T}1,7,D,Access Granted\n{T}2,8,D,Inactive Badge\n",
            ["7", "-8"],
        ),
        (f"time,card,allowed\n{T}1,7,Y\n{T}2,8,N\n", ["7", "-8"]),
        (f"time,card,denied\n{T}1,7,false\n{T}2,8,true\n", ["7", "-8"]),
        (f"time,card,event,result\n{T}1,,Door closed,OK\n{T}2,7,Remote unlock,OK\n{T}3,7,Card,OK\n", [NO_CARD, "7"]),
        (f"time,card,event\n{T}1,7,Access granted\n{T}2,7,Door opened\n", ["7"]),
        (f'[\n {{"at": "{T}1", "card": {{"number": "07"}}, "granted": true}},\n {{"at": "{T}2"}}\n]', ["07"]),
        (
            f"Name,No.,Date/Time,Status,ID Number,VerifyCode,CardNo\nA,21,{T}1,C/In,,FP,\nA,21,{T}2,C/Out,,FP,\n",
            ["21"],
        ),
        (f"Time,Card No.,Person ID,Event Type\n{T}1,,17,Authenticated via Face\n", ["17"]),
        (
            "Id,Date and Time,Event message,Description #1,Card number\n"
            "1,2026.11.02. 8:00:01,Access granted,Door #1,00215:00001\n",
            ["00215:00001"],
        ),
        (f"time,card,event,IO\n{T}1,7,granted,IN\n{T}2,8,granted,OUT\n", ["7"]),
        (f"time,card,Valid\n{T}1,7,Yes\n{T}2,8,No\n", ["7", "-8"]),
        (f"time,card,Valid\n{T}1,7,2027-01-01\n", ["7"]),
        (f"time,card,Error\n{T}1,7,\n{T}2,8,Card expired\n", ["7", "-8"]),
        (f"time,card,result,event\n{T}1,7,Success,Card unlock\n{T}2,8,Success,Access Denied\n", ["7", "-8"]),
        (f"time,card,event,details\n{T}1,7,granted,\n{T}2,,Door opened,With network instruction\n", ["7", NO_CARD]),
        (f"time,card,door,reader\n{T}1,7,Door,Door - IN\n{T}2,8,Door,Door - OUT\n", ["7"]),
    ],
    ids=range(24),
)
def test_other_layouts(tmp_path, content, expected):
    assert swipes(read(tmp_path / "log", content, zone="door")) == expected


def test_directions_in_unknown_codes_need_the_exits_listed(tmp_path):
    content = f"time,card,direction\n{T}1,7,2\n{T}2,8,1\n"
    with pytest.raises(InputError, match=r"'direction' has codes such as 2.*exits = "):
        read(tmp_path / "log", content, zone="door")
    assert read(tmp_path / "log", zone="door", exits=("1",)).badges == ["7"]


@pytest.mark.parametrize(
    ("reader", "settings", "enters"),
    [
        *((name, {}, False) for name in ("Lobby-Out", "LOBBY OUT 2", "LobbyExit", "Ausgang Nord", "Main Entry (Out)")),
        *((name, {}, True) for name in ("Lobby-In", "Fire Exit", "South", "Out Patients", "Yard In/Out")),
        ("Lobby-Out", {"zones": {"Lobby-In": "lobby", "Lobby-Out": "lobby"}}, False),
        ("North Exit", {"zones": {"North Exit": "north"}}, True),
        ("North Exit", {"known_zones": ["north exit"]}, True),
        ("North Exit", {"exits": ()}, True),
        ("Reader 2", {"exits": ("reader 2",)}, False),
    ],
)
def test_exit_readers(tmp_path, reader, settings, enters):
    outcome = read(tmp_path / "log", f"{HEADER}{T}1,1,Lobby-In,granted\n{T}2,2,{reader},granted\n", **settings)
    assert outcome.badges == ["1", "2"][: 1 + enters]


def test_the_reader_of_a_watched_door_is_not_judged_by_the_doors_name(tmp_path):
    content = f"time,card,door,reader\n{T}1,7,North Exit,North Exit Reader 1\n"
    assert read(tmp_path / "log", content, known_zones=["north exit"]).badges == ["7"]


def test_a_success_that_may_not_be_an_entry_is_reported_until_it_is_listed(tmp_path):
    content = f"time,card,result,event\n{T}1,7,Success,Card unlock\n{T}2,8,Success,Card added\n"
    assert "unknown wording 'Success Card added'" in read(tmp_path / "log", content, zone="door").problems[0]
    assert swipes(read(tmp_path / "log", zone="door", ignored=("Success Card added",))) == ["7"]


def test_two_entries_with_no_card_in_one_minute_let_two_in(tmp_path):
    rows = "".join(f"2026-11-02 08:00,,{name},Fingerprint verified\n" for name in "AB")
    first, second = read(tmp_path / "log", "time,card,name,event\n" + rows, zone="door").signals
    assert first.name != second.name
    assert (first.badge, first.holder_name) == (NO_CARD, "")


def test_a_log_in_which_nobody_has_a_card_is_reported(tmp_path):
    rows = "".join(f"{T}{second},,{second},granted\n" for second in range(10))
    assert "no entry has an ID" in read(tmp_path / "log", "time,card,who,event\n" + rows, zone="door").problems[0]


def test_a_log_of_nothing_but_exits_is_reported(tmp_path):
    rows = "".join(f"17\t{T}{second}\t1\t1\n" for second in range(10))
    assert "every swipe is an exit" in read(tmp_path / "attlog.dat", rows, zone="door").problems[0]
    assert len(read(tmp_path / "attlog.dat", zone="door", exits=()).signals) == 10


def test_swipes_that_are_only_logged_as_the_door_opening_are_reported(tmp_path):
    with pytest.raises(InputError, match="unknown wording 'Door unlocked'"):
        read(tmp_path / "log", f"{HEADER}{T}1,1,north,Door unlocked\n")


def test_the_advice_is_about_the_missing_column(tmp_path):
    with pytest.raises(InputError, match=r"no column for `time`.*columns\.time"):
        read(tmp_path / "log", f"Moment,Card\n{T}1,1\n")
