from collections import Counter
from fractions import Fraction

import av
import numpy as np
import pytest

from edge.video.decoding import Decoder
from edge.video.picture import Picture
from edge.video.recordings.files import open_video, timed_packets
from edge.video.stream import VideoStream
from edge.video.tracking.camera_tracker import CameraTracker
from tests.edge.video.footage import (
    START_S,
    STEM,
    builtin,
    camera,
    filmed,
    problems,
    spoiled,
    tracks,
    watch,
    write,
)
from tests.scenes import Walk

# Each falls differently among the key frames; the second lies wholly between two that are two seconds apart.
WALKS = [Walk(0, 2.9, duration_s=1.2), Walk(1, 8.2, duration_s=1.5), Walk(2, 13.4, duration_s=1.2)]


@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        (".mp4", {"key_interval": 5}),
        (".mp4", {"key_interval": 20}),
        (".mkv", {"key_interval": 250, "bf": "3"}),
        (".ts", {"bf": "2", "x264-params": "open-gop=1"}),
        (".mp4", {"codec": "libx265"}),
        (".mp4", {"pixels": "yuv420p10le"}),
        (".avi", {"codec": "mpeg4"}),
        (".avi", {"codec": "mjpeg", "pixels": "yuvj422p"}),
        (".gif", {"codec": "gif", "pixels": "gray"}),
    ],
    ids=str,
)
def test_skipping_loses_no_passage(tmp_path, suffix, options):
    batches = watch(write(tmp_path / f"{STEM}{suffix}", filmed(WALKS, 16), **options))
    starts_s = [track.start_s - START_S for track in tracks(batches)]
    assert starts_s == pytest.approx([walk.start_s for walk in WALKS], abs=0.4)
    assert not problems(batches)


def test_a_still_scene_is_decoded_at_key_frames_only(tmp_path):
    path, tracker, seen_s = write(tmp_path / "still.mp4", filmed([], 12)), CameraTracker(camera(""), builtin()), []
    with open_video(path) as container:
        decoder = Decoder(VideoStream(container.streams.video[0], camera("")), tracker, Counter())
        for packet in timed_packets(path, container, 0):
            for picture in decoder.feed(packet):
                seen_s.append(picture.time_s)
                list(tracker.see(picture))
    assert [time_s for time_s in seen_s if time_s > 2] == list(range(3, 12))


def test_b_frames_in_a_container_without_their_times_come_in_order(tmp_path):
    path = write(tmp_path / "door.avi", filmed([Walk(0, 0)], 2), bf="3", key_interval=50)
    with open_video(path) as container:
        stream = VideoStream(container.streams.video[0], camera(""))
        decoder = Decoder(stream, CameraTracker(camera(""), builtin()), Counter())
        times_s = [picture.time_s for packet in timed_packets(path, container, 0) for picture in decoder.feed(packet)]
    assert np.diff(times_s) == pytest.approx([0.1] * 17, abs=0.01)


def test_time_comes_from_time_stamps_when_the_rate_varies(tmp_path):
    frames = [frame for index, frame in enumerate(filmed([Walk(0, 6)], 10)) if index % 8 == 0 or 55 < index < 85]
    (track,) = tracks(watch(write(tmp_path / f"{STEM}.mkv", frames)))
    assert track.start_s - START_S == pytest.approx(6, abs=0.3)


@pytest.mark.parametrize("turns", [1, 2, 3])
@pytest.mark.parametrize("declared", [True, False])
def test_a_turned_video_gives_the_upright_box(tmp_path, turns, declared):
    frames = filmed([Walk(0, 1, lane=0.3)], 4)
    turned = [(time_s, np.rot90(picture, turns).copy()) for time_s, picture in frames]
    prepare = (lambda _, stream: stream.set_display_rotation(-90 * turns)) if declared else None
    (track,) = tracks(
        watch(write(tmp_path / f"{STEM}.mp4", turned, prepare=prepare), rotate=90 * turns * (not declared))
    )
    left, _, width, _ = track.box
    assert left + width / 2 == pytest.approx(0.3 * 400, abs=20)


@pytest.mark.parametrize("time_s", [2.7, 3.3], ids=["long gap", "short gap"])
def test_damage_in_the_middle_of_a_passage_is_reported_and_makes_no_second_person(tmp_path, time_s):
    whole = write(tmp_path / "whole.mp4", filmed([Walk(0, 0.5, duration_s=5), Walk(1, 8)], 11), key_interval=20)
    batches = watch(spoiled(whole, tmp_path / f"{STEM}.mp4", {time_s}))
    assert len(tracks(batches)) == 2
    (problem,) = problems(batches)
    assert "damaged" in problem


@pytest.mark.parametrize(
    ("codec", "suffix", "preset"),
    [("libx264", ".mp4", "veryfast"), ("libx264", ".ts", "ultrafast"), ("libx265", ".mkv", "ultrafast")],
)
def test_a_lost_packet_is_reported(tmp_path, codec, suffix, preset):
    whole = write(tmp_path / f"{STEM}{suffix}", filmed([Walk(0, 0.5, duration_s=3)], 4), codec, bf="0", preset=preset)
    assert not problems(watch(whole))
    (problem,) = problems(watch(spoiled(whole, tmp_path / f"lost {STEM}{suffix}", {2.3}, lost=True)))
    assert "damaged" in problem


@pytest.mark.parametrize("turns", [0, 1])
@pytest.mark.parametrize("declared", [True, False])
def test_a_squeezed_video_gives_the_box_in_its_true_shape(tmp_path, turns, declared):
    def declare(_, stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    frames = [(time_s, np.rot90(each, turns)[:, ::2].copy()) for time_s, each in filmed([Walk(0, 1, lane=0.7)], 4)]
    path = write(tmp_path / f"{STEM}.mp4", frames, prepare=declare if declared else None)
    (track,) = tracks(watch(path, rotate=90 * turns, aspect=None if declared else "5:3"))
    left, _, width, height = track.box
    assert (left + width / 2, width) == pytest.approx((0.7 * 400, height), abs=20)


def test_a_recorders_half_width_size_is_stretched_without_being_told(tmp_path):
    with open_video(write(tmp_path / "720N.mp4", filmed([], 0.1, size=(640, 720)))) as container:
        picture = VideoStream(container.streams.video[0], camera("")).picture(next(container.decode()))
    assert (picture.width, picture.height) == (1280, 720)


@pytest.mark.parametrize("pixels", ["yuv420p", "yuvj422p", "yuv444p", "nv12", "yuyv422", "bgr24"])
def test_a_window_has_the_colours_of_that_part_of_the_picture(pixels):
    image = np.zeros((120, 162, 3), np.uint8)
    image[40:80, 60:100] = (40, 120, 200)
    picture = Picture(
        av.VideoFrame.from_ndarray(image, "bgr24").reformat(format=pixels, dst_color_range=1 + ("j" in pixels)), 0
    )
    assert abs(picture.window((64, 44, 32, 32), 0.5, colour=True).image.astype(int) - (40, 120, 200)).max() <= 4
    assert picture.window((500, -90, 32, 32), 0.1, colour=True).image.size
