"""The ways to open a live stream: by FFmpeg alone, or over a connection made here."""

import re
import socket
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from functools import partial
from http.client import HTTPConnection, HTTPResponse
from types import SimpleNamespace
from urllib.parse import SplitResult, quote, unquote, urljoin, urlsplit

import av
from av.container import InputContainer

from edge.video.live import errors
from edge.video.live.errors import NOT_FOUND, REFUSED, StreamError
from edge.video.live.login import Login
from edge.video.live.relay import RtspRelay
from edge.video.live.tls import CertificateCheck
from edge.video.settings import Camera
from protocol.errors import InputError
from protocol.secret_file import read_secret

Opener = Callable[[], AbstractContextManager[InputContainer]]
PORTS = {"rtsp": 554, "rtsps": 322, "http": 80, "https": 443}
# Sound is never asked for, and opening does not wait to measure the frame rate.
NETWORK_OPTIONS = {"rtsp_transport": "tcp", "allowed_media_types": "video", "fpsprobesize": "0"}
# A driver gives its nearest size. Uncompressed video is the second choice, since USB carries little of it.
DEVICE_OPTIONS = ({"input_format": "mjpeg", "video_size": "1920x1080"}, {"video_size": "1280x720"})
# The password runs to the last "@", so it may hold any character.
CREDENTIALS = re.compile(r"(?P<user>[^:/]*)(?::(?P<password>.*))?@(?P<rest>[^@]*)", re.DOTALL)
MAX_REQUESTS = 6  # for redirects and challenges together


def openers(camera: Camera, source: str) -> list[Opener]:
    """The ways to try, in order, for the camera's `source` or `sub_source`."""
    if "://" not in source:
        return [partial(_open, source, "v4l2", options) for options in DEVICE_OPTIONS]
    scheme, rest = source.strip().split("://", 1)
    scheme = scheme.lower()
    if scheme not in PORTS:
        raise InputError(f"Camera {camera.name!r}: `source` must be a path or a URL of {', '.join(PORTS)}.")
    rest, logins = _credentials(camera, rest)
    url = _parsed(camera, f"{scheme}://{rest}")
    connected = _open_rtsp if scheme.startswith("rtsp") else _open_http
    check = CertificateCheck(camera) if scheme.endswith("s") else None
    own: list[Opener] = [partial(connected, url, check, *login) for login in logins]
    if check:
        return own
    if logins == [("", "")]:
        return [partial(_open, f"{scheme}://{rest}")]
    spelled = (f"{quote(user, safe='')}:{quote(password, safe='')}" for user, password in logins)
    return [*(partial(_open, f"{scheme}://{each}@{rest}") for each in spelled), *own]


def _open(source: object, kind: str | None = None, options: dict[str, str] = NETWORK_OPTIONS) -> InputContainer:
    timeouts_s = errors.OPEN_TIMEOUT_S, errors.READ_TIMEOUT_S
    return av.open(source, "r", kind, options, metadata_errors="replace", timeout=timeouts_s)


@contextmanager
def _open_rtsp(url: SplitResult, check: CertificateCheck | None, user: str, password: str) -> Iterator[InputContainer]:
    with (
        _connect(url, check) as link,
        RtspRelay(link, url.geturl(), Login(user, password)) as relay,
        _open(relay.local_url) as container,
    ):
        yield container


@contextmanager
def _open_http(url: SplitResult, check: CertificateCheck | None, user: str, password: str) -> Iterator[InputContainer]:
    """A redirect is followed unless it changes the scheme. Only the host in the URL gets the password."""
    login, place, signed = Login(user, password), url, False
    for _ in range(MAX_REQUESTS):
        with _get(place, check, login if place.netloc == url.netloc else None) as reply:
            if reply.status == 200:
                # read1 returns whatever has come, which keeps frames timely. A playlist may open nothing else.
                with _open(
                    SimpleNamespace(read=reply.read1), None, NETWORK_OPTIONS | {"protocol_whitelist": "none"}
                ) as container:
                    yield container
                return
        moved = urlsplit(urljoin(place.geturl(), reply.getheader("Location", "")))
        if reply.status == 401 and not signed:
            login.challenged(reply.headers.get_all("WWW-Authenticate", []))
            signed = True
        elif reply.status // 100 == 3 and moved.scheme == url.scheme:
            place = moved
        else:
            break
    reasons = {401: REFUSED, 403: REFUSED, 404: NOT_FOUND}
    raise StreamError(reasons.get(reply.status, f"it answered with HTTP status {reply.status}. Check the URL"))


@contextmanager
def _get(url: SplitResult, check: CertificateCheck | None, login: Login | None) -> Iterator[HTTPResponse]:
    target = quote(url._replace(scheme="", netloc="", fragment="").geturl() or "/", safe="%/?&=:@!$'()*+,;[]~")
    headers = {"Host": url.netloc}
    if login and (authorization := login.authorization("GET", target)):
        headers["Authorization"] = authorization.encode().decode("latin-1")
    with closing(HTTPConnection(url.netloc)) as connection:
        connection.sock = link = _connect(url, check)
        connection.request("GET", target, headers=headers)
        link.settimeout(errors.READ_TIMEOUT_S)
        with connection.getresponse() as reply:
            yield reply


def _connect(url: SplitResult, check: CertificateCheck | None) -> socket.socket:
    host, port = url.hostname or "", url.port or PORTS[url.scheme]
    return check.connect(host, port) if check else socket.create_connection((host, port), errors.OPEN_TIMEOUT_S)


def _parsed(camera: Camera, url: str) -> SplitResult:
    try:
        parts = urlsplit(url)
        if parts.hostname and parts.port != 0:
            return parts
    except ValueError:
        pass
    raise InputError(f"Camera {camera.name!r}: its URL needs a host and port as in rtsp://user@192.0.2.20:554/path.")


def _credentials(camera: Camera, rest: str) -> tuple[str, list[tuple[str, str]]]:
    """The URL from its host on, and each user and password to try.

    A password with "%41" in it may be meant as typed or as a URL spells "A".
    """
    match = CREDENTIALS.fullmatch(rest)
    if not match:
        if camera.password_file:
            raise InputError(f"Camera {camera.name!r}: `password_file` needs a user, as in rtsp://user@host/path.")
        return rest, [("", "")]
    typed = match["password"] or ""
    passwords = [*dict.fromkeys([unquote(typed), typed])]
    if camera.password_file:
        passwords = [read_secret(camera.password_file, f"Camera {camera.name!r}, `password_file`")]
    return match["rest"], [(unquote(match["user"]), password) for password in passwords]
