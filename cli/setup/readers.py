"""Admit readers whose firmware cannot present a certificate. Each gets a password, good for its own topics alone."""

import base64
import hashlib
import ipaddress
import secrets
import socket
from pathlib import Path

from cli.setup.authority import rsa_fingerprint, save_rsa_certificate
from cli.setup.broker import BROKER_FOLDER, ESP_RFID_OFFSET, TASMOTA_OFFSET
from cli.setup.files import write
from cli.setup.register import Register
from protocol.errors import InputError

INSTRUCTIONS = "reader.txt"
_ITERATIONS = 1_000  # the passwords are random, so a slow hash would add nothing


def check_plain_address(address: str) -> None:
    """The broker would not start with an address that this machine lacks."""
    try:
        parsed = ipaddress.IPv4Address(address)
        socket.create_server((address, 0)).close()
    except (ValueError, OSError):
        raise InputError(f"--plain-address {address} is not an IPv4 address of this machine.") from None
    if parsed.is_unspecified or not parsed.is_private:
        raise InputError("--plain-address must be this machine's address on a private network for the readers alone.")


def give_password(folder: Path, register: Register, name: str, bundle: Path) -> None:
    """It replaces any earlier one. Only its hash stays on this machine."""
    client, password, salt = register.clients[name], secrets.token_hex(12), secrets.token_bytes(12)
    digest = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, _ITERATIONS)
    client.password_hash = f"$7${_ITERATIONS}${base64.b64encode(salt).decode()}${base64.b64encode(digest).decode()}"
    if client.preset == "tasmota":
        text = _tasmota(folder / BROKER_FOLDER, register, name, password)
    else:
        text = _esp_rfid(register, name, password)
    write(bundle / INSTRUCTIONS, text)


def _tasmota(home: Path, register: Register, name: str, password: str) -> str:
    if not (home / "readers.crt").exists():
        save_rsa_certificate(home, "readers")
    fingerprint = rsa_fingerprint(home / "readers.crt")
    commands = (
        *(f"MqttHost {register.hosts[0]}", f"MqttPort {register.port + TASMOTA_OFFSET}"),
        *(f"MqttUser {name}", f"MqttPassword {password}", f"FullTopic readers/{name}/%prefix%/"),
        *("SetOption103 1", "SetOption132 1"),
        # Both, because one that is left at zero accepts any server.
        *(f"MqttFingerprint1 {fingerprint}", f"MqttFingerprint2 {fingerprint}"),
    )
    return f"In the console of {name}, whose Tasmota build must have TLS:\n\nBacklog {'; '.join(commands)}\n" + _table(
        register, name, "tele/SENSOR"
    )


def _esp_rfid(register: Register, name: str, password: str) -> str:
    return (
        f"In the MQTT settings of {name}:\n\nAddress: {register.clients[name].plain_address}\n"
        f"Port: {register.port + ESP_RFID_OFFSET}\nUsername: {name}\nPassword: {password}\nTopic: readers/{name}\n"
        "Sync rate: 30\n\nIts stable release publishes on that very topic. With it, leave out /send below.\n"
        + _table(register, name, "send")
    )


def _table(register: Register, name: str, leaf: str) -> str:
    client = register.clients[name]
    return (
        f'\nIn the site.toml of {client.box}, with the zone of its door:\n\n[[signals]]\nsource = "mqtt://"\n'
        f'name = "{name}"\ntopic = "readers/{name}/{leaf}"\npreset = "{client.preset}"\nzone = "{name}"\n'
    )
