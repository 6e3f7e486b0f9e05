"""Memory over a day of replayed video, and of a whole agent that watches one live 1080p camera."""

import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import av
import cv2

from benchmarks.edge import staged_clip
from benchmarks.harness import Bench, Figure
from demo.broker import embedded_broker
from demo.staging import Walk, render_clip
from edge.video.pipeline import Pipeline
from edge.video.recordings.files import open_video, timed_packets
from edge.video.settings import Camera
from edge.video.stream import VideoStream
from models.catalog import load_models, resolve_models

LOOP_S = 60
AGENT = """\
timezone = "UTC"
models = '{models}'
box = "bench"
state = "state"
[privacy]
learn = "everyone"
[mqtt]
url = "{broker}"
[[camera]]
name = "door"
zone = "door"
source = "http://127.0.0.1:{port}/"
capture = "always"
"""


def measure(bench: Bench) -> Iterator[Figure]:
    cv2.setNumThreads(1)
    yield from _day(bench, hours=2 if bench.quick else 24)
    yield Figure("agent with one busy 1080p camera: peak", _agent_peak_mb(bench), "MB")


def _day(bench: Bench, hours: int) -> Iterator[Figure]:
    """One pipeline and one decoder throughout. A small picture keeps the day to a few minutes."""
    clip = render_clip(bench.scratch / "minute.mp4", [Walk(0, 20)], LOOP_S, size=(320, 240))
    camera = Camera(name="door", zone="door", source=str(clip), capture="always")
    pipeline = Pipeline(camera, load_models(resolve_models(bench.models)), thumbnails=True)
    hourly_mb = []
    with open_video(clip) as container:
        pipeline.begin(VideoStream(container.streams.video[0], camera))
        for minute in range(hours * 60):
            container.seek(0)
            for packet in timed_packets(clip, container, 1.7e9 + minute * LOOP_S):
                list(pipeline.feed(packet))
            if minute % 60 == 59:
                hourly_mb.append(_status_mb("self", "VmRSS"))
    yield Figure(f"resident after {hours} hours of video", hourly_mb[-1], "MB", "after one hour", hourly_mb[0])
    yield Figure(f"found in {hours} hours", pipeline.counts["tracks"], "tracks", "staged", hours * 60)


def _agent_peak_mb(bench: Bench) -> float:
    config, models = bench.scratch / "site.toml", resolve_models(bench.models).setting
    with embedded_broker() as broker, _camera(staged_clip(bench, busy=True)) as server:
        config.write_text(AGENT.format(models=models, broker=broker.url, port=server.server_port), "utf-8")
        with subprocess.Popen(
            [sys.executable, "-m", "cli", "edge", "--config", config], stderr=subprocess.DEVNULL
        ) as agent:
            try:
                server.handle_request()
                return _status_mb(agent.pid, "VmHWM")
            finally:
                agent.terminate()


@contextmanager
def _camera(clip: Path) -> Iterator[HTTPServer]:
    """Plays the clip to a client at its own pace, as MPEG-TS over HTTP."""

    class Player(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
            with av.open(clip) as source, av.open(self.wfile, "w", "mpegts") as sink:
                stream, began_s = sink.add_stream_from_template(source.streams.video[0]), time.monotonic()
                for packet in source.demux(video=0):
                    if packet.dts is not None:
                        time.sleep(max(0, began_s + float(packet.dts * packet.time_base) - time.monotonic()))
                        packet.stream = stream
                        sink.mux(packet)

    with HTTPServer(("127.0.0.1", 0), Player) as server:
        server.timeout = 60
        yield server


def _status_mb(process: int | str, field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[0]) / 1024
