"""Tracking on a small stream and describing from a large one."""

import cv2
import numpy as np
import pytest

from edge.source import Batch, RecentSwipes
from edge.video.live import camera as live
from edge.video.live.on_signal import OnSignalPipeline
from edge.video.recordings.files import open_video, timed_packets
from edge.video.stream import VideoStream, time_of
from edge.video.sub_stream.selector import StreamSelector
from protocol.messages import VECTOR_DTYPE
from tests.brokers import wait_until
from tests.edge.video.cameras import RtspServer, Viewing
from tests.edge.video.footage import (
    START_S,
    STEM,
    assert_coverage_is_honest,
    builtin,
    camera,
    filmed,
    problems,
    tracks,
    watch,
    write,
)
from tests.scenes import Walk

WALKS = [Walk(0, 3.2, duration_s=2.5), Walk(1, 8.4, duration_s=2.5), Walk(2, 14.1, duration_s=2.5)]
LARGE = filmed(WALKS, 20, size=(800, 480))
SMALL = [(time_s, cv2.resize(picture, (320, 240), interpolation=cv2.INTER_AREA)) for time_s, picture in LARGE]


def part(frames, since_s, until_s=99):
    return [(time_s - since_s, picture) for time_s, picture in frames if since_s <= time_s < until_s]


def named(folder, start_s=0, suffix=".mp4"):
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f"{STEM[:-2]}{start_s:02}{suffix}"


def starts_s(batches):
    return [track.start_s - START_S for track in tracks(batches)]


def assert_described_alike(found, alone):
    """Each is nearest to its own person, and is as wide as only the large stream shows it."""
    ours, theirs = ([np.frombuffer(each.descriptor.vector, VECTOR_DTYPE) for each in group] for group in (found, alone))
    assert (np.array(ours, float) @ np.array(theirs, float).T).argmax(1).tolist() == [0, 1, 2]
    assert [each.box[2] for each in found] == pytest.approx([each.box[2] for each in alone], rel=0.35)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    return write(named(tmp_path_factory.mktemp("large")), LARGE)


@pytest.fixture(scope="module")
def alone(large):
    return tracks(watch(large))


@pytest.mark.parametrize("early_s", [0, 0.6, 2.4])
def test_faces_come_from_a_few_frames_of_the_large_stream_however_far_out_of_step(
    tmp_path, monkeypatch, large, alone, early_s
):
    decoded, decode = [], VideoStream.decode_apart

    def counting(stream, packets):
        decoded.extend(packets * (stream.codec.width == 800))
        return decode(stream, packets)

    monkeypatch.setattr(VideoStream, "decode_apart", counting)
    filled = part(SMALL, early_s) + [(20 - early_s + time_s, picture) for time_s, picture in part(SMALL, 0, early_s)]
    batches = watch(large, sub_source=str(write(named(tmp_path), filled)))
    assert starts_s(batches) == pytest.approx([walk.start_s - early_s for walk in WALKS], abs=0.5)
    assert_described_alike(tracks(batches), alone)
    assert 3 <= len(decoded) < len(LARGE) / 5
    assert not problems(batches)
    assert_coverage_is_honest(batches)


@pytest.mark.parametrize(
    ("large_spans", "small_spans"),
    [
        ([(0, 20)], [(0, 7)]),
        ([(0, 20)], [(0, 7), (13, 20)]),
        ([(0, 20)], [(12, 20)]),
        ([(0, 7), (13, 20)], [(0, 20)]),
        ([(0, 7), (7, 13), (13, 20)], [(0, 12), (12, 20)]),
    ],
    ids=["small ends", "small has a gap", "small starts late", "large has a gap", "cut at other times"],
)
def test_everyone_is_counted_once_when_either_streams_recordings_have_gaps(tmp_path, large_spans, small_spans):
    for folder, frames, spans in ((tmp_path, LARGE, large_spans), (tmp_path / "sub", SMALL, small_spans)):
        for since_s, until_s in spans:
            write(named(folder, since_s), part(frames, since_s, until_s))
    batches = watch(tmp_path, sub_source=str(tmp_path / "sub"), aspect="5:3")
    assert starts_s(batches) == pytest.approx([walk.start_s for walk in WALKS], abs=0.5)
    assert not problems(batches)


