"""The CPU of `doorsight run` on one clip, whole process, against decoding and against the recorder pattern."""

import json
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import cv2

from benchmarks import recorder
from benchmarks.harness import Bench, Figure, command_cost, cpu_s
from demo.staging import Walk, render_clip
from edge.video.recordings.files import duration_s, open_video
from models.catalog import ModelChoice, resolve_models

SITE = """\
timezone = "UTC"
[privacy]
learn = "everyone"
[[camera]]
name = "door"
zone = "door"
source = {source}
capture = "always"
start = 2026-01-05T08:00:00
"""
LANES = (0.25, 0.75, 0.5)


def measure(bench: Bench) -> Iterator[Figure]:
    cv2.setNumThreads(1)
    for clip in bench.clips or [staged_clip(bench, busy=True), staged_clip(bench, busy=False)]:
        yield from _costs(clip, resolve_models(bench.models), bench.scratch)


def staged_clip(bench: Bench, *, busy: bool) -> Path:
    """1080p, with someone every second or with two people in all."""
    length_s = 12 if bench.quick else 90
    path = bench.cache / f"{'busy' if busy else 'quiet'}-{length_s}s.mp4"
    starts_s = range(1, length_s - 3) if busy else (length_s - 5, length_s - 4)
    walks = [Walk(turn % 38, start_s, turn % 10, LANES[turn % 3], 2.5) for turn, start_s in enumerate(starts_s)]
    return path if path.exists() else render_clip(path, walks, length_s, size=(1920, 1080), rate=25)


def _costs(clip: Path, choice: ModelChoice, scratch: Path) -> Iterator[Figure]:
    with open_video(clip) as container:
        per_s = 1000 / duration_s(container)
    decoding = per_s * cpu_s(lambda: deque(recorder.decode(clip), maxlen=0))
    baseline = "decoding alone", decoding
    if neural := choice.neural:
        baseline = "recorder pattern", per_s * cpu_s(lambda: recorder.record(clip, neural.detector, neural.body))
    (scratch / "site.toml").write_text(SITE.format(source=json.dumps(str(clip.resolve()), ensure_ascii=False)), "utf-8")
    yield Figure(f"{clip.name}: decoding alone", decoding, "CPU ms/video s")
    for models in dict.fromkeys([choice.setting, "builtin"]):
        name = f"{clip.name}, {'builtin' if models == 'builtin' else 'neural'}"
        cost = command_cost("run", scratch, "--out", scratch / "out", "--models", models)
        yield Figure(f"{name}: run", per_s * cost.cpu_s, "CPU ms/video s", *baseline)
        yield Figure(f"{name}: found", len((scratch / "out/tracks.csv").read_bytes().splitlines()) - 1, "tracks")
