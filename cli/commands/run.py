from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

import typer

from cli.options import Config, Models
from protocol.errors import InputError

app = typer.Typer()


@app.command()
def run(
    site: Annotated[Path, typer.Argument(help="A site.toml, or the folder that holds one.", show_default=False)],
    out: Annotated[Path, typer.Option(help="The folder for the three tables and the report.", show_default=False)],
    models: Models = None,
    consents: Annotated[
        Path | None, typer.Option(help='A table of the IDs that may be learned, for learn = "listed".')
    ] = None,
    method: Annotated[
        Literal["default", "paper"], typer.Option(help="paper: link as the identity paper does, for comparison.")
    ] = "default",
) -> None:
    """Link faces to badges in recordings and logs, with no broker.

    If a clip cannot be read, the other clips' results are written and the exit status is 2.
    """
    from central.export.results import summary
    from central.store.database import memory_store
    from cli.jobs.run import Run
    from cli.site import load_site

    settings = load_site(site)
    if not settings.cameras:
        raise InputError(f"{site}: there is no camera. Add a [[camera]] table whose `source` is a video or a folder.")
    with closing(memory_store()) as db:
        work = Run(db, settings)
        work.read(consents, models, out)
        work.conclude(as_published=method == "paper")
        work.write(out)
        typer.echo(summary(db, out))
    if not work.complete:
        raise typer.Exit(2)


@app.command()
def export(
    config: Config,
    out: Annotated[
        Path, typer.Option(help="A folder, or a .html file for the manager's report alone.", show_default=False)
    ],
    since: Annotated[datetime | None, typer.Option(formats=["%Y-%m-%d"], help="The period's first day.")] = None,
    until: Annotated[datetime | None, typer.Option(formats=["%Y-%m-%d"], help="Its last day.")] = None,
) -> None:
    """Write the files that `run` writes, from central's store. Central may be running.

    With --since or --until, the tracks and alerts are that period's, and report.html is the manager's report, which
    has no faces or names.
    """
    from cli.jobs.export import export_results

    typer.echo(export_results(config, out, since.date() if since else None, until.date() if until else None))
