"""A real RTSP server, and a thread that watches one of its streams."""

import subprocess
import threading
from datetime import UTC
from pathlib import Path

import pytest

from edge.video.sources import open_camera
from models.catalog import load_models, resolve_models
from tests.edge.video.footage import camera

PASSWORD = "s3cr@t#/:%41%"
SYSTEM_PYTHON = Path("/usr/bin/python3")
PROBE = """import gi; gi.require_version('GstRtspServer', '1.0')
from gi.repository import Gst; Gst.init(None); assert all(map(Gst.ElementFactory.find, ['tsdemux', 'rtph265pay']))"""


class RtspServer:
    def __init__(self, files):
        if not SYSTEM_PYTHON.exists() or subprocess.run([SYSTEM_PYTHON, "-c", PROBE], capture_output=True).returncode:
            pytest.skip("GStreamer's RTSP server is not installed")
        self.files, self.port = files, 0

    def __enter__(self):
        command = [SYSTEM_PYTHON, Path(__file__).with_name("rtsp_server.py"), str(self.port), PASSWORD, *self.files]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE)
        self.port = int(self.process.stdout.readline())
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()

    def url(self, stream, password=PASSWORD):
        return f"rtsp://viewer{':' * bool(password)}{password}@127.0.0.1:{self.port}/{stream}"


class Viewing:
    def __init__(self, url, swipes=None, **settings):
        models = load_models(resolve_models("builtin"))
        self.source = open_camera(camera(url, **settings), UTC, models, thumbnails=False, swipes=swipes)
        self.batches, self._stop = [], threading.Event()
        self._thread = threading.Thread(target=self._run)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()

    def count(self, name):
        return self.source.health().counts.get(name, 0)

    def _run(self):
        for batch in self.source.batches(self._stop, {}):
            self.batches.append(batch)
