"""The weights that come with the package. `models.recipe` makes them."""

import hashlib
from functools import cache
from pathlib import Path

import numpy as np

from models.arrays import Floats

FOLDER = Path(__file__).parent / "weights"


@cache
def shipped(name: str) -> dict[str, Floats]:
    with np.load(FOLDER / f"{name}.npz") as arrays:
        return {key: arrays[key].astype(np.float32) for key in arrays}


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
