from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from cli.options import Json, Models
from cli.terminal import note, print_table, progress

if TYPE_CHECKING:
    from evaluation.compare import Stills

app = typer.Typer()
Tracks = Annotated[Path, typer.Argument(help="A folder with a subfolder of images for each track.", show_default=False)]
Cropped = Annotated[bool, typer.Option("--cropped", help="The images are tight face crops already.")]


@app.command()
def compare(
    folder: Tracks,
    out: Annotated[Path, typer.Option(help="The CSV file for a,b,score.", show_default=False)],
    cropped: Cropped = False,
    models: Models = None,
    method: Annotated[
        Literal["default", "paper"], typer.Option(help="paper: the correlation paper's UOTSDF filter and PSR.")
    ] = "default",
) -> None:
    """Score how alike every pair of tracks is; higher is more alike.

    Unreadable images, and tracks that show no face, are named and left out.
    """
    from cli.jobs.preparation import make_room
    from evaluation.compare import score_tracks, write_scores

    make_room(out)
    stills = _stills(folder, "builtin" if cropped and method == "paper" else models, cropped)
    with progress("Comparing") as report:
        names, scores = score_tracks(stills, report, as_published=method == "paper")
    write_scores(out, names, scores)
    note(f"Wrote every pair of {len(names):,} tracks to {out}.")


def evaluate_tracks(
    folder: Tracks,
    truth: Annotated[Path, typer.Argument(help="A table of track, person and, optionally, recording.")],
    cropped: Cropped = False,
    models: Models = None,
    as_json: Json = False,
) -> None:
    """Measure the correlation paper's methods and the default one on tracks of known people.

    dir, vr and mrr are for identification against one track a person. matched is the share of successive tracks
    of a person that match. Thresholds let 1% of impostors through.
    """
    from evaluation.tracks import measure_tracks, read_labels

    stills = _stills(folder, models, cropped)
    labels = read_labels(truth, stills.tracks)
    with progress("Measuring") as report:
        rows = measure_tracks(stills, labels, report)
    print_table(rows, as_json=as_json)


def _stills(folder: Path, models: str | None, cropped: bool) -> "Stills":
    from cli.jobs.preparation import choose_models
    from evaluation.compare import Stills
    from offline.images import find_tracks

    return Stills(find_tracks(folder), choose_models(models), cropped, skipped=cache(note))
