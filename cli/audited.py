"""Open central's store for a command whose work is audited."""

import os
import pwd
import shlex
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from protocol.errors import InputError

if TYPE_CHECKING:
    from central.privacy.audit import AuditContext

Id = Annotated[
    str,
    typer.Argument(
        metavar="ID",
        help="The ID, as `doorsight signals` shows it.",
        callback=lambda text: text.strip(),
    ),
]
Also = Annotated[
    list[str] | None,
    typer.Option(metavar="ID", help="Another ID of theirs that the roster does not join to this one. May be repeated."),
]
HeldOn = Annotated[
    datetime | None,
    typer.Option(formats=["%Y-%m-%d"], help="For a reissued card: a day on which this person held it."),
]


@contextmanager
def open_audited(config: Path, *, create: bool = False) -> Iterator["AuditContext"]:
    """`create` allows a store that central has not made yet."""
    from central.privacy.audit import AuditContext
    from central.store.database import FILE_NAME, open_store
    from cli.site import load_site, state_folder

    site = load_site(config)
    folder = state_folder(site, config)
    if folder.exists() and (owner := folder.stat().st_uid) != os.geteuid():
        user = shlex.quote(_user_name(owner))
        raise InputError(f"{folder} belongs to another user. Run the command with: sudo -u {user}")
    if not create and not (folder / FILE_NAME).exists():
        raise InputError(f"{folder} holds no store. Give central's site.toml, after `doorsight central` has run.")
    actor = f"shell:{os.environ.get('SUDO_USER') or _user_name(os.getuid())}"
    with closing(open_store(folder)) as db:
        yield AuditContext(db, folder, site.policy, actor, time.time())


def _user_name(user: int) -> str:
    try:
        return pwd.getpwuid(user).pw_name
    except KeyError:
        return f"#{user}"
