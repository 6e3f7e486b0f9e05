"""The work of `doorsight add-box`: admit, renew and revoke the broker's clients."""

from pathlib import Path

import msgspec

from cli.setup.authority import Authority, KeyPair, holder
from cli.setup.broker import write_rules
from cli.setup.files import place_models, quoted, write
from cli.setup.readers import check_plain_address, give_password
from cli.setup.register import Client, Register, open_register
from cli.site import Site
from formats.atomic import private_folder
from models.catalog import resolve_models
from protocol.errors import InputError
from protocol.topics import CENTRAL, is_name

_EXAMPLES = """
# Take the # off the tables that this box needs. docs/cameras.md and docs/signals.md have every setting.

# [[camera]]
# name = "{name}"
# zone = "{name}"
# source = "/dev/video0"
# capture = "on-signal"  # looks only around a swipe and needs a reader on this box; or "always"

# [[signals]]
# source = "serial:///dev/ttyUSB0"
# zone = "{name}"

# [[signals]]
# source = "/srv/badge-exports"
"""


def add_client(folder: Path, site: Site, name: str, client: Client, bundle: Path) -> None:
    if not is_name(name) or name.lower() == CENTRAL:
        raise InputError(
            f"{name!r} cannot be a name. Use up to 64 letters, digits, dots and dashes, and not {CENTRAL}."
        )
    with open_register(folder) as (register, authority):
        _check_newcomer(register, name, client)
        _make_bundle(bundle, name, renewal=False)
        settings = _settings(site, register, name, client, bundle)
        register.clients[name] = client
        _admit(folder, register, authority, name, bundle)
        if client.role != "reader":
            write(bundle / "site.toml", settings)


def renew_client(folder: Path, name: str, bundle: Path) -> Client:
    """The old certificate works until it expires, so that a box is never cut off before its visit."""
    with open_register(folder) as (register, authority):
        _require(register, name)
        _make_bundle(bundle, name, renewal=True)
        _admit(folder, register, authority, name, bundle)
    return register.clients[name]


def revoke_client(folder: Path, name: str) -> Client:
    with open_register(folder) as (register, authority):
        _require(register, name)
        client = register.clients.pop(name)
        register.revoked += client.serials
        write_rules(folder, register, authority)
        register.save(folder)
    return client


def list_clients(folder: Path) -> list[dict[str, object]]:
    with open_register(folder) as (register, _):
        return [
            {"name": name, "role": client.role, "box": client.box, "expires": client.expires}
            for name, client in register.clients.items()
        ]


def certify(folder: Path, register: Register, authority: Authority, name: str) -> KeyPair:
    """Record a certificate before anyone holds it, so that every one can be revoked."""
    credentials, client = authority.issue(name), register.clients[name]
    client.serials.append(f"{credentials.certificate.serial_number:x}")
    client.expires = credentials.certificate.not_valid_after_utc.date().isoformat()
    register.save(folder)
    write_rules(folder, register, authority)
    return credentials


def _check_newcomer(register: Register, name: str, client: Client) -> None:
    if name in register.clients:
        raise InputError(f"{name} has a certificate already. Give --renew for a new one, or choose another name.")
    if (client.role == "reader") != (client.box is not None):
        raise InputError("--role reader and --box go together: --box names the box that listens to the reader.")
    if client.preset and client.role != "reader":
        raise InputError("--preset is for --role reader.")
    if (client.preset == "esp-rfid") != (client.plain_address is not None):
        raise InputError(
            "--preset esp-rfid and --plain-address go together. esp-rfid has no TLS, so put it on a network that only "
            "readers and this machine can join, and give this machine's address there."
        )
    if client.plain_address:
        check_plain_address(client.plain_address)
    boxes = [box for box, other in register.clients.items() if other.role == "box"]
    if client.box is not None and client.box not in boxes:
        raise InputError(f"No box is named {client.box!r}. Add it first. The boxes are: {', '.join(boxes) or 'none'}.")


def _require(register: Register, name: str) -> None:
    if name == CENTRAL:
        raise InputError("Central's certificate belongs to `doorsight init`, and its --renew replaces it.")
    if name not in register.clients:
        raise InputError(f"{name!r} has no certificate. `doorsight add-box --list` shows who has.")


def _make_bundle(bundle: Path, name: str, *, renewal: bool) -> None:
    """A renewal may go into the client's own old bundle. Nothing else is ever overwritten."""
    private_folder(bundle)
    if any(bundle.iterdir()) and not (renewal and holder(bundle / "client.crt") == name):
        raise InputError(f"{bundle} holds other files. Give an empty or a new folder with --out.")


def _admit(folder: Path, register: Register, authority: Authority, name: str, bundle: Path) -> None:
    if register.clients[name].preset:
        give_password(folder, register, name, bundle)
        register.save(folder)
        write_rules(folder, register, authority)
    else:
        certify(folder, register, authority, name).save(bundle, "client")
        write(bundle / "ca.crt", authority.pem)


def _settings(site: Site, register: Register, name: str, client: Client, bundle: Path) -> str:
    host = f"[{register.hosts[0]}]" if ":" in register.hosts[0] else register.hosts[0]
    privacy = "".join(f"{key} = {quoted(value)}\n" for key, value in msgspec.structs.asdict(site.privacy).items())
    shared = (
        f"timezone = {quoted(site.timezone.key)}\n\n[privacy]\n{privacy}\n[mqtt]\n"
        f'url = "mqtts://{host}:{register.port}"\nca = "ca.crt"\ncertificate = "client.crt"\nkey = "client.key"\n'
    )
    if client.role != "box":
        return shared
    models = place_models(resolve_models(site.models or "builtin"), bundle)
    return f'box = "{name}"\nstate = "state"\nmodels = {quoted(models)}\n{shared}{_EXAMPLES.format(name=name)}'
