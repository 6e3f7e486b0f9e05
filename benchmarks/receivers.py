"""A real SMTP server and a mock web service on loopback, which keep what they are sent."""

import email
import email.policy
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from email.message import EmailMessage
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import Envelope

from demo.broker import free_port


class Posted(NamedTuple):
    time_s: float
    path: str
    authorization: str | None
    body: bytes


class WebService(ThreadingHTTPServer):
    """It answers with `statuses` and then 200, once `gate` is open."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"127.0.0.1:{self.server_port}"
        self.posts: list[Posted] = []
        self.statuses: list[int] = []
        self.answer = b"ok"
        self.gate = threading.Event()
        self.gate.set()


class _Handler(BaseHTTPRequestHandler):
    server: WebService

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.posts.append(Posted(time.time(), self.path, self.headers["Authorization"], body))
        self.server.gate.wait(60)
        self.send_response(self.server.statuses.pop(0) if self.server.statuses else 200)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(self.server.answer)

    def log_message(self, *_: object) -> None:
        pass


class Mailbox:
    """It refuses mail for nobody@example.org."""

    def __init__(self, port: int) -> None:
        self.url = f"mailto://127.0.0.1:{port}?from=doorsight@example.org&to=guard@example.org"
        self.mails: list[EmailMessage] = []
        self.times_s: list[float] = []

    async def handle_DATA(self, _server: object, _session: object, envelope: Envelope) -> str:  # noqa: N802
        if "nobody@example.org" in envelope.rcpt_tos:
            return "550 No such user"
        self.times_s.append(time.time())
        self.mails.append(email.message_from_bytes(envelope.original_content or b"", policy=email.policy.default))
        return "250 OK"


@contextmanager
def web_service() -> Iterator[WebService]:
    with WebService() as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.gate.set()
            server.shutdown()


@contextmanager
def mail_server() -> Iterator[Mailbox]:
    mailbox = Mailbox(port := free_port())
    controller = Controller(mailbox, "127.0.0.1", port, ready_timeout=60, server_hostname="localhost")
    controller.start()
    try:
        yield mailbox
    finally:
        controller.stop()
