"""The console's address, as messages give it."""

import socket
from contextlib import suppress

from cryptography import x509

from central.config.daemon import CentralSettings, split_listen


def console_url(settings: CentralSettings) -> str:
    """Unless `url` is set: where it listens or, if that is every address, the first name in its certificate."""
    if settings.url:
        return settings.url.rstrip("/")
    host, port = split_listen(settings.listen, "[central] listen")
    if host in ("0.0.0.0", "::"):
        host = socket.gethostname()
        with suppress(OSError, ValueError, x509.ExtensionNotFound):
            certificate = x509.load_pem_x509_certificate(
                settings.certificate.read_bytes() if settings.certificate else b""
            )
            host = str(certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value[0].value)
    return f"{'https' if settings.certificate else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"
