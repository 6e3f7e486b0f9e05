"""doorsight user and doorsight token: who may use the console and its API."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from central.store.accounts import AccountKind, Role, UserRole, list_accounts
from cli.audited import open_audited
from cli.options import Config, Json
from cli.terminal import note, print_table

app = typer.Typer()
users, tokens = typer.Typer(no_args_is_help=True), typer.Typer(no_args_is_help=True)
app.add_typer(users, name="user", help="Add, list or remove the console's users.")
app.add_typer(tokens, name="token", help="Add, list or remove API tokens.")

Name = Annotated[str, typer.Argument(show_default=False)]


@users.command("add")
def add_user(
    name: Name,
    config: Config,
    role: Annotated[UserRole | None, typer.Option(help="Else the first user is an admin, and others viewers.")] = None,
) -> None:
    """Add a user. The password is asked for, or read from standard input."""
    from central.operations import accounts

    with open_audited(config, create=True) as context:
        role = role or ("viewer" if list_accounts(context.db, "user") else "admin")
        accounts.add_user(context, name, role, _new_password())
    note(f"Added {name} as {role}.")


@users.command("password")
def set_password(name: Name, config: Config) -> None:
    """Give a user a new password, and end their sessions."""
    from central.operations import accounts

    with open_audited(config) as context:
        accounts.set_password(context, name, _new_password())
    note(f"Changed the password of {name}.")


@users.command("list")
def list_users(config: Config, as_json: Json = False) -> None:
    """List the users."""
    _list(config, "user", as_json)


@users.command("remove")
def remove_user(name: Name, config: Config) -> None:
    """Remove a user, and end their sessions."""
    _remove(config, "user", name)


@tokens.command("add")
def add_token(name: Name, config: Config, role: Role = "viewer") -> None:
    """Make an API token and print it. It cannot be shown again."""
    from central.operations import accounts

    with open_audited(config, create=True) as context:
        print(accounts.add_token(context, name, role))


@tokens.command("list")
def list_tokens(config: Config, as_json: Json = False) -> None:
    """List the tokens' names."""
    _list(config, "token", as_json)


@tokens.command("remove")
def remove_token(name: Name, config: Config) -> None:
    """Revoke a token."""
    _remove(config, "token", name)


def _new_password() -> str:
    if sys.stdin.isatty():
        return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    return sys.stdin.readline().rstrip("\r\n")


def _list(config: Path, kind: AccountKind, as_json: bool) -> None:
    with open_audited(config) as context:
        found = list_accounts(context.db, kind)
    print_table([account._asdict() for account in found], as_json=as_json)


def _remove(config: Path, kind: AccountKind, name: str) -> None:
    from central.operations import accounts

    with open_audited(config) as context:
        accounts.remove(context, kind, name)
    note(f"Removed {name}.")
