"""The record of who has been given a certificate, from which the broker's rules are written."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import msgspec

from cli.setup.authority import Authority
from cli.setup.files import write
from protocol.errors import InputError
from protocol.messages import Name

AUTHORITY_FOLDER = "authority"
FILE_NAME = "register.json"
Role = Literal["box", "reader", "central", "observer", "consumer"]


class Client(msgspec.Struct):
    role: Role
    box: Name | None = None  # for a reader: the box that may listen to it
    serials: list[str] = msgspec.field(default_factory=list)  # in hexadecimal; a renewal adds one
    expires: str = ""
    # A reader with a preset has a password in place of a certificate.
    preset: Literal["tasmota", "esp-rfid"] | None = None
    password_hash: str = ""  # as Mosquitto's password file has it
    plain_address: str | None = None  # where the broker listens without TLS, for esp-rfid


class Register(msgspec.Struct):
    hosts: list[str]  # the broker's names; bundles use the first
    port: int
    clients: dict[Name, Client] = msgspec.field(default_factory=dict)
    revoked: list[str] = msgspec.field(default_factory=list)

    def save(self, folder: Path) -> None:
        write(folder / AUTHORITY_FOLDER / FILE_NAME, msgspec.json.format(msgspec.json.encode(self)).decode())


@contextmanager
def open_register(folder: Path) -> Iterator[tuple[Register, Authority]]:
    """Load the register and the authority, and keep other commands from changing them meanwhile."""
    home = folder / AUTHORITY_FOLDER
    try:
        lock = (home / "ca.key").open("rb")
    except OSError as error:
        raise InputError(
            f"{home}: {error.strerror}. Give the site.toml that `doorsight init` wrote, as the user who ran it."
        ) from error
    with lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            loaded = msgspec.json.decode((home / FILE_NAME).read_bytes(), type=Register), Authority.load(home)
        except (OSError, ValueError) as error:
            raise InputError(f"{home}: {error}. Restore this folder from your copy of it.") from error
        yield loaded
