"""Copy the store while central runs, and put a copy back without undoing later erasures."""

import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from central.privacy.audit import AuditContext
from central.privacy.erasure import reapply
from central.store.database import FILE_NAME, mark_decided, open_store, transaction
from central.store.disk import sync
from protocol.errors import InputError

STAGING = "restoring"


def back_up(context: AuditContext, out: Path) -> None:
    """Write one consistent file, mode 0600, that appears whole or not at all."""
    if out.resolve().is_relative_to(context.folder.resolve()):
        raise InputError(f"{out} is inside the state folder, where no erasure would reach it. Choose another place.")
    if out.exists() and not _is_store(out):
        raise InputError(f"{out} exists and is not a backup. Name a new file.")
    try:
        with tempfile.TemporaryDirectory(dir=out.parent, prefix=".doorsight-") as folder:
            draft = Path(folder) / FILE_NAME
            draft.touch(mode=0o600)
            context.record("backup", detail=out.name)
            # Unlike a copy of the pages, this leaves out every remnant of deleted rows.
            context.db.execute("VACUUM INTO ?", (str(draft),))
            _put_in_place(draft, out)
    except (OSError, sqlite3.DatabaseError) as error:
        raise InputError(f"{out}: {_cause(error)}. Choose a folder that you can write to and that has room.") from error


def restore_backup(backup: Path, state: Path) -> int:
    """Replace the store and return how many later erasures were applied. No daemon may be using it."""
    if not _is_store(backup):
        raise InputError(f"{backup} is missing, damaged or not a backup. Give a file that `doorsight backup` wrote.")
    staging = state / STAGING
    shutil.rmtree(staging, ignore_errors=True)
    try:
        staging.mkdir(mode=0o700)
        shutil.copyfile(backup, staging / FILE_NAME)
        erasures = _bring_up_to_date(staging, state)
        for suffix in ("-wal", "-shm"):
            (state / f"{FILE_NAME}{suffix}").unlink(missing_ok=True)
        _put_in_place(staging / FILE_NAME, state / FILE_NAME)
    except (OSError, sqlite3.DatabaseError) as error:
        raise InputError(f"{backup}: {_cause(error)}. Check the room on central's disk, or use another.") from error
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    return erasures


def _bring_up_to_date(staging: Path, state: Path) -> int:
    with closing(open_store(staging)) as db:
        if db.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
            raise sqlite3.DatabaseError("the file is damaged")
        with transaction(db):
            mark_decided(db)
        return reapply(db, state)


def _is_store(file: Path) -> bool:
    try:
        with closing(sqlite3.connect(f"{file.absolute().as_uri()}?immutable=1", uri=True)) as db:
            return db.execute("SELECT 1 FROM counters WHERE name = 'decisions'").fetchone() is not None
    except sqlite3.DatabaseError:
        return False


def _put_in_place(draft: Path, target: Path) -> None:
    draft.chmod(0o600)
    sync(draft)
    draft.replace(target)
    sync(target.parent)


def _cause(error: Exception) -> str:
    return str(error.strerror if isinstance(error, OSError) else error)
