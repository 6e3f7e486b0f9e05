import shutil
import threading
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import cv2
import pytest

from edge.video.placement import check_camera
from edge.video.recordings.listing import find_recordings
from edge.video.recordings.names import named_time_s
from edge.video.sources import open_camera
from protocol.errors import InputError
from tests.edge.video.footage import START_S, STEM, builtin, camera, filmed, problems, tracks, watch, write
from tests.scenes import START, Walk

FRAMES = filmed([Walk(0, 1)], 5)


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write(tmp_path_factory.mktemp("clip") / f"{STEM}.mp4", FRAMES)


@pytest.mark.parametrize(
    ("stem", "expected"),
    [
        ("2026-11-02_08-00-05", "08:00:05+01:00"),
        ("VID_20261102_080005", "08:00:05+01:00"),
        ("ch01_20261102080005_20261102081005", "08:00:05+01:00"),
        ("Camera 2 2026.11.02 - 08.00.05", "08:00:05+01:00"),
        ("20261102T080005.25Z", "08:00:05.25+00:00"),
        ("PXL_20261102_080005123", "08:00:05.123+01:00"),
        ("2026-11-02T08:00:05-05:00", "08:00:05-05:00"),
        ("2026-11-02_08-00-05-0100", "08:00:05+01:00"),
        ("Recording 2026-11-02 at 8.00.05 PM", "20:00:05+01:00"),
        ("door 2026-11-02 08-00", "08:00:00+01:00"),
        ("2026-11-02", None),
        ("2026-19-02_08-00-05", None),
        ("02-11-2026_08-00-05", None),
    ],
)
def test_a_name_gives_its_time_or_none(stem, expected):
    time_s = expected and datetime.fromisoformat(f"2026-11-02T{expected}").timestamp()
    assert named_time_s(stem, ZoneInfo("Europe/Berlin")) == time_s


