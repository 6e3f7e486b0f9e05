"""Carry one RTSP session between FFmpeg and a camera, adding the TLS and the sign-in that FFmpeg cannot do safely."""

import re
import secrets
import select
import socket
import ssl
import threading
from contextlib import suppress
from typing import Self

from edge.video.live.errors import OPEN_TIMEOUT_S, StreamError
from edge.video.live.login import Login

CHUNK_BYTES = 1 << 16
REPLY_START = b"RTSP/1.0 "
LONGEST_REPLY_BYTES = 8192


class RtspRelay:
    """A context manager. FFmpeg opens `local_url`, which admits one connection and holds a secret.

    FFmpeg sees each challenge and repeats its request, as it would with a password of its own.
    """

    def __init__(self, camera: socket.socket, url: str, login: Login) -> None:
        self._camera = camera
        self._url = url
        self._login = login
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._unread = b""  # the camera's latest bytes, which may hold the start of a reply
        self._thread = threading.Thread(target=self._run, name="relay", daemon=True)
        self.local_url = f"rtsp://127.0.0.1:{self._listener.getsockname()[1]}/{secrets.token_hex(16)}"
        self.error: StreamError | None = None

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        """The thread ends when FFmpeg hangs up. What ended it explains more than FFmpeg's own error."""
        self._thread.join(OPEN_TIMEOUT_S)
        if self.error:
            raise self.error

    def _run(self) -> None:
        with suppress(OSError, EOFError), self._listener:
            self._listener.settimeout(OPEN_TIMEOUT_S)
            player, _ = self._listener.accept()
            self._listener.close()
            player.settimeout(OPEN_TIMEOUT_S)
            with player, player.makefile("rb", buffering=0) as requests:
                try:
                    self._carry(player, requests)
                except StreamError as error:
                    self.error = error

    def _carry(self, player: socket.socket, requests: socket.SocketIO) -> None:
        first = _read_message(requests)
        if self.local_url.encode() not in first:
            return
        self._camera.sendall(self._signed(first))
        self._camera.setblocking(False)  # a TLS record need not hold any data
        while True:
            ready, _, _ = select.select([player, self._camera], [], [])
            if player in ready:
                self._camera.sendall(self._signed(_read_message(requests)))
            if self._camera in ready:
                with suppress(ssl.SSLWantReadError):
                    if not (chunk := self._camera.recv(CHUNK_BYTES)):
                        return
                    self._note_replies(chunk)
                    player.sendall(chunk)

    def _signed(self, message: bytes) -> bytes:
        if message.startswith((b"$", REPLY_START)):
            return message
        line, _, headers = message.decode("latin-1").replace(self.local_url, self._url).partition("\r\n")
        method, _, uri = line.rpartition(" ")[0].partition(" ")
        authorization = self._login.authorization(method, uri)
        added = f"Authorization: {authorization}\r\n" if authorization else ""
        return f"{line}\r\n".encode("latin-1") + added.encode() + headers.encode("latin-1")

    def _note_replies(self, chunk: bytes) -> None:
        """Replies come between the packets of video, and one may be split over chunks."""
        data = self._unread + chunk
        while (start := data.find(REPLY_START)) >= 0 and (end := data.find(b"\r\n\r\n", start)) >= 0:
            reply, data = data[start:end].decode(errors="replace"), data[end:]
            if reply.startswith("RTSP/1.0 401"):
                self._login.challenged(re.findall(r"(?im)^WWW-Authenticate:\s*([^\r\n]*)", reply))
            elif reply.startswith("RTSP/1.0 30"):  # FFmpeg would follow it, unchecked
                raise StreamError("it redirects to another address. Put that one in the URL")
        self._unread = data[start:][:LONGEST_REPLY_BYTES] if start >= 0 else data[-len(REPLY_START) :]
        if len(self._unread) == LONGEST_REPLY_BYTES:
            self._unread = b""


def _read_message(stream: socket.SocketIO) -> bytes:
    """A request, which from a player has no body, or an interleaved packet (RFC 2326, 10.12)."""
    message = _read_exactly(stream, 1)
    if message == b"$":
        header = _read_exactly(stream, 3)
        return message + header + _read_exactly(stream, int.from_bytes(header[1:]))
    while not message.endswith(b"\r\n\r\n") and len(message) < LONGEST_REPLY_BYTES:
        message += _read_exactly(stream, 1)
    return message


def _read_exactly(stream: socket.SocketIO, size: int) -> bytes:
    data = b""
    while len(data) < size:
        if not (more := stream.read(size - len(data))):
            raise EOFError
        data += more
    return data
