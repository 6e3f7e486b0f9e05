"""When recordings start, from paths in the layouts that recorders write."""

from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from edge.video.recordings.listing import find_recordings
from edge.video.recordings.recording import Recording
from protocol.errors import InputError
from tests.edge.video.footage import camera

BERLIN = ZoneInfo("Europe/Berlin")


def at(text):
    return datetime.fromisoformat(text if "T" in text else f"2026-11-02T{text}").timestamp()


@pytest.fixture
def listed(tmp_path_factory):
    """Lists files of the given names, each ten seconds long."""

    def find(names, source="", created=None, **settings):
        folder = tmp_path_factory.mktemp("door")
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(name.replace(" copy", ""))

        def probe(paths):
            return [Recording(path, duration_s=10, created_s=created and at(created)) for path in paths]

        return find_recordings(camera(folder / source, **settings), BERLIN, probe)

    return find


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("2026-11-02_08-00-05", "08:00:05+01:00"),
        ("VID_20261102_080005", "08:00:05+01:00"),
        ("ch01_20261102080005_20261102081005", "08:00:05+01:00"),
        ("ch1_01_2026_11_02_08_00_05", "08:00:05+01:00"),
        ("Camera 2 2026.11.02 - 08.00.05", "08:00:05+01:00"),
        ("RecM01_DST20261102_080005_080130_6D28808_1A468F9", "08:00:05+01:00"),
        ("door 2026-11-02 08-00", "08:00:00+01:00"),
        ("2026-11-2-8-00-05", "08:00:05+01:00"),
        ("2026-11-02T08 00 05", "08:00:05+01:00"),
        ("Door - 2026-11-02, 08h00m05s", "08:00:05+01:00"),
        ("2026年11月02日08时00分05秒", "08:00:05+01:00"),
        ("A261102_080005_080020", "08:00:05+01:00"),
        ("20261102-ch3-080005", "08:00:05+01:00"),
        ("PXL_20261102_080005123", "08:00:05.123+01:00"),
        ("20261102T080005.25Z", "08:00:05.25+00:00"),
        ("2026-11-02 08.00.05 UTC", "08:00:05+00:00"),
        ("2026-11-02T08:00:05-05:00", "08:00:05-05:00"),
        ("2026-11-02T08_00_05+00_00", "08:00:05+00:00"),
        ("Door (a1b2) - 2026-11-02 - 08.00.05-0500", "08:00:05-05:00"),
        ("2026-11-02_08-00-05+0530", "08:00:05+05:30"),
        ("2026-11-02_08-00-05-0007", "08:00:05+01:00"),
        ("2026-11-02_08.00.05-08.05.00", "08:00:05+01:00"),
        ("2026-11-02_08:00:05-08:30:00", "08:00:05+01:00"),
        ("Recording 2026-11-02 at 8.00.05 PM", "20:00:05+01:00"),
        ("Door - 11-23-2026, 1.30.10pm", "2026-11-23T13:30:10+01:00"),
        ("Door - 11-23-2026, 12.10.11am", "2026-11-23T00:10:11+01:00"),
        ("Door 11-23-2026, 8.10.11 EST - 11-23-2026, 8.15.00 EST", "2026-11-23T08:10:11-05:00"),
        ("Door 11-23-2026, 8.10.11 GMT+2 - 11-23-2026, 8.15.00 GMT+2", "2026-11-23T08:10:11+02:00"),
        ("23-11-2026_10-11-12_23-11-2026_10-12-00", "2026-11-23T10:11:12+01:00"),
        ("23112026_080005", "2026-11-23T08:00:05+01:00"),
        ("02.11.2026 08.00.05", "08:00:05+01:00"),
        ("door 02-Nov-2026 08-00-05", "08:00:05+01:00"),
        ("November 2, 2026 at 8.00.05 AM", "08:00:05+01:00"),
        ("1793602805", "08:00:05+01:00"),
        ("front-1793602805.25-0lbwng", "08:00:05.25+01:00"),
        ("1793602805250_1793602865000", "08:00:05.25+01:00"),
        ("2026-11-02/07/door/30.10", "07:30:10+00:00"),
        ("2026-11/02/07/door/30.10", "07:30:10+01:00"),
        ("2026-11-02/08-00-05", "08:00:05+01:00"),
        ("2026-11-02/08-30", "08:30:00+01:00"),
        ("20261102/door/080005", "08:00:05+01:00"),
        ("2026/11/02/080005_080105", "08:00:05+01:00"),
        ("2026/11/02/08/30/05", "08:30:05+01:00"),
        ("2026-11-02/001/dav/08/08.00.05-08.05.00[M][0@0][0]", "08:00:05+01:00"),
        ("record/20261102/08/30", "08:30:00+01:00"),
        ("2026Y11M02D08H/E130M05S55", "08:30:05+01:00"),
        ("2026110208/30M05S", "08:30:05+01:00"),
        ("2026-11-02_08-00-05/video", "08:00:05+01:00"),
        ("export 2026-12-24/2026-11-02/08-00-05", "08:00:05+01:00"),
    ],
)
def test_a_path_gives_its_time_whatever_the_container_says(listed, name, expected):
    (recording,) = listed([f"{name}.mp4"], created="2027-01-01T12:00Z")
    assert recording.start_s == pytest.approx(at(expected), abs=1e-3)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("02-11-2026_08-00-05", "day_order"),
        ("2026-10-25_02-30-00", "clocks change"),
        ("2026-03-29_02-30-00", "clocks change"),
        ("2026-19-02_08-00-05", "cannot be read"),
        ("door 8.00.05", "cannot be read"),
        ("2026-11-02", "different days"),
        ("2026-11-02_08-75-05", "different days"),
    ],
)
def test_a_time_that_is_in_doubt_is_never_replaced_by_the_containers(listed, name, cause):
    with pytest.raises(InputError, match=cause):
        listed([f"{name}.mp4"], created="2027-01-01T12:00Z")


