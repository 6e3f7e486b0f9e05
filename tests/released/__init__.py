"""Files that release 0.1.0 wrote from made-up events. They never change."""

import gzip
import shutil
from pathlib import Path

FOLDER = Path(__file__).parent
RECORDING = FOLDER / "recording-1.traffic"
# The store in use has rows in every table: `World`'s twelve people under learn = "listed", of whom 4707 is erased and
# 4708 has withdrawn, with five alerts, reviews, a hold, corrections, two users and a token.
IN_USE_NOW_S = 1_790_006_660.0
PASSWORD = "a released password"


def unpack(name, file):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(gzip.decompress((FOLDER / f"{name}.db.gz").read_bytes()))
    return file


def store_in_use(state):
    shutil.copytree(FOLDER / "store-1-erasures", state / "erasures")
    return unpack("store-1-in-use", state / "central.db")
