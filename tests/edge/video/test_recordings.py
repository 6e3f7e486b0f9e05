import shutil
import threading
from datetime import UTC, datetime, timedelta

import av
import cv2
import numpy as np
import pytest

from edge.video.pipeline import Pipeline
from edge.video.placement import check_camera
from edge.video.recordings.listing import find_recordings
from edge.video.sources import open_camera
from protocol.errors import InputError
from tests.edge.video.footage import START_S, STEM, builtin, camera, filmed, problems, tracks, watch, write
from tests.scenes import START, Walk

FRAMES = filmed([Walk(0, 1)], 5)


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write(tmp_path_factory.mktemp("clip") / f"{STEM}.mp4", FRAMES)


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


@pytest.mark.parametrize(("late_s", "sound_s"), [(3600, 0), (0, 8), (3600, 8)])
def test_a_file_that_starts_late_or_has_longer_sound_is_whole_until_it_is_cut(tmp_path, late_s, sound_s):
    def add_sound(container, _):
        sound = container.add_stream("pcm_s16le", 8000, layout="mono")
        for second in range(sound_s):
            frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.int16), "s16", "mono")
            frame.sample_rate, frame.pts = 8000, (late_s + second) * 8000
            container.mux(sound.encode(frame))

    frames = [(late_s + time_s, picture) for time_s, picture in FRAMES]
    path = write(tmp_path / f"{STEM}.mkv", frames, prepare=add_sound if sound_s else None)
    batches = watch(path)
    assert [round(track.start_s - START_S) for track in tracks(batches)] == [1]
    assert not problems(batches)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert "truncated" in problems(watch(path))[0]


def test_time_stamps_that_start_afresh_go_on_and_are_reported(tmp_path):
    (tmp_path / f"{STEM}.ts").write_bytes(write(tmp_path / "part.ts", FRAMES).read_bytes() * 2)
    batches = watch(tmp_path / f"{STEM}.ts")
    assert [round(track.start_s - START_S) for track in tracks(batches)] == [1, 6]
    assert ["start afresh" in problem for problem in problems(batches)] == [True]


def test_someone_in_two_overlapping_clips_is_counted_once(tmp_path):
    frames = filmed([Walk(0, 6.5), Walk(1, 12)], 16)
    write(tmp_path / f"{STEM}.mp4", frames[:100])
    write(tmp_path / f"{STEM[:-1]}6.mp4", [(time_s - 6, picture) for time_s, picture in frames[60:]])
    assert [track.start_s - START_S for track in tracks(watch(tmp_path))] == pytest.approx([6.5, 12], abs=0.3)


def test_an_exception_in_one_recording_loses_no_other(tmp_path, clip, monkeypatch):
    shutil.copy(clip, tmp_path)
    shutil.copy(clip, tmp_path / f"{START - timedelta(seconds=5):%Y-%m-%d_%H-%M-%S}.mp4")
    track = Pipeline.track
    monkeypatch.setattr(
        Pipeline, "track", lambda self, *given: track(self, *given) if self.files[-1][1] != START_S - 5 else 1 / 0
    )
    batches = watch(tmp_path)
    assert len(tracks(batches)) == 1
    assert ["ZeroDivisionError" in problem for problem in problems(batches)] == [True]


def test_a_track_says_where_its_video_is(clip):
    (track,) = tracks(watch(clip.parent, video_url="https://nvr.example.org/play?t={unix}"))
    assert track.video.url == f"https://nvr.example.org/play?t={int(track.start_s)}"
    assert track.video.place == f"{clip.parent.name}/{clip.name} at 0:01"


def test_one_bad_clip_loses_nothing_else_and_strays_are_passed_over(tmp_path, clip):
    (tmp_path / "monday").mkdir()
    shutil.copy(clip, tmp_path / "monday" / f"{STEM} ü#%d.MP4")
    for name in ("2026-03-01_08-00-00.mp4", "._hidden.mp4", "notes.txt", "preview.jpg"):
        (tmp_path / name).touch()
    batches = watch(tmp_path)
    assert len(tracks(batches)) == 1
    assert ["empty" in problem for problem in problems(batches)] == [True]


@pytest.mark.parametrize(("chain_s", "expected"), [(120, [(2, True)]), (0, [(2, True), (4, False)])])
def test_someone_who_spans_two_clips_owes_one_swipe(tmp_path, monkeypatch, chain_s, expected):
    monkeypatch.setattr("edge.video.recordings.timeline.CHAIN_S", chain_s)
    frames = filmed([Walk(0, 2, duration_s=4)], 8)
    write(tmp_path / "part9.mp4", frames[:40])
    write(tmp_path / "part10.mp4", [(time_s - 4, picture) for time_s, picture in frames[40:]])
    found = tracks(watch(tmp_path, start=START))
    assert [(round(track.start_s - START_S), track.entering) for track in found] == expected
    assert found[0].video.file.endswith("part9.mp4")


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
        source = open_camera(camera(tmp_path), UTC, builtin(), thumbnails=False, swipes=None)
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
