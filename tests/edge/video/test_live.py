import signal
import threading
import time
from contextlib import ExitStack
from datetime import UTC
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import quote

import cv2
import numpy as np
import pytest

from edge.video.live import address
from edge.video.live import camera as live
from edge.video.live.stream_clock import StreamClock
from edge.video.placement import check_camera
from edge.video.tracking.camera_tracker import CameraTracker
from protocol.errors import InputError
from protocol.messages import Coverage
from tests.brokers import wait_until
from tests.edge.video.cameras import PASSWORD, RtspServer, Viewing
from tests.edge.video.footage import (
    assert_coverage_is_honest,
    builtin,
    camera,
    events,
    filmed,
    problems,
    spoiled,
    tracks,
    write,
)
from tests.scenes import Walk

WALKS = [Walk(0, 1.5, duration_s=3), Walk(1, 6)]
FRAMES = filmed(WALKS, 9)


def resized(folder):
    """The size changes while the first person is in view."""
    before, after = write(folder / "a.ts", FRAMES[:30]), write(folder / "b.ts", filmed(WALKS, 9, size=(480, 360))[30:])
    (folder / "resized.ts").write_bytes(before.read_bytes() + after.read_bytes())
    return folder / "resized.ts"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("streams")
    plain = write(folder / "plain.ts", FRAMES)
    return [
        plain,
        write(folder / "h265.ts", FRAMES, "libx265"),
        write(folder / "variable.ts", [frame for i, frame in enumerate(FRAMES) if i % 7 not in (2, 3, 5)]),
        write(folder / "rotated.ts", [(time_s, np.rot90(picture).copy()) for time_s, picture in FRAMES]),
        spoiled(plain, folder / "corrupt.ts", {0.4, 2.5, 5.0}),
        resized(folder),
    ]


@pytest.fixture
def server(files):
    with RtspServer(files) as server:
        yield server


@pytest.fixture(scope="module")
def played(files):
    """Every stream, watched to its end, all at once."""
    with RtspServer(files) as server, ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        patch.setattr(live, "SHED_S", 60)  # a busy machine falls behind on so many streams
        viewings = {file.stem: Viewing(server.url(file.stem), rotate=90 * (file.stem == "rotated")) for file in files}
        for viewing in viewings.values():
            stack.enter_context(viewing)
        wait_until(lambda: all(problems(viewing.batches) for viewing in viewings.values()), 60)
    return viewings


@pytest.mark.parametrize("stream", ["plain", "h265", "variable", "rotated", "corrupt", "resized"])
def test_a_stream_gives_each_person_once_at_the_boxs_time(played, stream):
    first, second = tracks(played[stream].batches)
    assert second.start_s - first.start_s == pytest.approx(4.5, abs=0.7)
    assert 0 < time.time() - second.end_s < 300
    assert bool(played[stream].count("damaged_frames")) == (stream == "corrupt")
    assert_coverage_is_honest(played[stream].batches)


@pytest.mark.parametrize("fault", [signal.SIGSTOP, signal.SIGKILL], ids=["stalled", "restarted"])
def test_a_camera_that_fails_is_reported_and_taken_up_again_in_a_new_span(server, monkeypatch, fault):
    monkeypatch.setattr("edge.video.live.errors.READ_TIMEOUT_S", 2.0)
    with Viewing(server.url("plain")) as viewing:
        wait_until(lambda: events(viewing.batches, Coverage), 30)
        server.process.send_signal(fault)
        wait_until(lambda: viewing.source.health().state == "failing", 30)
        server.__exit__()
        with server:
            restarted_s = time.time()
            wait_until(lambda: any(track.start_s > restarted_s for track in tracks(viewing.batches)), 60)
            assert (viewing.source.health().state, viewing.count("reconnections")) == ("running", 1)
    assert len({coverage.since_s for coverage in events(viewing.batches, Coverage)}) == 2
    assert "s3cr" not in str(problems(viewing.batches))


def test_a_camera_that_pauses_goes_on_over_the_same_connection(server, monkeypatch):
    monkeypatch.setattr("edge.video.live.errors.READ_TIMEOUT_S", 60.0)
    monkeypatch.setattr(live, "MAX_GAP_S", 0.5)
    with Viewing(server.url("plain")) as viewing:
        wait_until(lambda: events(viewing.batches, Coverage), 30)
        server.process.send_signal(signal.SIGSTOP)
        wait_until(lambda: viewing.source.health().state == "starting", 30)
        server.process.send_signal(signal.SIGCONT)
        wait_until(lambda: len({each.since_s for each in events(viewing.batches, Coverage)}) > 1, 30)
        assert viewing.count("reconnections") == 0


