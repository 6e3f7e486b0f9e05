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


def reader_topics(name: str) -> str:
    return f"readers/{name}/#"


def write_configuration(folder: Path, register: Register) -> None:
    home = folder / BROKER_FOLDER
    address = " 127.0.0.1" if all(map(is_loopback, register.hosts)) else ""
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

listener {register.port}{address}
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
