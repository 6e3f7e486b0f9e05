"""Copy the store while central runs, and put a copy back without undoing later erasures or revocations."""

import shutil
import sqlite3
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from central.privacy import ledger
from central.privacy.audit import AuditContext
from central.privacy.erasure import reapply
from central.store.audit import site_key
from central.store.copies import DAMAGED, copy_into, discard_drafts, draft_folder, is_store
from central.store.database import DAMAGE_ADVICE, FILE_NAME, mark_decided, open_store, transaction
from central.store.repair import pass_every_cursor
from central.store.revocations import AccountKind, copy_accounts, drop_revoked, fingerprints
from formats.atomic import replacing_bytes
from formats.salvage.files import check_pages, is_damage, replace_database
from protocol.errors import InputError


@dataclass(frozen=True)
class Restoration:
    erasures: int  # made since the backup, and applied again
    revoked: list[str]  # accounts of the backup that were left out


def back_up(context: AuditContext, out: Path) -> None:
    """Write one consistent file, mode 0600, that appears whole or not at all."""
    if out.resolve().is_relative_to(context.folder.resolve()):
        raise InputError(f"{out} is inside the state folder, where no erasure would reach it. Choose another place.")
    if out.exists() and not is_store(out):
        raise InputError(f"{out} exists and is not a backup. Name a new file.")
    if not out.parent.is_dir():
        raise InputError(f"{out.parent} is not a folder. Choose a folder that you can write to and that has room.")
    # SQLite writes only to a named file, so that one is put where erasures reach it.
    with (
        replacing_bytes(out) as stream,
        draft_folder(context.folder) as folder,
        (folder / FILE_NAME).open("x+b") as draft,
    ):
        context.record("backup", detail=out.name)
        try:
            copy_into(context.db, folder / FILE_NAME)
        except sqlite3.DatabaseError as error:
            advice = DAMAGE_ADVICE if is_damage(error) else "A backup needs room there for a copy of the store."
            raise InputError(f"{context.folder}: {error}. {advice}") from error
        shutil.copyfileobj(draft, stream)


def restore_backup(backup: Path, state: Path) -> Restoration:
    """Replace the store. No daemon may be using it."""
    if not is_store(backup):
        raise InputError(f"{backup} is missing, damaged or not a backup. Give a file that `doorsight backup` wrote.")
    try:
        with draft_folder(state) as folder:
            shutil.copyfile(backup, folder / FILE_NAME)
            check_pages(folder / FILE_NAME)
            with closing(open_store(folder)) as db:
                restoration = _bring_up_to_date(db, state)
            replace_database(folder / FILE_NAME, state / FILE_NAME)
    except (OSError, sqlite3.DatabaseError) as error:
        if is_damage(error):
            raise InputError(f"{backup} is damaged. Use another backup.") from error
        raise InputError(f"{backup}: {error}. Check the room on central's disk, or use another.") from error
    discard_drafts(state)
    shutil.rmtree(state / DAMAGED, ignore_errors=True)
    return restoration


def revoke(context: AuditContext, kind: AccountKind, name: str) -> None:
    """Call before an account is removed or its secret changes, so that no restore brings the old secret back."""
    if fingerprint := fingerprints(context.db, kind).get(name):
        with replacing_bytes(_revocation(context.folder, fingerprint)):
            pass


def _revocation(state: Path, fingerprint: str) -> Path:
    return state / ledger.FOLDER_NAME / f"{fingerprint}.revoked"


def _bring_up_to_date(db: sqlite3.Connection, state: Path) -> Restoration:
    _keep_present_accounts(db, state)
    with transaction(db):
        revoked = drop_revoked(db, lambda fingerprint: _revocation(state, fingerprint).exists())
        pass_every_cursor(db)
        mark_decided(db)
    return Restoration(reapply(db, state), revoked)


def _keep_present_accounts(db: sqlite3.Connection, state: Path) -> None:
    """A readable store of the same site knows the latest passwords, where the ledger knows only the ended ones."""
    if (state / FILE_NAME).exists():
        with suppress(InputError, sqlite3.DatabaseError), closing(open_store(state)) as present, transaction(db):
            if site_key(present) == site_key(db):
                copy_accounts(present, db)