def test_a_passage_that_two_files_share_is_one_track_from_the_large_stream(tmp_path, alone):
    for folder, frames in ((tmp_path, LARGE), (tmp_path / "sub", SMALL)):
        for since_s in range(0, 20, 5):
            write(named(folder, since_s), part(frames, since_s, since_s + 5))
    assert_described_alike(tracks(watch(tmp_path, sub_source=str(tmp_path / "sub"))), alone)


@pytest.mark.parametrize("broken", ["source", "sub_source"])
def test_a_file_that_cannot_be_read_is_reported_and_the_other_is_watched(tmp_path, large, broken):
    named(tmp_path).write_bytes(b"no video")
    batches = watch(**{"source": large, "sub_source": str(large), broken: str(tmp_path)})
    assert len(tracks(batches)) == len(WALKS)
    assert ["not a video" in problem for problem in problems(batches)] == [True]


def test_another_view_is_reported_and_gives_no_faces(tmp_path):
    other = write(named(tmp_path / "other"), [(time_s, 255 - picture) for time_s, picture in LARGE[:80]])
    batches = watch(other, sub_source=str(write(named(tmp_path / "sub"), SMALL[:80])))
    assert len(tracks(batches)) == 1
    assert ["different views" in problem for problem in problems(batches)] == [True]


@pytest.mark.parametrize("small_until_s", [99, 6, 12])
def test_an_on_signal_camera_uses_both_streams_and_outlives_the_small_one(tmp_path, large, alone, small_until_s):
    door, swipes = camera(large, capture="on-signal"), RecentSwipes()
    for time_s in (4, 14):
        swipes.note("front", START_S + time_s)
    pipeline, arrivals = OnSignalPipeline(door, builtin(), swipes, thumbnails=False), []
    for path in (large, write(named(tmp_path), part(SMALL, 0, small_until_s))):
        with open_video(path) as container:
            stream = VideoStream(container.streams.video[0], door)
            arrivals += [(stream, packet, path == large) for packet in timed_packets(path, container, START_S)]
    selector = StreamSelector(pipeline)
    ordered = sorted(arrivals, key=lambda arrival: time_of(arrival[1]))
    batches = [Batch([*selector.feed(*given, large=is_large), *pipeline.coverage()]) for *given, is_large in ordered]
    batches.append(Batch(list(pipeline.finish())))
    assert_described_alike(tracks(batches), alone)
    assert_coverage_is_honest(batches)


def test_live_streams_may_be_out_of_step_and_either_may_fail(tmp_path, monkeypatch, alone):
    """Three cameras at once. The small stream starts 1.5 s further into the scene than the large one."""
    monkeypatch.setattr(live, "SHED_S", 60)  # a busy machine falls behind on so many streams
    still = [(20 + time_s, picture) for time_s, picture in part(SMALL, 0, 3)]
    files = [write(tmp_path / "large.ts", LARGE), write(tmp_path / "small.ts", part(SMALL + still, 1.5))]
    with (
        RtspServer(files) as server,
        Viewing(server.url("large"), sub_source=server.url("small")) as both,
        Viewing(server.url("large"), sub_source=server.url("absent")) as no_small,
        Viewing(server.url("absent"), sub_source=server.url("small"), aspect="5:3") as no_large,
    ):
        wait_until(lambda: tracks(no_small.batches) and tracks(no_large.batches), 60)
        healths = [each.source.health() for each in (no_small, no_large)]
        wait_until(lambda: all(len(tracks(each.batches)) >= 3 for each in (both, no_small, no_large)), 90)
    assert_described_alike(tracks(both.batches)[:3], alone)
    assert both.count("tracks_from_sub_source") == 0
    assert [health.state for health in healths] == ["running"] * 2
    assert "`sub_source`: it has no stream" in healths[0].problem and "`source`: it has no stream" in healths[1].problem
