from pathlib import Path
from typing import Annotated

import typer

from cli.options import Json, Models

app = typer.Typer()


@app.command()
def demo(
    folder: Annotated[
        Path | None, typer.Option("--out", help="Where to leave the site and its results. [default: doorsight-demo]")
    ] = None,
    models: Models = None,
    serve: Annotated[bool, typer.Option("--serve", help="Then open the console, with both doors live.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The console's port; 0 takes a free one.")] = 0,
    as_json: Json = False,
) -> None:
    """Stage a small site, run it end to end over MQTT, and print the accuracy."""
    from cli.jobs.demo import run_demo

    run_demo(folder, models or "auto", port, serve=serve, as_json=as_json)
