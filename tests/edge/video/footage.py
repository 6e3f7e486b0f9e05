"""Write, spoil and watch small clips."""

from datetime import UTC
from fractions import Fraction
from functools import cache

import av

from edge.video.recordings.listing import find_recordings
from edge.video.recordings.playback import watch_recording
from edge.video.recordings.timeline import chained
from edge.video.settings import Camera
from models.catalog import load_models, resolve_models
from protocol.messages import Coverage, Track
from tests.scenes import START, draw_frame

START_S = START.timestamp()
STEM = f"{START:%Y-%m-%d_%H-%M-%S}"
SIZE = (400, 240)


@cache
def builtin():
    return load_models(resolve_models("builtin"))


def camera(source, **settings):
    return Camera(**{"name": "front", "zone": "front", "source": str(source), "capture": "always"} | settings)


def filmed(walks, duration_s, rate=10, size=SIZE):
    """(time, BGR picture) pairs."""
    return [(index / rate, draw_frame(walks, index / rate, size)) for index in range(round(duration_s * rate))]


def write(path, frames, codec="libx264", key_interval=10, pixels="yuv420p", prepare=None, **options):
    if codec in ("libx264", "libx265"):
        options = {"preset": "ultrafast", "crf": "21", "x265-params": "log-level=none:pools=none"} | options
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 10, options)
        stream.height, stream.width = frames[0][1].shape[:2]
        stream.pix_fmt, stream.gop_size, stream.thread_count = pixels, key_interval, 1
        stream.codec_context.time_base = Fraction(1, 100)
        if prepare:
            prepare(container, stream)
        for time_s, picture in frames:
            frame = av.VideoFrame.from_ndarray(picture, "bgr24").reformat(format=pixels, threads=1)
            frame.pts, frame.time_base = round(time_s * 100), Fraction(1, 100)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def spoiled(path, target, times_s, *, lost=False):
    """A copy in which the packet at each time is lost, or its second half is noise."""
    with av.open(str(path)) as source, av.open(str(target), "w") as copy:
        stream, origin = copy.add_stream_from_template(source.streams.video[0]), source.streams.video[0].start_time
        for packet in filter(lambda packet: packet.size, source.demux()):
            if round(float((packet.pts - origin) * packet.time_base), 2) in times_s:
                if lost:
                    continue
                half = packet.size // 2
                packet.update(bytes(packet)[:half] + bytes(1 + 37 * i % 255 for i in range(packet.size - half)))
            packet.stream = stream
            copy.mux(packet)
    return target


def watch(source, models=None, thumbnails=True, **settings):
    door = camera(source, **settings)
    recordings = chained(find_recordings(door, UTC))
    return [b for each in recordings for b in watch_recording(each, door, models or builtin(), thumbnails=thumbnails)]


def events(batches, kind=object):
    return [event for batch in batches for event in batch.events if isinstance(event, kind)]


def tracks(batches):
    return sorted(events(batches, Track), key=lambda track: track.start_s)


def problems(batches):
    return [batch.problem for batch in batches if batch.problem]


def assert_coverage_is_honest(batches):
    vouched_s = 0
    for event in events(batches):
        if isinstance(event, Coverage):
            vouched_s = max(vouched_s, event.until_s)
        else:
            assert event.start_s >= vouched_s
    assert vouched_s
