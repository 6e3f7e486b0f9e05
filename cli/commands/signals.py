from pathlib import Path
from typing import Annotated, Literal

import typer

app = typer.Typer()


@app.command()
def signals(
    file: Annotated[Path, typer.Argument(help="A badge log or RADIUS detail file, or a folder of them.")],
    timezone: Annotated[str | None, typer.Option(help="For times without an offset. Default: UTC.")] = None,
    zone: Annotated[str | None, typer.Option(help="The zone of rows that name no door.")] = None,
    day_order: Annotated[
        Literal["day-first", "month-first"] | None, typer.Option(help="For dates such as 01/02.")
    ] = None,
    column: Annotated[list[str] | None, typer.Option(help='Such as "id=Card No" or time=2. Repeatable.')] = None,
    card: Annotated[str | None, typer.Option(help="How card numbers are spelled, such as hex.")] = None,
    exits: Annotated[
        list[str] | None, typer.Option("--exit", help="A direction or reader that leads out. Repeatable.")
    ] = None,
    encoding: Annotated[str | None, typer.Option(help="Such as cp1252.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with each signal's end, kind and name.")] = False,
    config: Annotated[Path | None, typer.Option(help="A box's site.toml: send the log to central.")] = None,
    source: Annotated[str | None, typer.Option(help="The name of the [[signals]] table that describes it.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="With --config: print it and send nothing.")] = False,
) -> None:
    """Print how a log is read, or send it to central."""
    from cli.jobs.signals import describe_source, print_log, send_log
    from cli.site import load_site

    site = load_site(config) if config else None
    overrides = {"timezone": timezone, "zone": zone, "day_order": day_order, "card": card, "encoding": encoding}
    files = describe_source(file, site, source, {**overrides, "exits": exits}, column or [])
    if config and site and not dry_run:
        send_log(files, site, config)
    else:
        print_log(files, as_json=as_json)
