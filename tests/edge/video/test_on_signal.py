import time
from datetime import UTC

import pytest

from central.config.policy import Privacy
from cli.service.box import open_box
from cli.site import Site
from edge.source import Batch, RecentSwipes
from edge.video.live.on_signal import BEFORE_S, OnSignalPipeline
from edge.video.recordings.files import open_video, timed_packets
from edge.video.stream import VideoStream, time_of
from protocol.errors import InputError
from protocol.messages import Coverage
from tests.brokers import wait_until
from tests.edge.video.cameras import RtspServer, Viewing
from tests.edge.video.footage import START_S, assert_coverage_is_honest, builtin, camera, events, filmed, tracks, write
from tests.scenes import Walk

WALKS = [Walk(person, start_s) for person, start_s in enumerate((4, 10, 15, 19.5, 28))]


@pytest.fixture(scope="module", params=[10, 150], ids=["key frame each second", "key frame each 15 s"])
def clip(request, tmp_path_factory):
    return write(tmp_path_factory.mktemp("clip") / "door.mp4", filmed(WALKS, 33), key_interval=request.param)


def watch(path, swiped):
    """`swiped` gives the zone of the swipe at each time."""
    swipes, batches = RecentSwipes(), []
    pipeline = OnSignalPipeline(camera(path, capture="on-signal"), builtin(), swipes, thumbnails=False)
    with open_video(path) as container:
        pipeline.begin(VideoStream(container.streams.video[0], pipeline.camera))
        for packet in timed_packets(path, container, START_S):
            if zone := swiped.get(round(time_of(packet) - START_S, 1)):
                swipes.note(zone, time_of(packet))
            batches.append(Batch([*pipeline.feed(packet), *pipeline.coverage()]))
    return [*batches, Batch(list(pipeline.finish()))], pipeline


def test_a_swipe_shows_the_approach_and_those_who_follow_and_nobody_else(clip):
    batches, _ = watch(clip, {14: "front", 29: "back"})
    found = tracks(batches)
    assert [track.start_s - START_S for track in found] == pytest.approx([10, 15, 19.5], abs=0.3)
    assert found[-1].end_s - START_S == pytest.approx(21.5, abs=0.3)
    assert_coverage_is_honest(batches)


def test_swipes_whose_stretches_touch_count_nobody_twice(clip):
    batches, _ = watch(clip, {5: "front", 14: "front", 24: "front"})
    assert len(tracks(batches)) == len(WALKS)
    assert_coverage_is_honest(batches)


def test_without_a_swipe_nothing_is_decoded_and_the_zone_is_not_held(clip):
    batches, pipeline = watch(clip, {})
    assert pipeline.tracker.seen_s < 0
    assert events(batches, Coverage)[-1].until_s - START_S == pytest.approx(33 - BEFORE_S, abs=0.2)


def test_a_swipe_after_someone_passed_a_live_camera_finds_them(tmp_path):
    swipes, file = RecentSwipes(), write(tmp_path / "door.ts", filmed([Walk(0, 1, duration_s=1.5)], 30))
    with RtspServer([file]) as server, Viewing(server.url("door"), swipes, capture="on-signal") as viewing:
        wait_until(lambda: viewing.source.health().state == "running", 30)
        time.sleep(2.5)
        swipes.note("front", swiped_s := time.time())
        wait_until(lambda: tracks(viewing.batches), 30)
    assert tracks(viewing.batches)[0].start_s < swiped_s


def test_on_signal_is_refused_without_a_reader(tmp_path):
    door = camera("/dev/v4l/by-id/absent", capture="on-signal")
    site = Site(timezone=UTC, privacy=Privacy(learn="everyone"), box="lobby", cameras=(door,))
    with pytest.raises(InputError, match="no live reader"):
        open_box(site, tmp_path / "site.toml", follow=True)
