"""Play the live script as a site's own equipment would: a video stream for each door, and a log that grows."""

import csv
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path
from typing import Any

import av

from demo import orl
from demo.script import DOORS, TIMEZONE, write_live_script
from demo.site import log_row
from demo.staging import SIZE, Walk, add_video, draw_frame

RATE = 10


class LiveStage:
    """Times count from its creation."""

    def __init__(self) -> None:
        self.stop = threading.Event()
        self.walks: dict[str, list[Walk]] = {door.name: [] for door in DOORS}  # each door's latest group
        self._started_s = time.monotonic()

    @property
    def now_s(self) -> float:
        return time.monotonic() - self._started_s

    def wait_until(self, time_s: float) -> bool:
        """Return False once the stage is stopped."""
        return not self.stop.wait(time_s - self.now_s)

    def play(self, log: Path) -> None:
        for door, passages in write_live_script(len(orl.people())):
            self.walks[door.name] = [passage.walk for passage in passages]
            for passage in sorted(passages, key=lambda passage: passage.swipe_s):
                if not self.wait_until(passage.swipe_s):
                    return
                with log.open("a", encoding="utf-8", newline="") as stream:
                    csv.writer(stream).writerow(log_row(datetime.now(TIMEZONE), passage.actor.swipes, door))


class _CameraHandler(BaseHTTPRequestHandler):
    """GET /DOOR gives that door's camera, as H.264 in an endless transport stream."""

    def __init__(self, stage: LiveStage, *connection: Any) -> None:
        self._stage = stage
        super().__init__(*connection)

    def do_GET(self) -> None:
        door = next((door for door in DOORS if self.path == f"/{door.name}"), None)
        if door is None:
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        self.send_response(HTTPStatus.OK)
        self.end_headers()
        stage = self._stage
        with suppress(OSError, av.FFmpegError), av.open(self.wfile, "w", "mpegts", {"flush_packets": "1"}) as container:
            video = add_video(container, "libx264", SIZE, RATE, key_interval_s=1, tune="zerolatency")
            for time_s in count(stage.now_s, 1 / RATE):
                if not stage.wait_until(time_s):
                    return
                picture = draw_frame(stage.walks[door.name], time_s, light=door.light)
                container.mux(video.encode(av.VideoFrame.from_ndarray(picture.astype("uint8"), "bgr24")))

    def log_message(self, *_: Any) -> None:
        """Keep requests off the demo's terminal."""


@contextmanager
def live_equipment(log: Path) -> Iterator[str]:
    """Append swipes to `log` until the block ends. Yield the URL to which a door's name is added for its camera."""
    stage = LiveStage()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_CameraHandler, stage)) as server:
        threading.Thread(target=server.serve_forever, name="cameras", daemon=True).start()
        threading.Thread(target=stage.play, args=(log,), name="swipes", daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            stage.stop.set()
            server.shutdown()
