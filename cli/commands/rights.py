"""doorsight erase and doorsight disclose: what a person who was filmed may ask for."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from cli.audited import HeldOn, Id, open_audited
from cli.options import Config
from cli.terminal import note, printable

app = typer.Typer()


@app.command()
def erase(
    badge: Id,
    config: Config,
    held_on: HeldOn = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first. Only a terminal is asked.")] = False,
) -> None:
    """Erase a person, under all their IDs, for good."""
    import time

    from central.operations.concluding import erase_and_refit, is_pending
    from central.privacy.erasure import preview

    with open_audited(config) as context:
        held_s = context.noon_s(held_on)
        if sys.stdin.isatty() and not yes:
            typer.confirm(printable(f"Erase {preview(context.db, badge, held_s)}? It cannot be undone."), abort=True)
        note(f"Erased {erase_and_refit(replace(context, now_s=time.time()), badge, held_s)}.")
        if is_pending(context.db):
            note("What was learned from them is gone too. Central relearns the rest in its next rebuild.")


@app.command()
def disclose(
    badge: Id,
    config: Config,
    out: Annotated[Path, typer.Option(help="The ZIP file to write.", show_default=False)],
    held_on: HeldOn = None,
) -> None:
    """Export all that is held about one person, with nobody else's face in it."""
    from central.operations.archives import person_archive
    from formats.atomic import replacing_bytes

    with open_audited(config) as context, replacing_bytes(out) as stream:
        stream.write(person_archive(context, badge, context.noon_s(held_on)))
    note(f"Wrote {out}. It holds their face: check the pictures, then give it to them alone.")
