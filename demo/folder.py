"""Keep track of what the demo wrote, so that the next demo clears that and nothing else."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path

from formats.atomic import private_folder
from models.shipped import sha256
from protocol.errors import InputError

DEFAULT = "doorsight-demo"
RECORD = ".written-by-the-demo.json"


def claim_folder(wanted: Path | None) -> Path:
    """Return an empty folder: the wanted one, or else the first default name that holds nothing of the user's."""
    defaults = map(Path, chain([DEFAULT], (f"{DEFAULT}-{number}" for number in count(2))))
    folder = wanted or next(folder for folder in defaults if _foreign(folder) is None)
    if foreign := _foreign(folder):
        raise InputError(f"{foreign}: the demo did not write this, so it leaves {folder} alone. Name a new folder.")
    private_folder(folder)
    for entry in folder.iterdir():
        if entry.is_dir():
            shutil.rmtree(entry)
        else:
            entry.unlink()
    return folder


@contextmanager
def recording(folder: Path, part: str = "") -> Iterator[None]:
    """When the block ends, however it does, note the files of the folder, or of a part of it, as the demo's own."""
    try:
        yield
    finally:
        written = {str(file.relative_to(folder)): sha256(file) for file in (folder / part).rglob("*") if file.is_file()}
        (folder / RECORD).write_text(json.dumps(_record(folder) | written, indent=0), encoding="utf-8")


def _foreign(folder: Path) -> Path | None:
    if not folder.is_dir():
        return folder if folder.exists() or folder.is_symlink() else None
    record = _record(folder)

    def is_ours(entry: Path) -> bool:
        digest = record.get(str(entry.relative_to(folder)))
        if entry.is_symlink() or not record:
            return False
        return entry.is_dir() or entry.name == RECORD or (digest is not None and digest == sha256(entry))

    return next((entry for entry in folder.rglob("*") if not is_ours(entry)), None)


def _record(folder: Path) -> dict[str, str]:
    try:
        return dict(json.loads((folder / RECORD).read_bytes()))
    except (OSError, ValueError):
        return {}