@pytest.mark.parametrize(
    ("names", "settings", "expected"),
    [
        (["2026-10-25_02-30-00"], {"created": "2026-10-25T01:30Z"}, "2026-10-25T02:30+01:00"),
        (["2026-10-25_02-30-00"], {"created": "2026-10-25T00:31Z"}, "2026-10-25T02:30+02:00"),
        (["02-11-2026_08-00-05"], {"created": "07:00:05Z"}, "08:00:05+01:00"),
        (["02-11-2026_08-00-05"], {"day_order": "day-first"}, "08:00:05+01:00"),
        (["11-02-2026_08-00-05", "11-23-2026_08-00-05"], {}, "08:00:05+01:00"),
        (["2026-11-02_08-00-05-0100", "2026-11-02_09-00-05-0101"], {}, "08:00:05+01:00"),
        (["2026-11-02/07/door/30.10"], {"timezone": BERLIN}, "07:30:10+01:00"),
        (["2026-11-02/07/door/30.10"], {"source": "2026-11-02/07/door"}, "07:30:10+00:00"),
        (["2026-11-02/IMG_1234"], {"created": "07:00:05Z"}, "08:00:05+01:00"),
        (["2026-11-02/12/12-video"], {"created": "07:00:05Z"}, "08:00:05+01:00"),
        (["2026-11-02/000001"], {"created": "07:00:05Z"}, "08:00:05+01:00"),
    ],
)
def test_other_evidence_settles_a_doubt(listed, names, settings, expected):
    assert listed([f"{name}.mp4" for name in names], **settings)[0].start_s == at(expected)


@pytest.mark.parametrize(
    ("names", "expected_s"),
    [
        (["part9", "part10"], [0, 10]),
        (["cam_1", "cam_2"], [0, 10]),
        (["cam-20261102-080000", "cam-20261102-090000"], [0, 3600]),
        (["2026-11-02/000001", "2026-11-02/000002"], [0, 10]),
        (["2026-11-02/07/door/00.00", "2026-11-02/07/door/30.10"], [0, 1810]),
        (["Door - 11-23-2026, 8.00.00am", "Door - 11-23-2026, 1.30.10pm"], [0, 19810]),
    ],
)
def test_start_joins_plain_names_end_to_end_and_keeps_the_spacing_of_times(listed, names, expected_s):
    start = datetime.fromisoformat("2026-12-01T08:00Z")
    found = listed([f"{name}.mp4" for name in names], start=start)
    assert [each.start_s - start.timestamp() for each in found] == expected_s


@pytest.mark.parametrize(
    "names",
    [["08.00.00", "08.30.10"], ["07/00.00", "07/30.10"], ["080000", "093010"], ["2026-11-02/a", "2026-11-03/a"]],
)
def test_start_does_not_join_what_looks_like_times(listed, names):
    with pytest.raises(InputError, match="`start` cannot place"):
        listed([f"{name}.mp4" for name in names], start=datetime.fromisoformat("2026-12-01T08:00Z"))


@pytest.mark.parametrize(
    ("names", "pattern"),
    [
        (["2026-11-02/07/door/00.00", "2026-11-02/07/yard/30.00"], "*/*/door"),
        (["ch01_20261102080000", "ch02_20261102090000"], "ch01_*"),
        (["a/Door 2026-11-02_08-00-00", "a/Yard 2026-11-02_08-00-02"], "**/Door*.mp4"),
    ],
)
def test_several_cameras_in_one_folder_are_refused_and_a_pattern_picks_one(listed, names, pattern):
    names = [f"{name}.mp4" for name in names]
    with pytest.raises(InputError, match="with a pattern"):
        listed(names)
    assert [Path(each.name).parts[1:] for each in listed(names, pattern)] == [Path(names[0]).parts]


def test_time_that_two_recordings_share_is_watched_once(listed):
    found = listed(["2026-11-02_08-00-00.mp4", "2026-11-02_08-00-00 copy.mp4", "2026-11-02_08-00-07.mp4"])
    assert [(each.watched_from_s - at("08:00+01:00"), each.joined) for each in found] == [
        (0, False),
        (10, True),
    ]
