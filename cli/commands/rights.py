"""doorsight erase and doorsight disclose: what a person who was filmed may ask for."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cli.audited import Also, HeldOn, Id, open_audited
from cli.options import Config
from cli.terminal import note, printable

if TYPE_CHECKING:
    from central.privacy.erasure import Erasure

app = typer.Typer()


@app.command()
def erase(
    badge: Id,
    config: Config,
    held_on: HeldOn = None,
    also: Also = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first. Only a terminal is asked.")] = False,
) -> None:
    """Erase a person, under all their IDs in the roster, for good."""
    import time

    from central.operations.concluding import erase_and_refit, is_pending
    from central.privacy.erasure import preview

    with open_audited(config) as context:
        held_s = context.noon_s(held_on)
        if sys.stdin.isatty() and not yes and not (found := preview(context.db, badge, held_s, also or ())).repeated:
            _note_doubts(found)
            typer.confirm(printable(f"Erase {found}? It cannot be undone."), abort=True)
        erased = erase_and_refit(replace(context, now_s=time.time()), badge, held_s, also or ())
        note("That person has been erased already, to the last byte." if erased.repeated else f"Erased {erased}.")
        for other in erased.suggested:
            note(f"{other} had the same face and stays. If it is theirs too, erase it as well.")
        if is_pending(context.db):
            note("What was learned from them is gone too. Central relearns the rest in its next rebuild.")


def _note_doubts(found: "Erasure") -> None:
    if found.doubtful:
        note(f"{found.doubtful} of the tracks only may be theirs. The console's Erase page shows the faces.")
    if found.spared_faces:
        note("Faces that a standing alert calls someone else stay. If one is theirs, dismiss its alert first.")
    for other, name in found.suggested.items():
        note(f"{other} {name and f'({name}) '}has the same face. If it is theirs, add: --also {other}")


@app.command()
def disclose(
    badge: Id,
    config: Config,
    out: Annotated[Path, typer.Option(help="The ZIP file to write.", show_default=False)],
    held_on: HeldOn = None,
    also: Also = None,
) -> None:
    """Export all that is held about one person, with nobody else's face in it."""
    from central.operations.archives import person_archive
    from formats.atomic import replacing_bytes

    with open_audited(config) as context, replacing_bytes(out) as stream:
        stream.write(person_archive(context, badge, context.noon_s(held_on), also or ()))
    note(f"Wrote {out}. It holds their face: check the pictures, then give it to them alone.")
