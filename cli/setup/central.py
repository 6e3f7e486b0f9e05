"""The work of `doorsight init`."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from central.config.daemon import split_listen
from cli.setup import broker
from cli.setup.authority import Authority
from cli.setup.clients import certify
from cli.setup.files import place_models, quoted, write
from cli.setup.register import AUTHORITY_FOLDER, Client, Register, open_register
from cli.site import parse_timezone
from formats.atomic import private_folder
from models.catalog import ModelChoice
from protocol.endpoint import is_loopback
from protocol.errors import InputError
from protocol.topics import CENTRAL

DEPLOY = Path(__file__).parents[2] / "deploy"
UNITS = ("doorsight-broker.service", "doorsight-central.service")
_HOST = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,252}|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:]*")


@dataclass(frozen=True)
class Plan:
    hosts: Sequence[str]
    port: int
    listen: str
    timezone: str
    models: ModelChoice


def create_site(folder: Path, plan: Plan) -> None:
    """site.toml is written after all that it names, so that a run that fails can be repeated."""
    register = Register(_checked(plan.hosts), plan.port, {CENTRAL: Client("central")})
    settings = f"timezone = {quoted(parse_timezone(plan.timezone).key)}\n", _console_settings(plan.listen)
    _check_folder(folder)
    private_folder(folder)
    authority = Authority.create()
    _save_authority(folder, authority)
    broker.write_configuration(folder, register)
    _certify_servers(folder, register, authority)
    write(folder / "site.toml", _site_text(*settings, place_models(plan.models, folder), plan.port))
    _write_units(folder)


def renew_site(folder: Path, hosts: Sequence[str]) -> None:
    """Give the broker, central and the console new certificates, for new names if any are given."""
    with open_register(folder) as (register, authority):
        if hosts:
            register.hosts = _checked(hosts)
            broker.write_configuration(folder, register)
        _certify_servers(folder, register, authority)


def local_timezone() -> str:
    _, found, name = str(Path("/etc/localtime").resolve()).partition("zoneinfo/")
    if not found:
        raise InputError("This machine's time zone is not known. Give --timezone, such as Europe/Berlin.")
    return name


def _checked(hosts: Sequence[str]) -> list[str]:
    for host in hosts:
        if not _HOST.fullmatch(host):
            raise InputError(f"--host {host!r} is not a host name or an IP address. Give it with no scheme or port.")
    return list(hosts)


def _check_folder(folder: Path) -> None:
    if re.search(r'["\\%$]', str(folder)) or not str(folder).isprintable():
        raise InputError(f"{folder}: a systemd unit cannot name this folder. Choose one without quotes, \\, % or $.")
    try:
        if (folder / "site.toml").exists():
            raise InputError(f"{folder} already holds a site. Give --renew for new certificates, or another folder.")
        if (folder / "units" / UNITS[-1]).exists():
            raise InputError(f"{folder} has lost its site.toml. Restore it: a new authority would shut every box out.")
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}. Run this with sudo, or choose another folder.") from error


def _save_authority(folder: Path, authority: Authority) -> None:
    home = folder / AUTHORITY_FOLDER
    private_folder(home)
    home.chmod(0o700)  # which also stops it handing a daemon's group down
    authority.save(home, "ca")
    for place in (folder, folder / broker.BROKER_FOLDER):
        write(place / "ca.crt", authority.pem)


def _certify_servers(folder: Path, register: Register, authority: Authority) -> None:
    hosts = list(dict.fromkeys([*register.hosts, "localhost", "127.0.0.1"]))
    authority.issue("Doorsight broker", hosts).save(folder / broker.BROKER_FOLDER, "broker")
    authority.issue("Doorsight console", hosts).save(folder, "console")
    certify(folder, register, authority, CENTRAL).save(folder, "client")


def _write_units(folder: Path) -> None:
    for name in UNITS:
        text = (DEPLOY / name).read_text(encoding="utf-8").replace("/etc/doorsight/", f"{folder}/")
        write(folder / "units" / name, text.replace("/opt/doorsight/bin", str(Path(sys.executable).parent)))


def _console_settings(listen: str) -> str:
    host, _ = split_listen(listen, "--listen")
    prefix = "# " if is_loopback(host) else ""
    return f'listen = {quoted(listen)}\n{prefix}certificate = "console.crt"\n{prefix}key = "console.key"\n'


def _site_text(timezone: str, console: str, models: str, port: int) -> str:
    return f"""{timezone}models = {quoted(models)}  # `doorsight add-box` gives every box these
state = "state"
# roster = "roster.csv"

[privacy]
learn = "listed"  # only IDs with a recorded consent get a profile; see `doorsight consent`

[mqtt]
url = "mqtts://127.0.0.1:{port}"
ca = "ca.crt"
certificate = "client.crt"
key = "client.key"

[central]
# Any address but loopback needs the certificate and key.
{console}"""
