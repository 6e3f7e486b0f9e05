from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from cli.options import Config
from cli.terminal import note, progress

app = typer.Typer()
Seconds = Annotated[float | None, typer.Option(min=0, help="Stop after this long.")]


class Kind(StrEnum):
    TRACK = "track"
    SIGNAL = "signal"
    ALERT = "alert"
    IDENTITY = "identity"
    DOUBT = "doubt"
    UNUSABLE = "unusable"
    SUMMARY = "summary"
    STATUS = "status"
    COVERAGE = "coverage"
    RECEIPT = "receipt"
    KNOCK = "knock"


@app.command()
def inspect(
    config: Config,
    box: Annotated[list[str] | None, typer.Option(help="Show only this box. May be repeated.")] = None,
    kind: Annotated[
        list[Kind] | None,
        typer.Option(help="Show only this kind. May be repeated. The last four are shown only when asked for."),
    ] = None,
    seconds: Seconds = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")] = False,
) -> None:
    """Watch the MQTT traffic, decoded, with each box's rates and health. IDs are masked."""
    from cli.jobs.traffic import inspect_traffic
    from cli.site import load_site

    inspect_traffic(load_site(config), box or (), kind or (), seconds, as_json=as_json)


@app.command()
def record(
    config: Config,
    out: Annotated[Path, typer.Option(help="A new file for the recording.", show_default=False)],
    seconds: Seconds = None,
) -> None:
    """Save the MQTT traffic until Ctrl+C. The file holds faces and badge numbers, and is written 0600."""
    from cli.jobs.traffic import record_traffic
    from cli.site import load_site

    record_traffic(load_site(config), out, seconds)


@app.command()
def replay(
    recording: Annotated[Path, typer.Argument(help="A file that `record` wrote.", show_default=False)],
    config: Config,
    speed: Annotated[float, typer.Option(min=0, help="Times real time; 0 is as fast as central takes it.")] = 1,
) -> None:
    """Play a recording to a scratch broker and central, never the live ones: it speaks as every box in it."""
    from cli.site import load_site
    from replay.playback import play

    broker = load_site(config).mqtt
    with progress("Replaying") as advance:
        count = play(recording, broker, speed, advance)
    note(f"Replayed {count} messages; central has receipted them all.")
