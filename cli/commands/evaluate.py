from pathlib import Path
from typing import Annotated

import typer

from cli.commands.compare import Cropped, evaluate_tracks
from cli.options import Json, Models
from cli.terminal import print_table, progress
from protocol.errors import InputError

group = typer.Typer(help="Measure accuracy against known truth.", no_args_is_help=True)
group.command("tracks")(evaluate_tracks)
app = typer.Typer()
app.add_typer(group, name="evaluate")


@group.command()
def bags(
    source: Annotated[
        Path, typer.Argument(help="A folder with a subfolder of photos a person, or `discover`'s table.")
    ],
    truth: Annotated[Path | None, typer.Argument(help="With a table: another of face and id.")] = None,
    out: Annotated[Path | None, typer.Option(help="A folder for plots and the figures behind them.")] = None,
    trials: Annotated[int, typer.Option(min=1, max=1000, help="With a folder: trials at each noise.")] = 10,
    seed: Annotated[int, typer.Option(help="With a folder: for drawing the bags.")] = 0,
    cropped: Cropped = False,
    models: Models = None,
    as_json: Json = False,
) -> None:
    """Measure the identity paper's selectors and the default method against observation noise."""
    from cli.jobs.preparation import choose_models
    from evaluation.bags import describe, measure_trials, score_rows, write_figures
    from evaluation.trials import draw_trials, read_trial
    from formats.atomic import private_folder

    if truth is None and source.is_file():
        raise InputError(f"{source}: bags need their truth. Name a table of face and id after this one.")
    drawn = [read_trial(source, truth)] if truth else draw_trials(source, trials, seed)
    choice = choose_models(models)
    if out:
        private_folder(out)
    with progress("Describing faces") as report:
        described = describe(drawn, choice, cropped, report)
    with progress("Linking") as report:
        outcomes = measure_trials(drawn, described, report)
    print_table(score_rows(outcomes), as_json=as_json)
    if out:
        write_figures(outcomes, out)


@group.command()
def site(
    results: Annotated[Path, typer.Argument(help="The folder that `run` or `export` wrote.")],
    truth: Annotated[Path, typer.Argument(help="A table of the true passages, like the demo's truth.csv.")],
    as_json: Json = False,
) -> None:
    """Score a site's tracks, links, journeys and alerts."""
    from evaluation.site import score_rows, score_site

    print_table(score_rows(score_site(truth, results)), as_json=as_json)
