"""Turn the [mqtt] table into what a socket needs, refusing anything unsafe."""

import ipaddress
import re
import ssl
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from protocol.errors import InputError
from protocol.secret_file import read_secret
from protocol.settings import Broker

DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883}


@dataclass(frozen=True)
class Endpoint:
    host: str
    port: int
    tls: ssl.SSLContext | None
    username: str | None
    password: str | None = field(repr=False)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def resolve_endpoint(broker: Broker) -> Endpoint:
    """Check the settings and read the files that they name. Nothing is sent."""
    scheme, host, port = _split(broker.url)
    if broker.password_file and not broker.username:
        raise InputError("[mqtt] has a password_file and no username. Add the username.")
    if scheme == "mqtt" and (broker.ca or broker.certificate or broker.key):
        raise InputError("[mqtt] names certificates, but its url has no TLS. Begin the url with mqtts://.")
    if not is_loopback(host) and not (scheme == "mqtts" and (broker.certificate or broker.password_file)):
        raise InputError(
            f"[mqtt] url: {host} is not this machine, so it needs TLS and credentials. Use mqtts:// with a "
            "certificate and key (`doorsight add-box` writes them), or with a username and password_file."
        )
    password = read_secret(broker.password_file, "[mqtt] password_file") if broker.password_file else None
    return Endpoint(host, port, _tls(broker) if scheme == "mqtts" else None, broker.username, password)


def public_certificate(broker: Broker) -> str:
    """The client's certificate as PEM, without any key or chain that shares its file; empty if there is none."""
    resolve_endpoint(broker)
    text = broker.certificate.read_text(encoding="latin-1") if broker.certificate else ""
    found = re.search("-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----", text, re.DOTALL)
    return found[0] if found else ""


def _split(url: str) -> tuple[str, str, int]:
    # No message repeats the URL, in case it holds a password.
    if "@" in url:
        raise InputError("[mqtt] url holds credentials. Give them as username and password_file.")
    advice = "[mqtt] url is not a broker's address. Write it as mqtts://HOST:8883 or mqtt://127.0.0.1:1883."
    try:
        parts = urlsplit(url.strip())
        host = (parts.hostname or "").encode("idna").decode()
        port = parts.port
    except ValueError as error:
        raise InputError(advice) from error
    if parts.scheme not in DEFAULT_PORTS or not host:
        raise InputError(advice)
    return parts.scheme, host, port or DEFAULT_PORTS[parts.scheme]


def _tls(broker: Broker) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=broker.ca)
    except OSError as error:
        raise InputError(f"{broker.ca}: {error.strerror}. Under [mqtt], ca must name a PEM certificate.") from error
    if broker.certificate:
        try:
            context.load_cert_chain(broker.certificate, broker.key, password="")
        except OSError as error:
            raise InputError(
                f"{broker.certificate} and {broker.key}: {error.strerror}. Under [mqtt], certificate and key "
                "must name a readable PEM certificate and its unencrypted key."
            ) from error
    return context
