"""Copy the store while central runs, and put a copy back without undoing later erasures."""

import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from central.privacy.audit import AuditContext
from central.privacy.erasure import reapply
from central.store.copies import copy_into, is_intact, is_store
from central.store.database import FILE_NAME, mark_decided, open_store, transaction
from formats.atomic import move_into_place
from protocol.errors import InputError

STAGING = "restoring"


def back_up(context: AuditContext, out: Path) -> None:
    """Write one consistent file, mode 0600, that appears whole or not at all."""
    if out.resolve().is_relative_to(context.folder.resolve()):
        raise InputError(f"{out} is inside the state folder, where no erasure would reach it. Choose another place.")
    if out.exists() and not is_store(out):
        raise InputError(f"{out} exists and is not a backup. Name a new file.")
    try:
        with tempfile.TemporaryDirectory(dir=out.parent, prefix=".doorsight-") as folder:
            draft = Path(folder) / FILE_NAME
            draft.touch(mode=0o600)
            context.record("backup", detail=out.name)
            copy_into(context.db, draft)
            move_into_place(draft, out)
    except (OSError, sqlite3.DatabaseError) as error:
        raise InputError(f"{out}: {_cause(error)}. Choose a folder that you can write to and that has room.") from error


def restore_backup(backup: Path, state: Path) -> int:
    """Replace the store and return how many later erasures were applied. No daemon may be using it."""
    if not is_store(backup):
        raise InputError(f"{backup} is missing, damaged or not a backup. Give a file that `doorsight backup` wrote.")
    staging = state / STAGING
    shutil.rmtree(staging, ignore_errors=True)
    try:
        staging.mkdir(mode=0o700)
        (staging / FILE_NAME).touch(mode=0o600)
        shutil.copyfile(backup, staging / FILE_NAME)
        erasures = _bring_up_to_date(staging, state)
        for suffix in ("-wal", "-shm"):
            (state / f"{FILE_NAME}{suffix}").unlink(missing_ok=True)
        move_into_place(staging / FILE_NAME, state / FILE_NAME)
    except (OSError, sqlite3.DatabaseError) as error:
        raise InputError(f"{backup}: {_cause(error)}. Check the room on central's disk, or use another.") from error
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    return erasures


def _bring_up_to_date(staging: Path, state: Path) -> int:
    with closing(open_store(staging)) as db:
        if not is_intact(db):
            raise sqlite3.DatabaseError("the file is damaged")
        with transaction(db):
            mark_decided(db)
        return reapply(db, state)


def _cause(error: Exception) -> str:
    return str(error.strerror if isinstance(error, OSError) else error)
