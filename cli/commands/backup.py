from pathlib import Path
from typing import Annotated

import typer

from cli.audited import open_audited
from cli.options import Config
from cli.terminal import note
from protocol.errors import InputError

app = typer.Typer()


@app.command()
def backup(
    config: Config,
    out: Annotated[
        Path | None, typer.Option(help="The file to write, or a folder for a dated one. Default: this folder.")
    ] = None,
) -> None:
    """Copy central's store to one file, while central runs or not. It holds faces, and is written 0600."""
    from datetime import UTC, datetime

    from central.operations.backup import back_up

    target = out or Path()
    if target.is_dir():
        target /= f"doorsight-{datetime.now(UTC):%Y%m%dT%H%M%SZ}.db"
    with open_audited(config) as context:
        back_up(context, target)
    note(f"Wrote {target}, mode 0600. It holds faces and badge numbers, and no retention limit reaches it.")


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(help="A file that `backup` wrote.", show_default=False)],
    config: Config,
    replace: Annotated[bool, typer.Option("--replace", help="Give up the present store, if there is one.")] = False,
) -> None:
    """Make a backup central's store, and apply the erasures made since. Stop central first."""
    from central.operations.backup import restore_backup
    from central.operations.concluding import conclude
    from central.privacy.ledger import FOLDER_NAME
    from central.store.database import FILE_NAME
    from cli.service.system import sole_use
    from cli.site import load_site, state_folder

    state = state_folder(load_site(config), config)
    with sole_use(state):
        if (state / FILE_NAME).exists() and not replace:
            raise InputError(f"{state} holds a store, whose newer events would be lost. Add --replace to go ahead.")
        restored = restore_backup(file, state)
        with open_audited(config) as context:
            conclude(context)
    note(f"Restored {file}. Later erasures applied: {restored.erasures}.")
    if restored.revoked:
        note(f"Left out, as removed or given a new password since: {', '.join(restored.revoked)}.")
    if not (state / FOLDER_NAME).exists():
        note(f"If anyone was erased or removed since, copy the old {FOLDER_NAME}/ into {state} and restore again.")


@app.command()
def repair(config: Config) -> None:
    """Check central's store, and if it is damaged keep all that can be read. Stop central first.

    Central does the same each time that it starts.
    """
    from central.operations.concluding import conclude
    from central.operations.repair import repair_if_damaged
    from central.store.database import FILE_NAME
    from cli.service.system import sole_use
    from cli.site import load_site, state_folder

    state = state_folder(load_site(config), config)
    if not (state / FILE_NAME).exists():
        raise InputError(f"{state} holds no store. Give central's site.toml.")
    with sole_use(state):
        if outcome := repair_if_damaged(state):
            with open_audited(config) as context:
                context.record("repair")
                conclude(context)
    note(outcome or "The store is sound.")
