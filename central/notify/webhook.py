"""Post JSON to the site's webhook. Its URL is often a secret, so no message repeats it."""

from collections.abc import Mapping
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

import msgspec

from central.notify.sentences import Notice
from protocol.endpoint import is_loopback
from protocol.errors import InputError
from protocol.secret_file import read_secret

# Raising it waits out a slower receiver, and retries a dead one later.
TIMEOUT_S = 10
# The receiver has read this one message and will never take it. Any other failure is tried again.
REJECTIONS = (HTTPStatus.BAD_REQUEST, HTTPStatus.REQUEST_ENTITY_TOO_LARGE, HTTPStatus.UNPROCESSABLE_ENTITY)


class DeliveryError(Exception):
    """A destination did not take a message, which should be sent again."""


class Webhook:
    """It follows no redirect and uses no proxy: an alert goes to the host that was named, or nowhere."""

    def __init__(self, file: Path) -> None:
        """`file` holds the URL and, on a second line if needed, the value of the Authorization header."""
        self._url, authorization = _read(file)
        self._headers = {"Content-Type": "application/json"} | (
            {"Authorization": authorization} if authorization else {}
        )

    def send(self, notice: Notice, fields: Mapping[str, object]) -> str:
        """Return why the receiver rejected it for good, if it did. Raise if it should be sent again."""
        try:
            status = self._post(msgspec.json.encode({**fields, "text": f"{notice.text} {notice.link}"}))
        except (OSError, HTTPException) as error:
            raise DeliveryError(f"It cannot be reached ({type(error).__name__}).") from error
        answer = "" if 200 <= status < 300 else f"It answered {status}. Check webhook_file and the receiver."
        if answer and status not in REJECTIONS:
            raise DeliveryError(answer)
        return answer

    def _post(self, payload: bytes) -> int:
        url = self._url
        connect = HTTPSConnection if url.scheme == "https" else HTTPConnection
        with closing(connect(url.netloc, timeout=TIMEOUT_S)) as connection:
            connection.request("POST", url._replace(scheme="", netloc="", fragment="").geturl(), payload, self._headers)
            return connection.getresponse().status


def _read(file: Path) -> tuple[SplitResult, str]:
    advice = f"{file}: write the webhook's URL on the first line, in ASCII, as https://HOST/PATH with no user name."
    address, _, authorization = read_secret(file, "[central] webhook_file").strip().partition("\n")
    try:
        url = urlsplit(address.strip())
        valid = url.scheme in ("http", "https") and url.port != 0 and url.username is None
        host = (url.hostname or "").encode("idna").decode()
    except ValueError as error:
        raise InputError(advice) from error
    text = address.strip() + authorization.strip()
    if not (valid and host and text.isascii() and text.isprintable()) or " " in address.strip():
        raise InputError(advice)
    if url.scheme == "http" and not is_loopback(host):
        raise InputError(f"{file}: the webhook is on another machine, so it needs TLS. Begin its URL with https://.")
    return url, authorization.strip()
