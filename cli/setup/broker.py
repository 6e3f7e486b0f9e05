"""Mosquitto's configuration, ACL and revocation list."""

import getpass
from pathlib import Path

from cli.setup.authority import Authority
from cli.setup.files import write
from cli.setup.register import Register
from protocol.endpoint import is_loopback
from protocol.messages import MAX_MESSAGE_BYTES
from protocol.topics import CENTRAL, EVERYTHING, FROM_BOXES, topic

BROKER_FOLDER = "broker"
_HOME_ASSISTANT = "homeassistant/+/doorsight/+/config"
TASMOTA_OFFSET, ESP_RFID_OFFSET = 1, 2  # of their listeners' ports from the main one
_READERS_HEADING = "\n# For readers with passwords. `doorsight add-box` replaces everything from here on.\n"


def reader_topics(name: str) -> str:
    return f"readers/{name}/#"


def write_configuration(folder: Path, register: Register) -> None:
    home = folder / BROKER_FOLDER
    write(
        home / "mosquitto.conf",
        f"""# Receipts make delivery reliable, so the broker keeps nothing and no face reaches its disk.
persistence false
max_packet_size {2 * MAX_MESSAGE_BYTES}
max_queued_messages 10000
set_tcp_nodelay true
# Applies only when it is started by hand as root. The unit has a user of its own.
user {getpass.getuser()}

allow_anonymous false
acl_file {home / "acl"}

listener {register.port}{_address(register)}
cafile {home / "ca.crt"}
crlfile {home / "revoked.crl"}
certfile {home / "broker.crt"}
keyfile {home / "broker.key"}
require_certificate true
use_identity_as_username true
""",
    )


def write_rules(folder: Path, register: Register, authority: Authority) -> None:
    """Each client is listed by name. A `pattern` would give every role a box's rights."""
    lines = ["# Written by `doorsight add-box`, which replaces any change made here."]
    for name in register.clients:
        reads, writes = _rights(name, register)
        lines += [
            "",
            f"user {name}",
            *(f"topic read {one}" for one in reads),
            *(f"topic write {one}" for one in writes),
        ]
    write(folder / BROKER_FOLDER / "acl", "\n".join([*lines, ""]))
    write(folder / BROKER_FOLDER / "revoked.crl", authority.revocation_list(int(one, 16) for one in register.revoked))
    _write_reader_listeners(folder / BROKER_FOLDER, register)


def _write_reader_listeners(home: Path, register: Register) -> None:
    """Only readers have passwords, so nobody can be a box on these ports. None is open without a reader for it."""
    readers = {name: client for name, client in register.clients.items() if client.preset}
    lines = [f"password_file {home / 'passwords'}"]
    if any(client.preset == "tasmota" for client in readers.values()):
        lines += [f"listener {register.port + TASMOTA_OFFSET}{_address(register)}"]
        lines += [f"certfile {home / 'readers.crt'}", f"keyfile {home / 'readers.key'}"]
    for address in sorted({client.plain_address for client in readers.values() if client.plain_address}):
        lines += [f"listener {register.port + ESP_RFID_OFFSET} {address}"]
    write(home / "passwords", "".join(f"{name}:{client.password_hash}\n" for name, client in readers.items()))
    before = (home / "mosquitto.conf").read_text(encoding="utf-8").partition(_READERS_HEADING)[0]
    write(home / "mosquitto.conf", before + (_READERS_HEADING + "\n".join([*lines, ""]) if readers else ""))


def _address(register: Register) -> str:
    return " 127.0.0.1" if all(map(is_loopback, register.hosts)) else ""


def _rights(name: str, register: Register) -> tuple[list[str], list[str]]:
    """The topics that a client may read, and those that it may write."""
    match register.clients[name].role:
        case "box":
            readers = [reader_topics(reader) for reader, client in register.clients.items() if client.box == name]
            return [topic(name, "receipt"), *readers], [topic(name, kind) for kind in ("track", "signal", "status")]
        case "reader":
            return [], [reader_topics(name)]
        case "central":
            own = [topic(CENTRAL, kind) for kind in ("status", "alert", "identity", "signal")]
            return [*FROM_BOXES], [topic("+", "receipt"), *own, _HOME_ASSISTANT]
        case "observer":
            return [EVERYTHING], []
        case "consumer":
            return [topic("+", "status"), topic(CENTRAL, "alert"), _HOME_ASSISTANT], []
