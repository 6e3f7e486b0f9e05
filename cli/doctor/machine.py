"""Check this machine: its models, clock, disk and key."""

import os
import shutil
import stat
import time
from pathlib import Path

from cli.doctor.check import Findings
from edge.clock import is_synchronised
from models.errors import ModelError

# Raising either warns earlier.
LOW_DISK_BYTES = 1e9
FULL_DISK_BYTES = 1e8


def check_models(setting: str) -> Findings:
    """Run them on made-up pictures: two unlike crops must give two unlike, finite vectors."""
    import numpy as np

    from models.catalog import load_models, resolve_models

    models = load_models(resolve_models(setting))
    rows, columns = np.indices((480, 640, 3))[:2]
    frames = [(128 + 100 * np.sin(rows / period) * np.cos(columns / 9)).astype(np.uint8) for period in (3, 11)]
    started_s = time.process_time()
    models.detector.detect(frames[0])
    crops = [frame[:112, :112] if models.describer.colour else frame[:112, :112, 0] for frame in frames]
    first, second = (models.describer.describe([crop.copy()], [1.0]).vector for crop in crops)
    if not np.isfinite([first, second]).all() or np.allclose(first, second):
        raise ModelError(f"{models.name} gives no usable descriptors. Check the files and their models.toml.")
    yield "ok", f"{models.name} searched a frame and described two faces in {time.process_time() - started_s:.2f} s"


def check_clock() -> Findings:
    if is_synchronised():
        yield "ok", "synchronised"
    else:
        yield "warn", "systemd-timesyncd has not set it. Unless another service keeps it: sudo timedatectl set-ntp true"


def check_disk(state: Path, wanted_bytes: float) -> Findings:
    existing = next(folder for folder in (state, *state.parents) if os.path.exists(folder))  # noqa: PTH110
    free_bytes = shutil.disk_usage(existing).free
    text = f"{free_bytes / 1e9:.1f} GB free for {state}"
    if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
        yield "fail", f"this user cannot write to {existing}. Run this as the daemon's user, with sudo -u."
    elif existing == state and state.stat().st_uid != os.geteuid():
        yield "warn", f"{text}, which is another user's. Run this with sudo -u, to find what that user cannot read."
    elif free_bytes < max(wanted_bytes, LOW_DISK_BYTES):
        advice = f"Free {max(wanted_bytes, LOW_DISK_BYTES) / 1e9:.1f} GB, or move `state`."
        yield "fail" if free_bytes < FULL_DISK_BYTES else "warn", f"only {text}. {advice}"
    else:
        yield "ok", text


def check_secret(path: Path) -> Findings:
    """Silent unless every user can read it."""
    if os.access(path, os.R_OK) and path.stat().st_mode & stat.S_IROTH:
        yield "warn", f"every user may read {path}. Run: sudo chmod o-r {path}"
