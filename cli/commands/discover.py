from pathlib import Path
from typing import Annotated, Literal

import typer

from cli.commands.compare import Cropped
from cli.options import Models
from cli.terminal import note, progress
from protocol.errors import InputError

app = typer.Typer()


@app.command()
def discover(
    table: Annotated[Path, typer.Argument(help="Rows of observation, id and face: an ID or an image path in each.")],
    out: Annotated[Path, typer.Option(help="The CSV file for id,observation,face.", show_default=False)],
    complete: Annotated[bool, typer.Option("--complete", help="Every ID's face is in its bag: never abstain.")] = False,
    cropped: Cropped = False,
    models: Models = None,
    method: Annotated[Literal["default", "paper"], typer.Option(help="paper: the identity paper's.")] = "default",
    selector: Annotated[Literal["top", "threshold", "fusion"], typer.Option(help="For --method paper.")] = "fusion",
    tau: Annotated[float | None, typer.Option(min=0, max=1, help="The paper's threshold on participation.")] = None,
) -> None:
    """Find which face goes with which ID in bags of still images."""
    from cli.jobs.preparation import choose_models, make_room
    from formats.csv_output import write_table
    from offline import bags as default
    from offline.stills import describe_stills

    bags, spelling = default.read_bags(table)
    if out.exists() and out.samefile(table):
        raise InputError(f"{out}: the result would replace the table that it comes from. Give --out another name.")
    make_room(out)
    choice = choose_models(models)
    with progress("Reading faces") as report:
        if method == "paper":
            from papers.bags import discover_as_published

            links = discover_as_published(bags, choice, cropped, selector, tau, report)
        else:
            vectors = describe_stills([[face] for bag in bags for face in bag.faces], choice, cropped, report)
            if faceless := sum(vector is None for vector in vectors):
                note(f"{faceless:,} of {len(vectors):,} images show no face. For tight crops, add --cropped.")
            links = default.discover(bags, vectors, complete=complete)
    rows = [(link.id, bags[link.bag].name, spelling[bags[link.bag].faces[link.face]]) for link in links]
    write_table(out, ("id", "observation", "face"), rows)
    note(f"Linked {len(rows):,} faces to {len({link.id for link in links}):,} IDs in {out}.")