def test_a_camera_that_is_stopped_is_not_blamed(server):
    with Viewing(server.url("plain")) as viewing:
        wait_until(lambda: events(viewing.batches, Coverage), 30)
    wait_until(lambda: "camera" not in {thread.name for thread in threading.enumerate()}, 30)
    health = viewing.source.health()
    assert (health.state, health.problem, health.zones) == ("running", "", ("front",))


def test_a_hung_read_is_reported_and_gives_no_sign_of_life(monkeypatch):
    freed = threading.Event()
    monkeypatch.setattr(live, "openers", lambda *_: [freed.wait])
    monkeypatch.setattr(live, "VOUCH_INTERVAL_S", 0.01)
    with Viewing("/dev/v4l/by-id/absent") as viewing:
        wait_until(lambda: len(viewing.batches) > 2, 30)
        monkeypatch.setattr("edge.video.live.receiver.HUNG_S", 0)
        wait_until(lambda: problems(viewing.batches), 30)
        time.sleep(0.2)
        assert "has hung" in viewing.batches[-1].problem
        assert viewing.source.health().state == "failing"
    freed.set()


def test_packets_that_give_no_picture_lead_to_a_new_connection(server, monkeypatch):
    monkeypatch.setattr(live, "WATCHDOG_S", 0.5)
    monkeypatch.setattr("edge.video.decoding.Decoder._decode", lambda *_: ())
    with Viewing(server.url("plain")) as viewing:
        wait_until(lambda: viewing.count("reconnections"), 30)
    assert "cannot be decoded" in str(problems(viewing.batches))
    assert not events(viewing.batches)


def test_a_box_that_is_too_slow_sheds_frames_and_catches_up(server, monkeypatch):
    see, pauses_s = CameraTracker.see, [2.0]
    monkeypatch.setattr(live, "SHED_S", 1.5)
    monkeypatch.setattr(
        CameraTracker, "see", lambda *given: time.sleep(pauses_s.pop() if pauses_s else 0) or see(*given)
    )
    with Viewing(server.url("plain")) as viewing:
        wait_until(lambda: viewing.count("shed_frames") and events(viewing.batches, Coverage), 30)
    assert viewing.count("reconnections") == 0


def test_a_password_works_encoded_or_from_a_file(server, tmp_path):
    (tmp_path / "password").write_text(f"\ufeff{PASSWORD}\r\n", newline="")
    encoded = Viewing(server.url("plain", quote(PASSWORD, safe="")))
    with encoded, Viewing(server.url("plain", ""), password_file=tmp_path / "password") as filed:
        wait_until(lambda: encoded.count("frames") and filed.count("frames"), 30)


@pytest.mark.parametrize(
    ("stream", "password", "cause"), [("plain", "s3cr@t#%", "user name or password"), ("none", PASSWORD, "that path")]
)
def test_a_refusal_names_its_cause_and_never_the_password(server, capfd, caplog, stream, password, cause):
    door = camera(server.url(stream, password))
    with pytest.raises(InputError, match=cause) as raised:
        check_camera(door, UTC, builtin(), seconds=30)
    assert "s3cr" not in f"{raised.getrepr(chain=True, style='native')}{door}{capfd.readouterr()}{caplog.text}"


def test_an_mjpeg_stream_is_timed_by_arrival():
    class Player(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=next\r\n\r\n")
            for _, picture in FRAMES[10:50]:
                jpeg = cv2.imencode(".jpg", picture)[1].tobytes()
                self.wfile.write(
                    b"--next\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(jpeg), jpeg)
                )
                time.sleep(0.1)

    with HTTPServer(("127.0.0.1", 0), Player) as web, Viewing(f"http://127.0.0.1:{web.server_port}/") as viewing:
        web.handle_request()
        wait_until(lambda: tracks(viewing.batches), 30)
    (track,) = tracks(viewing.batches)
    assert track.end_s - track.start_s > 2


def test_a_missing_device_is_reported():
    with pytest.raises(InputError, match="No such file"):
        check_camera(camera("/dev/v4l/by-id/absent"), UTC, builtin(), seconds=30)


def test_other_kinds_of_url_are_refused_unquoted():
    with pytest.raises(InputError, match=r"^Camera 'front': `source` must be a path or a URL of rtsp, [a-z, ]+\.$"):
        address.openers(camera(""), "ftp://viewer:secret@127.0.0.1/video")


def test_the_clock_keeps_the_cameras_spacing_through_jitter_and_follows_jumps():
    clock, times_s = StreamClock(), []
    for stream_s, arrival_s in [(0, 1000), (1, 1001.4), (2, 1002.1), (3, 1005), (0, 1006), (900, 1007), (901, 4608)]:
        clock.observe(stream_s, arrival_s)
        times_s.append(stream_s + clock.offset_s)
    assert times_s == pytest.approx([1000, 1001, 1002, 1003, 1006, 1007, 4608], abs=0.02)
