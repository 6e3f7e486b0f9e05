"""doorsight consent: list, add, import and withdraw consents."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from cli.audited import Id, open_audited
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
    note(f"Recorded. Central learns {badge} from its passages since {first or 'the start of today'}.")


@group.command("import")
def import_list(
    file: Annotated[Path, typer.Argument(help="A table with the column id, and optionally from and until.")],
    config: Config,
) -> None:
    """Record the consents in a CSV or XLSX list. IDs that it leaves out keep theirs."""
    from central.operations.concluding import conclude
    from central.privacy import consent
    from central.privacy.consent_list import read_grants

    with open_audited(config, create=True) as context:
        grants = read_grants(file, context.policy.timezone)
        changed, refused = consent.add_list(context, grants)
        conclude(context)
    note(f"Rows read: {len(grants)}. Consents added or changed: {changed}.")
    if refused:
        note(f"Left out as withdrawn or erased since: {refused}. If they have agreed again, give the new date.")


@group.command()
def withdraw(badge: Id, config: Config) -> None:
    """End an ID's consent now, and forget its profile."""
    from central.operations.concluding import conclude
    from central.privacy import consent

    with open_audited(config) as context:
        consent.withdraw(context, badge)
        conclude(context)
    note("Withdrawn. Their tracks now expire as a stranger's do; `doorsight erase` removes them at once.")
