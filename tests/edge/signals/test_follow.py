import time
from datetime import datetime

import openpyxl
import pytest

from edge.signals.settings import LogSource
from edge.signals.sources import open_signals
from tests.edge.signals.reading import BERLIN, HEADER, Outcome, at
from tests.edge.signals.test_radius import record


class Script:
    """Stands for the stop event: each pause of the source runs the next step, with an idle look after each."""

    def __init__(self, steps):
        self.steps = [step for action in steps for step in (lambda: None, action)] + [lambda: None] * 2

    def is_set(self):
        return not self.steps

    def wait(self, _timeout_s):
        self.steps.pop(0)()


def follow(path, *steps, bookmarks=None, kept_hours=1e9, **settings):
    bookmarks = {} if bookmarks is None else bookmarks
    source = open_signals(LogSource(source=str(path), **settings), BERLIN, follow=True, kept_hours=kept_hours)
    batches = list(source.batches(Script(steps), dict(bookmarks)))
    bookmarks.update(batch.bookmark for batch in batches if batch.bookmark)
    return Outcome.of(batches)


def row(badge):
    return f"2026-11-02 08:{badge:02}:04,{badge},north,granted\n"


def append(path, text):
    with path.open("a") as file:
        file.write(text)


@pytest.fixture
def log(tmp_path):
    (tmp_path / "log.csv").write_text(HEADER + row(1))
    return tmp_path / "log.csv"


def test_a_row_is_read_once_it_has_its_line_end(log):
    outcome = follow(log, lambda: append(log, row(22)[:21]), lambda: append(log, row(22)[21:] + row(3)[:30]))
    assert (outcome.badges, outcome.problems) == (["1", "22"], [])


def test_it_vouches_from_the_first_row_to_the_last_and_no_further(log):
    last = follow(log, lambda: append(log, row(2))).coverage[-1]
    assert (last.source, last.since_s, last.until_s) == (
        "log.csv",
        at("2026-11-02 08:01:04"),
        at("2026-11-02 08:02:04"),
    )


def test_rotation_by_renaming_loses_no_row(log):
    def rotate():
        append(log, row(2).rstrip())
        log.rename(log.with_suffix(".1"))
        log.touch()

    outcome = follow(log, rotate, lambda: append(log, HEADER + row(3)))
    assert (outcome.badges, outcome.problems) == (["1", "2", "3"], [])


@pytest.mark.parametrize("badges", [[2], [2, 3, 4]])
def test_a_new_export_over_the_old_is_read_from_its_start(log, badges):
    outcome = follow(log, lambda: log.write_text(HEADER + "".join(map(row, badges))))
    assert outcome.badges == ["1", *map(str, badges)]


def test_a_log_that_begins_with_only_its_header_still_shows_its_results(log):
    log.write_text(HEADER.replace("result", "verdict"))
    (signal,) = follow(log, lambda: append(log, row(1).replace("granted", "denied"))).signals
    assert signal.result == "refused"


def test_a_long_log_is_read_on_from_where_it_was(log):
    append(log, row(2) * 300)
    outcome = follow(log, lambda: append(log, row(33)[:21]), lambda: append(log, row(33)[21:]))
    assert outcome.badges[300:] == ["2", "33"]


def test_a_restart_sends_only_what_is_new(log):
    bookmarks = {}
    follow(log, bookmarks=bookmarks)
    append(log, row(2))
    assert follow(log, bookmarks=bookmarks).badges == ["2"]
    log.write_text(HEADER + row(3) + row(2) + row(4))
    assert follow(log, bookmarks=bookmarks).badges == ["3", "2", "4"]


def test_a_bad_file_is_reported_once_and_blocks_no_other(log):
    book = openpyxl.Workbook()
    for line in (HEADER, row(3)):
        book.active.append(line.strip().split(","))
    half = log.with_name("export.xlsx")
    outcome = follow(
        log.parent, lambda: half.write_bytes(b"PK\x03\x04"), lambda: append(log, row(2)), lambda: book.save(half)
    )
    assert outcome.badges == ["1", "2", "3"]
    assert len(outcome.problems) == 1


def test_a_promised_delay_vouches_for_silence_across_a_rotation(log):
    log.write_text(f"{HEADER}{datetime.fromtimestamp(time.time() - 600, BERLIN).isoformat()},1,north,granted\n")
    outcome = follow(log, lambda: log.rename(log.with_suffix(".1")), lambda: log.write_text(HEADER), delay_s=10)
    first, second = (
        [span for span in outcome.coverage if span.since_s == since_s]
        for since_s in sorted({span.since_s for span in outcome.coverage})
    )
    assert first[-1].until_s == second[0].since_s < second[-1].until_s <= time.time() - 10
    assert second[-1].zones == ("north",)


def test_a_log_older_than_the_faces_is_told_so(log):
    log.write_text(f"{HEADER}2020-01-01 08:00:04,1,north,granted\n")
    (problem,) = follow(log, kept_hours=72).problems
    assert "more than 72 hours old" in problem


def test_radius_records_are_followed_in_halves(tmp_path):
    (detail := tmp_path / "detail").write_text(record("Start", 0))
    stop = record("Stop", 900)
    outcome = follow(detail, lambda: append(detail, stop[:90]), lambda: append(detail, stop[90:]), zone="north")
    assert [signal.end_s - signal.start_s for signal in outcome.signals] == [900]


def test_a_promise_covers_a_quiet_door_after_a_restart(log):
    log.write_text(HEADER + row(1).replace("north", "vault"))
    follow(log, bookmarks=(bookmarks := {}), delay_s=10)
    log.write_text(HEADER + row(2))
    assert follow(log, bookmarks=bookmarks, delay_s=10).coverage[-1].zones == ("north", "vault")
