"""The CPU of `doorsight run` on a camera's two streams, against merely decoding the large one.

Give your own as `--clip LARGE --clip SMALL`. Staged video is mostly still, so it decodes far faster than a camera's.
"""

import json
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from benchmarks import recorder
from benchmarks.edge import LANES, SITE
from benchmarks.harness import Bench, Figure, command_cost, cpu_s
from demo.staging import Walk, render_clip
from edge.video.recordings.files import probe


def measure(bench: Bench) -> Iterator[Figure]:
    own = bench.clips if len(bench.clips) == 2 else None
    large, small = own or (_staged(bench, (2592, 1944), 30), _staged(bench, (480, 360), 15))
    per_s = 1000 / probe(large).duration_s
    decoding = per_s * cpu_s(lambda: deque(recorder.decode(large), maxlen=0))
    source, sub_source = (json.dumps(str(path.resolve()), ensure_ascii=False) for path in (large, small))
    for name, setting in (("large stream alone", ""), ("with sub_source", f"sub_source = {sub_source}\n")):
        (bench.scratch / "site.toml").write_text(SITE.format(source=source) + setting, "utf-8")
        cost = command_cost("run", bench.scratch, "--out", bench.scratch / "out", "--models", bench.models)
        yield Figure(f"{name}: run", per_s * cost.cpu_s, "CPU ms/video s", "decoding alone", decoding)
        yield Figure(f"{name}: found", len((bench.scratch / "out/tracks.csv").read_bytes().splitlines()) - 1, "tracks")


def _staged(bench: Bench, size: tuple[int, int], rate: int) -> Path:
    """With someone every second."""
    length_s = 12 if bench.quick else 90
    path = bench.cache / f"busy-{size[1]}-lines-{length_s}s.mp4"
    walks = [Walk(start_s % 38, start_s, start_s % 10, LANES[start_s % 3], 2.5) for start_s in range(1, length_s - 3)]
    return path if path.exists() else render_clip(path, walks, length_s, size=size, rate=rate)
