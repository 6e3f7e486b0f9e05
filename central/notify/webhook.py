"""Post JSON to the site's webhook. Its URL is often a secret, so no message repeats it."""

import logging
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

from protocol.endpoint import is_loopback
from protocol.errors import InputError

# Raising it waits out a slower receiver, and retries a dead one later.
TIMEOUT_S = 10
# The receiver has read this one message and will never take it. Any other failure is tried again.
REJECTIONS = (HTTPStatus.BAD_REQUEST, HTTPStatus.REQUEST_ENTITY_TOO_LARGE, HTTPStatus.UNPROCESSABLE_ENTITY)

log = logging.getLogger(__name__)


class Webhook:
    """It follows no redirect and uses no proxy: an alert goes to the host that was named, or nowhere."""

    def __init__(self, file: Path) -> None:
        """`file` holds the URL and, on a second line if needed, the value of the Authorization header."""
        self._url, authorization = _read(file)
        self._headers = {"Content-Type": "application/json"} | (
            {"Authorization": authorization} if authorization else {}
        )
        self.problem = ""

    def send(self, payload: bytes) -> bool:
        """Return False if it should be sent again later."""
        try:
            status = self._post(payload)
        except (OSError, HTTPException) as error:
            self._report(f"The webhook cannot be reached ({type(error).__name__}). Its alerts wait.")
            return False
        accepted = 200 <= status < 300
        self._report("" if accepted else f"The webhook answered {status}. Check webhook_file and the receiver.")
        return accepted or status in REJECTIONS

    def _post(self, payload: bytes) -> int:
        url = self._url
        connect = HTTPSConnection if url.scheme == "https" else HTTPConnection
        with closing(connect(url.netloc, timeout=TIMEOUT_S)) as connection:
            connection.request("POST", url._replace(scheme="", netloc="", fragment="").geturl(), payload, self._headers)
            return connection.getresponse().status

    def _report(self, problem: str) -> None:
        if problem and problem != self.problem:
            log.warning("%s", problem)
        self.problem = problem


def _read(file: Path) -> tuple[SplitResult, str]:
    advice = f"{file}: write the webhook's URL on the first line, in ASCII, as https://HOST/PATH with no user name."
    try:
        address, _, authorization = file.read_text(encoding="utf-8-sig").strip().partition("\n")
        url = urlsplit(address.strip())
        valid = url.scheme in ("http", "https") and url.port != 0 and url.username is None
        host = (url.hostname or "").encode("idna").decode()
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}. Check webhook_file under [central].") from error
    except ValueError as error:
        raise InputError(advice) from error
    text = address.strip() + authorization.strip()
    if not (valid and host and text.isascii() and text.isprintable()) or " " in address.strip():
        raise InputError(advice)
    if url.scheme == "http" and not is_loopback(host):
        raise InputError(f"{file}: the webhook is on another machine, so it needs TLS. Begin its URL with https://.")
    return url, authorization.strip()
