import shlex
import socket
from pathlib import Path
from typing import Annotated, Literal

import typer

from cli.options import Json, Models
from cli.terminal import note, print_table
from protocol.errors import InputError

app = typer.Typer()
STANDARD_FOLDER = Path("/etc/doorsight")
RESTART_BROKER = "sudo systemctl restart doorsight-broker"


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(help="The folder for central's configuration.")] = STANDARD_FOLDER,
    host: Annotated[
        list[str] | None,
        typer.Option(help="A name or address by which boxes reach this machine. Repeatable. Default: its host name."),
    ] = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The broker's port.")] = 8883,
    listen: Annotated[str, typer.Option(help="The console's address and port.")] = "127.0.0.1:8080",
    timezone: Annotated[str | None, typer.Option(help="The site's time zone. Default: this machine's.")] = None,
    models: Models = None,
    renew: Annotated[bool, typer.Option("--renew", help="Only renew this machine's certificates.")] = False,
) -> None:
    """Write central's configuration, a private certificate authority, Mosquitto's files and the units."""
    from cli.setup.central import Plan, create_site, local_timezone, renew_site
    from models.catalog import resolve_models

    if renew:
        renew_site(folder.absolute(), host or [])
        note(f"Renewed. To use the new certificates: {RESTART_BROKER} doorsight-central")
        return
    plan = Plan(
        host or [socket.gethostname()], port, listen, timezone or local_timezone(), resolve_models(models or "auto")
    )
    note(plan.models.explanation)
    create_site(folder.absolute(), plan)
    note(f"Wrote {folder}. Times are in {plan.timezone}, and boxes will connect to {plan.hosts[0]}, port {port}.")
    note(f"Keep a copy of {folder / 'authority'} somewhere safe: whoever has it can admit a box.")


@app.command("add-box")
def add_box(
    name: Annotated[str | None, typer.Argument(help="The name of the box or other client.", show_default=False)] = None,
    config: Annotated[Path, typer.Option(help="Central's site.toml.")] = STANDARD_FOLDER / "site.toml",
    out: Annotated[Path | None, typer.Option(help="The folder for the bundle. Default: ./NAME.")] = None,
    role: Annotated[Literal["box", "reader", "observer", "consumer"], typer.Option(help="What it may do.")] = "box",
    box: Annotated[str | None, typer.Option(help="For a reader: the box that listens to it.")] = None,
    preset: Annotated[
        Literal["tasmota", "esp-rfid"] | None, typer.Option(help="For a reader that needs a password: its firmware.")
    ] = None,
    plain_address: Annotated[
        str | None, typer.Option(help="For esp-rfid: this machine's address on a network for readers alone.")
    ] = None,
    renew: Annotated[bool, typer.Option("--renew", help="Write a new certificate and key only.")] = False,
    revoke: Annotated[bool, typer.Option("--revoke", help="Shut out every certificate of this name.")] = False,
    listing: Annotated[bool, typer.Option("--list", help="Show who has a certificate, and until when.")] = False,
    as_json: Json = False,
) -> None:
    """Write the bundle with which a box or another client joins the broker, or renew or revoke it."""
    from cli.setup import clients
    from cli.setup.register import Client
    from cli.site import load_site

    site, folder = load_site(config), (config if config.is_dir() else config.parent).absolute()
    if (name is None) != listing or renew + revoke + listing > 1:
        raise InputError("Give a NAME, alone or with one of --renew and --revoke; or give --list.")
    if name is None:
        print_table(clients.list_clients(folder), as_json=as_json)
    elif revoke:
        was_box = clients.revoke_client(folder, name).role == "box"
        note(f"Revoked {name}. It is shut out once the broker restarts: {RESTART_BROKER}")
        if was_box:
            forget = f"sudo -u doorsight doorsight forget-box {name} --config {shlex.quote(str(config))}"
            note(f"Its zones raise no alerts while central waits for it. Unless it will come back: {forget}")
    elif renew:
        if clients.renew_client(folder, name, out or Path(name)).preset:
            note(f"Wrote a new password to {out or name}. It replaces the old one at: {RESTART_BROKER}")
        else:
            note(f"Wrote a new certificate to {out or name}. The old one works until it expires.")
    elif preset or plain_address:
        client = Client(role, box, preset=preset, plain_address=plain_address)
        clients.add_client(folder, site, name, client, out or Path(name))
        note(f"Follow {out or name}/reader.txt, which holds its password, and then delete it.")
        note(f"To let it in: {RESTART_BROKER}")
    else:
        clients.add_client(folder, site, name, Client(role, box), out or Path(name))
        note(f"Wrote {out or name}, which holds a private key. To let it in: {RESTART_BROKER}")
        if box:
            note(f"It may publish under readers/{name}/. Name its topic in a [[signals]] table of {box}.")
