from pathlib import Path
from typing import Annotated

import typer

from cli.options import Config, Json, Models
from cli.terminal import note, print_table, printable

app = typer.Typer()


@app.command()
def doctor(
    config: Config,
    seconds: Annotated[float, typer.Option(min=0, max=3600, help="How long to watch each camera; 0 for not.")] = 20,
    as_json: Json = False,
) -> None:
    """Check a box or central: configuration, models, broker, clock, disk, logs, readers and cameras.

    The exit status is 1 if any check fails.
    """
    import logging
    from dataclasses import asdict

    from cli.doctor.examination import examine

    logging.getLogger("protocol").setLevel(logging.ERROR)  # the checks say why a connection fails
    checks = []
    for check in examine(config, seconds):
        checks.append(check)
        if not as_json:
            print(printable(f"{check.verdict:<5} {check.subject}: {check.text}"), flush=True)
    if as_json:
        print_table([asdict(check) for check in checks], as_json=True)
    raise typer.Exit(int(any(check.verdict == "fail" for check in checks)))


@app.command()
def aim(
    config: Config,
    camera: Annotated[str | None, typer.Option(help="The camera's name, if there are several.")] = None,
    out: Annotated[Path, typer.Option(help="The page to write.")] = Path("aim.html"),
    seconds: Annotated[float, typer.Option(min=1, max=3600, help="How long to watch.")] = 30,
    models: Models = None,
) -> None:
    """Write a page that shows where people walk past a camera, for drawing its line and masks."""
    from cli.doctor.aim import write_aim_page

    note(f"Paths: {write_aim_page(config, camera, out, seconds, models)}. Open {out} in a browser.")
