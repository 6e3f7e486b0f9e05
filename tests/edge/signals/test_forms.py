"""Every form of a log gives the clean file's signals, or a message that names the cause."""

import json
import zipfile
from datetime import date, datetime, time

import openpyxl
import pytest

from formats.tables import text, workbook
from protocol.errors import InputError
from tests.edge.signals.reading import HEADER, at, read

ROWS = [
    ("2026-11-02 08:00:04", "0072522", "Tür Süd", "granted"),
    ("2026-11-13 18:05:00", "18163", "north", "refused"),
]
CLEAN = HEADER + "".join(",".join(row) + "\n" for row in ROWS)


@pytest.fixture
def clean(tmp_path):
    signals = read(tmp_path / "clean.csv", CLEAN).signals
    assert [(s.start_s, s.end_s, s.badge, s.zone, s.result) for s in signals] == [
        (at(time), at(time), *rest) for time, *rest in ROWS
    ]
    return signals


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", ", ")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", ",\n", "\n,,,\n")),
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")),
        CLEAN.rstrip(),
        CLEAN.upper(),
        CLEAN.replace("result", "verdict"),
        CLEAN.replace("result", "event,status").replace(",granted", ",Card,granted").replace(",ref", ",Card,ref"),
        CLEAN.replace("result", "result,In/Out") + "2026-11-13 19:00:00,18163,north,granted,OUT\n",
        "sep=,\nAccess report\nDate:,2026-11-14,Card:,All\n\n" + CLEAN + "Total: 2\n",
        CLEAN.replace("granted\n", "granted\n" + HEADER),
        CLEAN.replace("0072522", "'0072522").replace("18163", '"=""18163"""'),
        CLEAN.replace(HEADER, '"Date/Time","Card\nNo.",Reader Name,Event Description\n'),
        HEADER + ",".join(ROWS[0]) + "\nresult,zone,id,time\n" + ",".join(reversed(ROWS[1])),
        "ID,Date,Time,Card,Door,Event\n1,02.11.2026,8:00:04,0072522,Tür Süd,Normal Verify Open\n"
        "2,13.11.2026,18:05:00,18163,north,Personnel Expired\n",
        "".join(json.dumps({"ts": at(t), "data": {"card": i, "door": z}, "result": r}) + "\n" for t, i, z, r in ROWS),
    ],
)
def test_text_gives_the_clean_result(tmp_path, clean, content):
    assert read(tmp_path / "log", content, known_zones=["north", "Tür Süd"]).signals == clean


def test_workbook_gives_the_clean_result_across_sheets(tmp_path, clean):
    book = openpyxl.Workbook()
    book.active.append(["Cover page"])
    first, second = book.create_sheet(), book.create_sheet()
    first.append(["Date", "Time", None, "Card", "Door", "Result"])
    first.append([date(2026, 11, 2), time(8, 0, 4), None, 72522, "Tür Süd", True])
    first["D2"].number_format = "0000000"
    second.append(["Time", "Card", "Door", "Result"])
    second.append([datetime.fromisoformat(ROWS[1][0]), 18163.0, "north", "Denied"])
    book.save(tmp_path / "log.xlsx")
    assert read(tmp_path / "log.xlsx").signals == clean


def test_attlog_needs_no_header(tmp_path):
    content = "       17\t2026-11-02 08:00:04\t1\t0\t1\t0\r\n      204\t2026-11-02 08:00:09\t1\t0\r\n"
    outcome = read(tmp_path / "1_attlog.dat", content, zone="gate")
    assert [(s.badge, s.zone, s.start_s % 60) for s in outcome.signals] == [("17", "gate", 4), ("204", "gate", 9)]


def test_an_accent_far_into_a_file_decides_its_encoding(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "CHUNK_BYTES", 256)
    content = HEADER + "2026-11-01 08:00:04,1,north,granted\n" * 20 + CLEAN.removeprefix(HEADER)
    assert read(tmp_path / "log", content.encode("cp1252")).signals[-2].zone == "Tür Süd"


def test_settings_override_columns_wording_and_zones(tmp_path):
    content = "Wann,Site,Nummer,Wo,Was\n2026-11-02 08:00:04,90,324,Reader 7,Welcome\n"
    columns = {"time": "Wann", "id": 3, "facility": "Site", "zone": "Wo", "result": "Was"}
    settings = {"card": "facility:card", "granted": ("welcome",), "zones": {"READER 7": "north", "Reader 8": "south"}}
    outcome = read(tmp_path / "log", content, columns=columns, **settings)
    assert [(s.badge, s.zone, s.result) for s in outcome.signals] == [("5898564", "north", "granted")]
    assert outcome.coverage[0].zones == ("north", "south")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,b\n1,2\n", "no column for `time` or `id` among 'a, b'"),
        ("time,id\n2026-11-02 08:00:04,1\n", "--zone"),
        (CLEAN.replace("18163", "1.2E+11"), r"line 3: a spreadsheet .* columns\.id"),
        (CLEAN.replace("2026-11-02", "02/11/2026").replace("2026-11-13", "03/11/2026"), "line 2: .*day_order"),
        (CLEAN.replace("2026-11-02", "30/10/2026").replace("2026-11-13", "11/13/2026"), "line 3: .*day_order"),
        (CLEAN.replace("Tür", '"Tür'), "line 2: a quotation mark"),
        ("time,id,zone,a,b\n2026-11-02 08:00:04,1,north,granted,denied", "which column says who was let in"),
        (CLEAN + "x" * 70_000, "line 4: longer than the limit"),
        (HEADER + "2026-11-02,1,north,granted\n", "no time of day.*No row could be used"),
        (b"PK\x03\x04 cut short", "not a whole XLSX"),
        (b"\xd0\xcf\x11\xe0", "old or password-protected"),
        (bytes(range(256)) * 9, "not a table"),
    ],
    ids=range(13),
)
def test_a_file_that_cannot_be_trusted_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path / "log", content)


def test_a_number_too_long_for_a_workbook_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(HEADER.split(","))
    book.active.append([ROWS[0][0], 1234567890123450000, "north", "granted"])
    book.save(tmp_path / "log.xlsx")
    with pytest.raises(InputError, match="line 2: a spreadsheet has rounded"):
        read(tmp_path / "log.xlsx")


def test_a_workbook_over_the_limit_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_UNPACKED_BYTES", 1_000_000)
    with zipfile.ZipFile(tmp_path / "log.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", " " * 2_000_000)
    with pytest.raises(InputError, match="unpacks to 2 MB, over the limit of 1 MB"):
        read(tmp_path / "log.xlsx")
