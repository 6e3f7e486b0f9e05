import pytest

from tests.edge.signals.reading import at, read

START_S = at("2026-11-02 08:00:00")
ZONES = {"aa:bb:cc:dd:ee:01": "north", "AABBCCDDEE02": "south"}


def record(status, after_s, user="holder.a", point=1, session="A1", length_s=None, delay_s=0):
    return (
        f'Mon Nov  2 08:00:00 2026\n\tAcct-Session-Id = "{session}"\n\tUser-Name = "{user}"\n'
        f'\tAcct-Status-Type = {status}\n\tCalled-Station-Id = "AA-BB-CC-DD-EE-0{point}:staff"\n'
        f"\tAcct-Session-Time = {after_s if length_s is None else length_s}\n\tAcct-Delay-Time = {delay_s}\n"
        f"\tTimestamp = {START_S + after_s + delay_s:.0f}\n\n"
    )


def pieces(tmp_path, *records):
    signals = read(tmp_path / "detail", "".join(records), zones=ZONES).signals
    assert {signal.kind for signal in signals} <= {"wifi"}
    return [(signal.zone, signal.start_s - START_S, signal.end_s - START_S) for signal in signals]


def test_a_session_goes_as_consecutive_pieces(tmp_path):
    records = record("Start", 0), record("Interim-Update", 600, delay_s=7), record("Stop", 900), record("Stop", 900)
    assert pieces(tmp_path, *records) == [("north", 0, 600), ("north", 600, 900)]


def test_a_lost_stop_ends_the_session_at_its_last_record(tmp_path):
    assert pieces(tmp_path, record("Start", 0), record("Interim-Update", 600)) == [("north", 0, 600)]
    assert pieces(tmp_path, record("Start", 0)) == [("north", 0, 60)]


def test_a_lost_start_is_worked_out_from_the_length(tmp_path):
    assert pieces(tmp_path, record("Stop", 900, length_s=300)) == [("north", 600, 900)]


def test_a_file_that_begins_within_a_session_repeats_none_of_it(tmp_path):
    assert pieces(tmp_path, record("Interim-Update", 600), record("Stop", 900)) == [("north", 600, 900)]


def test_the_time_around_a_roam_belongs_to_no_zone(tmp_path):
    records = record("Start", 0), record("Interim-Update", 600, point=2), record("Stop", 900, point=2)
    assert pieces(tmp_path, *records) == [("north", 0, 60), ("south", 600, 900)]


@pytest.mark.parametrize("user", ["anonymous", "Anonymous@example.org", "", "host/laptop", "02-00-5e-10-00-01"])
def test_only_a_signed_in_person_counts(tmp_path, user):
    assert pieces(tmp_path, record("Start", 0, user), record("Stop", 60, user)) == []


def test_an_access_point_outside_the_zones_gives_nothing(tmp_path):
    assert pieces(tmp_path, record("Start", 0, point=3), record("Stop", 60, point=3)) == []


def test_a_record_with_only_its_date_line_is_in_local_time(tmp_path):
    content = 'Mon Nov  2 08:00:00 2026\n\tUser-Name = "holder.a"\n\tAcct-Status-Type = Start'
    outcome = read(tmp_path / "detail", content, zone="lobby")
    assert [(s.badge, s.zone, s.start_s) for s in outcome.signals] == [("holder.a", "lobby", START_S)]
    assert [span.role for span in outcome.coverage] == ["wifi"]
