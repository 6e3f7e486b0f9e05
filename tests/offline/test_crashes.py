"""A native crash, as a damaged file can cause in a decoder, in the real command."""

import csv
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.edge.video.footage import filmed, write
from tests.scenes import Walk

SITE = """timezone = "UTC"
privacy.learn = "everyone"
camera = [{ name = "door", zone = "door", source = "clips", capture = "always" }]
"""
CRASHING = """import os, resource, signal
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
import edge.video.recordings.{module} as module
opened = module.open_video
module.open_video = lambda path, **given: signal.raise_signal(11) if "05" in path.name else opened(path, **given)
"""


@pytest.mark.parametrize("module", ["files", "playback"], ids=["while listing", "while watching"])
def test_a_crash_on_one_core_loses_only_that_clip(tmp_path, module):
    (tmp_path / "clips").mkdir()
    (tmp_path / "site.toml").write_text(SITE)
    for second in ("00", "05"):
        write(tmp_path / "clips" / f"2026-11-02_08-00-{second}.mp4", filmed([Walk(0, 1)], 5))
    (tmp_path / "sitecustomize.py").write_text(CRASHING.format(module=module))  # every worker runs it too
    environment = os.environ | {"PYTHONPATH": f"{tmp_path}{os.pathsep}{Path(__file__).parents[2]}"}
    command = [sys.executable, "-m", "cli", "run", tmp_path, "--models", "builtin", "--out", tmp_path / "out"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (done.returncode, "08-00-05.mp4: left out" in done.stderr) == (2, True)
    with (tmp_path / "out" / "tracks.csv").open() as table:
        assert len(list(csv.DictReader(table))) == 1
