"""Replace a damaged store by all that can be read of it, and tell the operator what was lost."""

import os
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from central.privacy import ledger
from central.privacy.erasure import reapply
from central.store.copies import DAMAGED, discard_drafts, draft_folder
from central.store.database import FILE_NAME, explain, open_store
from central.store.repair import Losses, salvage_store, set_site_key
from formats.atomic import replacing
from formats.salvage.files import apply_log, check_pages, is_damage, replace_database
from protocol.errors import InputError


def repair_if_damaged(state: Path, alive: Callable[[], None] = lambda: None) -> str | None:
    """Check every page and bring the format up to date, before anything else opens the store.

    Return the note on any repair. A large store can take minutes, so `alive` is called each second.
    """
    with ThreadPoolExecutor(1) as pool:
        work = pool.submit(_check, state)
        while wait([work], timeout=1).not_done:
            alive()
    return work.result()


def repair_warnings(state: Path) -> list[str]:
    """The notes on recent repairs. Each stays until it is deleted or retention takes it."""
    return [note.read_text(encoding="utf-8").strip() for note in sorted((state / DAMAGED).glob("*.txt"))]


def _check(state: Path) -> str | None:
    discard_drafts(state)
    file = state / FILE_NAME
    try:
        if file.exists():
            check_pages(file)
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise InputError(f"{file}: {explain(error)}") from error
        return _repair(state)
    open_store(state).close()
    return None


def _repair(state: Path) -> str:
    file, now = state / FILE_NAME, datetime.now(UTC)
    aside = state / DAMAGED / f"{now:%Y%m%dT%H%M%S%fZ}.db"
    try:
        apply_log(file)
        with draft_folder(state) as folder:
            losses = salvage_store(file, folder / FILE_NAME)
            if "site_key" in losses.tables:
                _take_key_from_ledger(folder, state)
            note = _note(losses, now)
            with replacing(aside.with_suffix(".txt")) as stream:
                stream.write(f"{note}\n")
            aside.hardlink_to(file)
            os.utime(aside)  # retention counts from now
            replace_database(folder / FILE_NAME, file)
    except (OSError, sqlite3.DatabaseError) as error:
        raise InputError(
            f"{file} is damaged, and repairing it failed: {error}. Stop whatever else has it open and make room on "
            "its disk for a copy, or restore a backup."
        ) from error
    with closing(open_store(state)) as db:
        reapply(db, state)
    return note


def _take_key_from_ledger(folder: Path, state: Path) -> None:
    """Under a new key, the hashes that keep erased people out would match nothing."""
    with closing(open_store(folder)) as db:
        for entry in ledger.unsettled(db, state).values():
            set_site_key(db, entry.key)


def _note(losses: Losses, now: datetime) -> str:
    outcome = "Nothing was lost. Check central's disk."
    if losses.tables:
        events = f"Events lost: at least {losses.events:,}. No alerts are raised around them. " if losses.events else ""
        outcome = (
            f"Rows may be missing from {', '.join(losses.tables)}. {events}"
            "Check central's disk, and restore a backup if those rows matter."
        )
    return (
        f"Central's store was damaged, and was repaired on {now:%Y-%m-%d at %H:%M} UTC. {outcome} "
        f"Then delete {DAMAGED}/ in the state folder, which ends this warning."
    )
