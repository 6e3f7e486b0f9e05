import random

import pytest

from edge.signals.settings import LogSource
from formats.access.cards import read_card, read_unpadded_card
from formats.access.wording import Wording
from tests.edge.signals.reading import HEADER, at, read


@pytest.mark.parametrize(
    ("meaning", "phrases"),
    [
        ("granted", ["Access permitted - token only", "Normal Verify Open", "AccessGranted", "GRANTED."]),
        ("granted", ["Card plus Fingerprint Open", "Authenticated via Face", "Door opened: key", "Zutritt gewährt"]),
        ("granted", ["Local Grant - Door used", "Legal Card Authenticated", "swipe valid", "Check-in"]),
        ("refused", ["Invalid Badge", "Personnel Expired", "Access not granted", "Unauthorised", "Access denied: PIN"]),
        ("refused", ["Anti-Passback", "Password Error", "not in allowed time period", "Face Authentication Failed"]),
        ("refused", ["Too Short Punch Interval", "Access denied - valid card", "Card not found", "Nicht berechtigt"]),
        ("released", ["Remote Opening", "Access Granted (Remote)", "Door opened by operator", "Intercom unlock"]),
        ("no entry", ["Access Granted No Entry Made", "Exit granted", "Exit button Open", "push button ok", "C/Out"]),
        ("ignored", ["Door Forced Open", "Remote Closing", "Card added", "Opening Timeout", "Door held open"]),
        (None, ["Access granted under duress", "Access granted, door held", "Granted: anti-passback", "1", ""]),
    ],
)
def test_wording(meaning, phrases):
    assert {Wording(LogSource(source="log")).meaning(phrase) for phrase in phrases} == {meaning}


@pytest.mark.parametrize(
    ("text", "spelling"),
    [
        *(("5898564", "text"), ("0005898564", "decimal"), ("90:324", "facility:card"), ("09000324", "3+5-digits")),
        *(("5A0144", "hex"), ("44:01:5a", "hex-reversed"), ("5898564.0", "text"), ("5.898564E+06", "text")),
    ],
)
def test_spellings_of_one_card(text, spelling):
    assert read_card(text, spelling) == "5898564"


@pytest.mark.parametrize("size", [4, 7])
def test_a_uid_without_its_leading_zeros_never_gives_another_cards_number(size):
    generator, told = random.Random(size), 0
    for _ in range(2000):
        uid = b"\4"[: size == 7] + generator.randbytes(size - (size == 7))
        printed, number = "".join(f"{byte:x}" for byte in uid), str(int.from_bytes(uid))
        if len(printed) == 10:  # four short bytes of seven look like a 125 kHz tag
            continue
        badge = read_unpadded_card(printed, "hex", ())
        assert badge in (number, f"unpadded:{printed}")
        assert read_unpadded_card(printed, "hex", [uid.hex(":")]) == number
        told += badge == number
    assert told > 1300


@pytest.mark.parametrize("text", ["#N/A", "#DIV/0!", "#NAME?", "NaN"])
def test_a_spreadsheets_error_is_no_id(text):
    assert (read_card(text, "text"), read_card("#17", "text")) == ("", "#17")


def test_a_hex_id_is_not_taken_for_a_rounded_number():
    assert read_card("12E11", "text") == "12E11"


def test_overlapping_exports_give_the_same_names(tmp_path):
    first = read(tmp_path / "a.csv", HEADER + "2026-11-02 08:00:04.250,1,north,granted\n2026-11-02 08:00:04,2,north,ok")
    second = read(tmp_path / "b.csv", "Card;Door;When\n1;north;2026-11-02T07:00:04Z\n")
    assert first.signals[0].name == second.signals[0].name != first.signals[1].name


def test_coverage_spans_every_zone_and_breaks_at_a_missing_day(tmp_path):
    rows = [f"2026-11-0{day} 08:00:04,1,{zone},granted\n" for day, zone in ((2, "north"), (3, "north"), (5, "south"))]
    spans = read(tmp_path / "log", HEADER + "".join(rows)).coverage
    assert [(span.zones, span.since_s, span.until_s) for span in spans] == [
        (("north", "south"), at("2026-11-02 07:59:04"), at("2026-11-03 08:01:04")),
        (("north", "south"), at("2026-11-05 07:59:04"), at("2026-11-05 08:01:04")),
    ]


@pytest.mark.parametrize(
    ("row", "reason", "south_too"),
    [
        ("2026-11-02 09:00:01,77777,north,Card 77777 pondered", "unknown wording 'Card … pondered'", False),
        ("2026-11-02 09:00:01,77777,,granted", "no zone", True),
        ("2026-11-02 09:6,77777,north,granted", "unreadable time", True),
        ("2026-11-02 09:00:01,77777,north, east,granted", "do not fit the header", True),
    ],
)
def test_a_row_that_may_be_a_swipe_is_reported_and_not_vouched_for(tmp_path, row, reason, south_too):
    content = f"{HEADER}2026-11-02 08:00:01,1,north,granted\n{row}\n2026-11-02 10:00:01,2,south,granted\n"
    outcome = read(tmp_path / "log", content)
    assert outcome.badges == ["1", "2"]
    assert reason in outcome.problems[0]
    assert "77777" not in outcome.problems[0]
    assert not outcome.vouches("north", at("2026-11-02 09:00:05"))
    assert outcome.vouches("south", at("2026-11-02 09:00:05")) != south_too
    assert outcome.vouches("north", at("2026-11-02 10:00:50"))


def test_door_events_are_skipped_and_still_vouched_for(tmp_path):
    outcome = read(tmp_path / "log", f"{HEADER}2026-11-02 08:00:01,,north,Relay 2 on\n2026-11-02 09:00:01,1,north,ok\n")
    assert (outcome.badges, outcome.problems) == (["1"], [])
    assert outcome.vouches("north", at("2026-11-02 08:00:01"))


def test_a_folder_of_exports_does_not_vouch_between_them(tmp_path):
    for day in (2, 3):
        (tmp_path / f"{day}.csv").write_text(f"{HEADER}2026-11-0{day} 08:00:01,{day},north,granted\n")
    (tmp_path / "~$2.csv").write_text("a lock file")
    for outcome in (read(tmp_path), read(tmp_path / "?.csv")):
        assert outcome.badges == ["2", "3"]
        assert not outcome.vouches("north", at("2026-11-02 20:00:00"))
