"""Connect to a camera, checking its certificate. FFmpeg does not check one against an IP address."""

import hashlib
import socket
import ssl
from pathlib import Path

from edge.video.live.errors import OPEN_TIMEOUT_S, StreamError
from edge.video.settings import Camera
from protocol.errors import InputError


class CertificateCheck:
    """Accepts only the pinned certificate, or else one that an authority has issued for the host."""

    def __init__(self, camera: Camera) -> None:
        self._pinned = camera.pinned_sha256
        self._context = _unchecked_context() if self._pinned else _checked_context(camera.ca)

    def connect(self, host: str, port: int) -> ssl.SSLSocket:
        try:
            link = _handshake(self._context, host, port)
        except ssl.SSLCertVerificationError as error:
            with _handshake(_unchecked_context(), host, port) as link:
                raise _untrusted(f"is not trusted ({error.verify_message.rstrip('.')})", link) from None
        if self._pinned and _fingerprint(link) != self._pinned:
            with link:
                raise _untrusted("is not the one that `fingerprint` names", link)
        return link


def _handshake(context: ssl.SSLContext, host: str, port: int) -> ssl.SSLSocket:
    with socket.create_connection((host, port), OPEN_TIMEOUT_S) as plain:
        return context.wrap_socket(plain, server_hostname=host)


def _checked_context(authority: Path | None) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=authority)
    except OSError as error:
        reason = "not a certificate in PEM form" if isinstance(error, ssl.SSLError) else error.strerror
        raise InputError(f"{authority}: {reason}. Correct the camera's `ca`.") from error
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # so that `ca` may be an intermediate
    return context


def _unchecked_context() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    context.set_ciphers("DEFAULT")  # many cameras offer only the RSA key exchange, which Python leaves out
    return context


def _fingerprint(link: ssl.SSLSocket) -> str:
    return hashlib.sha256(link.getpeercert(binary_form=True) or b"").hexdigest()


def _untrusted(reason: str, link: ssl.SSLSocket) -> StreamError:
    return StreamError(f'its certificate {reason}. If it is its own, set fingerprint = "{_fingerprint(link)}"')
