"""The one-off commands, as whole processes, on small and large inputs."""

import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from benchmarks.campus import FULL, HUNDREDTH, POLICY, TENTH, stored
from benchmarks.harness import Bench, Figure, command_cost, cpu_s, python_cost
from benchmarks.traffic import Size
from central.export.manager import manager_page
from central.store.database import open_store
from demo import orl
from demo.staging import Walk, render_clip
from formats.csv_output import write_table

REPEATS = 5
BAG_SIZE = 8
SITE = 'timezone = "UTC"\n[privacy]\nlearn = "everyone"\n'
CAMERA = '[[camera]]\nname = "door"\nzone = "door"\nsource = "2026-03-02_08-00-00.mp4"\ncapture = "always"\n'


def measure(bench: Bench) -> Iterator[Figure]:
    python_s = min(python_cost("-c", "").wall_s for _ in range(REPEATS))
    yield Figure("--help", min(command_cost("--help").wall_s for _ in range(REPEATS)), "s", "bare Python", python_s)
    yield _start_up(bench)
    yield from _demo(bench)
    for bags in (10, 100) if bench.quick else (10, 100, 1000):
        yield _discover(bench, bags)
    for size in (HUNDREDTH, TENTH) if bench.quick else (HUNDREDTH, TENTH, FULL):
        yield from _export(bench, size)


def _start_up(bench: Bench) -> Figure:
    render_clip(bench.scratch / "2026-03-02_08-00-00.mp4", [Walk(0, 1)], 4)
    (bench.scratch / "site.toml").write_text(SITE + CAMERA)
    arguments = ("run", str(bench.scratch), "--out", str(bench.scratch / "out"), "--models", bench.models)
    run_s = min(command_cost(*arguments).cpu_s for _ in range(REPEATS))
    imports_s = min(python_cost("-c", "import models, av, cv2, onnxruntime").cpu_s for _ in range(REPEATS))
    return Figure("run: one passage", run_s, "CPU s", "importing PyAV, OpenCV and ONNX Runtime", imports_s)


def _demo(bench: Bench) -> Iterator[Figure]:
    site = bench.scratch / "demo"
    yield Figure("demo", command_cost("demo", "--out", site, "--models", bench.models).wall_s, "s")
    cost = command_cost("run", site, "--out", bench.scratch / "out")
    yield Figure("run: the demo's site, by the clock", cost.wall_s, "s", "its CPU time on all cores", cost.cpu_s)


def _discover(bench: Bench, bags: int) -> Figure:
    table = _write_bags(bench.scratch / f"bags-{bags}", bags)
    arguments = ("discover", str(table), "--cropped", "--out", str(table.with_name("links.csv")))
    default_s = command_cost(*arguments, "--models", bench.models).cpu_s
    paper_s = command_cost(*arguments, "--models", "builtin", "--method", "paper").cpu_s
    return Figure(f"discover: {bags * BAG_SIZE:,} faces", default_s, "CPU s", "--method paper", paper_s)


def _write_bags(folder: Path, count: int) -> Path:
    folder.mkdir()
    rng, people = np.random.default_rng(0), orl.people()
    rows = []
    for bag in range(count):
        for person in rng.choice(len(people), BAG_SIZE, replace=False):
            photo = people[person][rng.integers(orl.PHOTOS_EACH)] + rng.normal(0, 4, people[0][0].shape)
            cv2.imwrite(str(folder / f"{bag}-{person}.jpg"), photo.clip(0, 255).astype(np.uint8))
            rows += [(bag, f"id-{person}", ""), (bag, "", f"{bag}-{person}.jpg")]
    write_table(folder / "bags.csv", ("observation", "id", "face"), rows)
    return folder / "bags.csv"


def _export(bench: Bench, size: Size) -> Iterator[Figure]:
    """From a store whose conclusions are current. A rebuild is measured apart."""
    state, config, out = stored(bench.cache, size), bench.scratch / "central.toml", bench.scratch / "export"
    config.write_text(f"state = '{state.absolute()}'\n{SITE}")
    cost = [command_cost("export", "--config", config, "--out", out) for _ in range(2)][-1]
    yield Figure(f"export: {size.tracks:,} tracks", cost.cpu_s, "CPU s")
    yield Figure(f"export: {size.tracks:,} tracks, peak memory", cost.peak_mb, "MB")
    with closing(open_store(state)) as db:
        report_s = cpu_s(lambda: manager_page(db, POLICY, None, None, time.time()))
    yield Figure(f"manager's report: {size.tracks:,} tracks", report_s, "CPU s")
    yield Figure(f"manager's report: {size.tracks:,} tracks, size", (out / "report.html").stat().st_size / 1e6, "MB")