def test_the_start_is_the_cameras_else_the_names_else_the_containers(tmp_path):
    def start_s(path, **settings):
        return find_recordings(camera(path, **settings), UTC)[0].start_s

    created = write(
        tmp_path / "a.mp4",
        FRAMES[:2],
        prepare=lambda file, _: file.metadata.update(creation_time="2020-01-01T00:00:00Z"),
    )
    named = shutil.copy(created, tmp_path / f"{STEM}.mp4")
    assert start_s(created) == datetime(2020, 1, 1, tzinfo=UTC).timestamp()
    assert start_s(named) == START_S
    assert start_s(named, start=datetime.fromisoformat("1999-01-01T00:00")) == 915148800
    with pytest.raises(InputError, match="give the camera start = "):
        start_s(write(tmp_path / "b.mp4", FRAMES[:2]))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (None, "No such file"),
        (lambda whole: b"", "empty"),
        (lambda whole: whole[: len(whole) // 2], "truncated"),
        (lambda whole: b"time,id\n" * 400, "not a video"),
        (lambda whole: b"ffconcat version 1.0\nfile other.mp4\n", "not a video"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, clip, spoil, cause):
    path = tmp_path / clip.name
    if spoil:
        path.write_bytes(spoil(clip.read_bytes()))
    with pytest.raises(InputError, match=f"{STEM}.mp4: .*{cause}"):
        watch(path)


def test_a_bare_stream_is_refused_rather_than_timed_by_guess(tmp_path):
    with pytest.raises(InputError, match="no time stamps"):
        watch(write(tmp_path / f"{STEM}.h264", FRAMES))


@pytest.mark.parametrize(("suffix", "options"), [(".mkv", {}), (".gif", {"codec": "gif", "pixels": "gray"})])
def test_a_file_cut_short_keeps_the_passages_before_the_cut(tmp_path, suffix, options):
    path = write(tmp_path / f"{STEM}{suffix}", filmed([Walk(0, 1), Walk(1, 9)], 12), **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    batches = watch(path)
    assert len(tracks(batches)) == 1
    assert ["truncated" in problem for problem in problems(batches)] == [True]


def test_one_bad_clip_loses_nothing_else_and_strays_are_passed_over(tmp_path, clip):
    (tmp_path / "monday").mkdir()
    shutil.copy(clip, tmp_path / "monday" / f"{STEM} ü#%d.MP4")
    for name in ("2026-03-01_08-00-00.mp4", "._hidden.mp4", "notes.txt", "preview.jpg"):
        (tmp_path / name).touch()
    batches = watch(tmp_path)
    assert len(tracks(batches)) == 1
    assert ["empty" in problem for problem in problems(batches)] == [True]


def test_someone_who_spans_two_clips_owes_one_swipe(tmp_path):
    frames = filmed([Walk(0, 2, duration_s=4)], 8)
    write(tmp_path / "part9.mp4", frames[:40])
    write(tmp_path / "part10.mp4", [(time_s - 4, picture) for time_s, picture in frames[40:]])
    found = tracks(watch(tmp_path, start=START))
    assert [(round(track.start_s - START_S), track.entering) for track in found] == [(2, True), (4, False)]


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        (lambda index: f"frame{index}.png", {"start": START, "fps": 10}),
        (lambda index: f"20260302_0800{index / 10:06.3f}.jpg", {}),
        (lambda index: f"202603020800{index // 10:02}-{index % 10:02}.jpg", {}),
    ],
)
def test_a_folder_of_frames_is_one_recording(tmp_path, name, settings):
    for index, (_, picture) in enumerate(FRAMES):
        cv2.imwrite(str(tmp_path / name(index)), picture)
    (tmp_path / name(20)).write_bytes(b"")
    batches = watch(tmp_path, **settings)
    (track,) = tracks(batches)
    assert (track.start_s - START_S, track.end_s - START_S) == pytest.approx((1, 3), abs=0.3)
    assert ["damaged" in problem for problem in problems(batches)] == [True]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "no videos or frames"),
        ({"capture": "on-signal"}, "needs a live camera"),
        ({"source": "/dev/video9"}, "live"),
    ],
)
def test_a_source_with_no_recordings_says_why(tmp_path, settings, cause):
    with pytest.raises(InputError, match=cause):
        watch(**{"source": tmp_path} | settings)


def test_a_folder_resumes_after_its_bookmarks(tmp_path, clip):
    def batches(bookmarks):
        source = open_camera(camera(tmp_path), UTC, builtin(), thumbnails=False)
        return list(source.batches(threading.Event(), bookmarks))

    shutil.copy(clip, tmp_path)
    bookmarks = dict(batch.bookmark for batch in batches({}) if batch.bookmark)
    shutil.copy(clip, tmp_path / "2026-03-01_08-00-00.mp4")
    assert [track.start_s < START_S for track in tracks(batches(bookmarks))] == [True]


@pytest.mark.parametrize(
    ("frames", "settings", "advice"),
    [
        (filmed([Walk(0, 1)], 4, size=(640, 360)), {}, []),
        (filmed([], 2), {}, ["Walk through the door"]),
        (filmed([Walk(0, 1)], 4, size=(256, 144)), {}, ["move the camera closer"]),
        ([(t, picture // 6) for t, picture in filmed([Walk(0, 1)], 4, size=(640, 360))], {}, ["Light them"]),
        (filmed([Walk(0, 1)], 4, size=(640, 360)), {"entry": "farther"}, ["correct `entry`"]),
    ],
    ids=["good", "empty", "small", "dark", "reversed"],
)
def test_the_placement_check_says_what_to_change(tmp_path, frames, settings, advice):
    findings = check_camera(camera(write(tmp_path / f"{STEM}.mp4", frames), **settings), UTC, builtin(), seconds=60)
    failed = [finding.text for finding in findings if not finding.ok]
    assert all(words in text for words, text in zip(advice, failed, strict=True))
