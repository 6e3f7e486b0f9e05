"""doorsight consent: list, add, import and withdraw consents."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from cli.audited import HeldOn, Id, open_audited
from cli.options import Config, Json
from cli.terminal import note, print_table

app = typer.Typer()
group = typer.Typer(no_args_is_help=True)
app.add_typer(group, name="consent", help="List, add, import or withdraw consents.")


@group.callback(invoke_without_command=True)
def _list_by_default(
    context: typer.Context,
    config: Annotated[Path | None, typer.Option(help="With no command: list this site's consents.")] = None,
    as_json: Json = False,
) -> None:
    if context.invoked_subcommand is None:
        list_consents(config or context.fail("Missing option '--config'."), as_json)
    elif config:
        context.default_map = {context.invoked_subcommand: {"config": config}}


@group.command("list")
def list_consents(config: Config, as_json: Json = False) -> None:
    """List every consent, the ended among them."""
    import msgspec

    from central.privacy import consent

    with open_audited(config) as context:
        consents = consent.list_consents(context)
    print_table(msgspec.to_builtins(consents), as_json=as_json)
    if not consents:
        note("No consent is recorded.")


@group.command()
def add(
    badge: Id,
    config: Config,
    since: Annotated[datetime | None, typer.Option(formats=["%Y-%m-%d"], help="The first day; else today.")] = None,
    until: Annotated[datetime | None, typer.Option(formats=["%Y-%m-%d"], help="The last day; else none.")] = None,
) -> None:
    """Record that an ID's holder agrees to have their face learned."""
    from central.operations.concluding import conclude
    from central.privacy import consent

    with open_audited(config, create=True) as context:
        first, last = (moment.date() if moment else None for moment in (since, until))
        consent.add(context, consent.grant_for_days(badge, first, last, context.policy.timezone))
        conclude(context)
    note(f"Recorded. {badge}'s holder consents{f' from {first}' if first else ''} until {last or 'they withdraw'}.")


@group.command("import")
def import_list(
    file: Annotated[Path, typer.Argument(help="A table with the column id, and optionally from and until.")],
    config: Config,
    ignore: Annotated[
        list[str] | None,
        typer.Option(metavar="HEADING", help="A column that does not bear on consent. May be repeated."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show each row as it is read, and record nothing.")
    ] = False,
) -> None:
    """Record the consents in a CSV or XLSX list. IDs that it leaves out keep theirs."""
    import msgspec

    from central.operations.concluding import conclude
    from central.privacy import consent

    with open_audited(config, create=True) as context:
        upload = consent.import_list(context, file, apply=not dry_run, ignore=ignore or ())
        if dry_run:
            print_table(msgspec.to_builtins(upload.rows), as_json=False)
        else:
            conclude(context)
    note(f"Columns read: {', '.join(f'{heading} as {column}' for heading, column in upload.read.items())}.")
    if upload.ignored:
        note(f"Columns ignored: {', '.join(upload.ignored)}.")
    changed = "that would change" if dry_run else "added or changed"
    note(f"Rows read: {len(upload.rows)}. Consents {changed}: {upload.count('added', 'changed', 'withdrawn')}.")
    if upload.skipped:
        note(f"Rows skipped, as they have no ID: {upload.skipped}.")
    if upload.unmatched:
        note(f"IDs that no log or roster has yet: {len(upload.unmatched)}, such as {upload.unmatched[0]}.")
    if left_out := upload.count("left out"):
        note(f"Left out as withdrawn or erased since: {left_out}. If they have agreed again, give the new date.")


@group.command()
def withdraw(badge: Id, config: Config, held_on: HeldOn = None) -> None:
    """End the consent of an ID's holder now, on all their IDs, and forget their profile."""
    from central.operations.concluding import conclude
    from central.privacy import consent

    with open_audited(config) as context:
        consent.withdraw(context, badge, context.noon_s(held_on))
        conclude(context)
    note("Withdrawn. Their faces go within an hour; `doorsight erase` removes them at once, with their swipes.")
