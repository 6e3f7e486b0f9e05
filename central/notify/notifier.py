"""The part of the daemon that sends news out."""

import logging
import socket
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from functools import partial
from itertools import takewhile
from typing import Self

import msgspec
from cryptography import x509

from central.alert_kinds import AlertKind
from central.config.daemon import CentralConfig, CentralSettings, split_listen
from central.config.destination import named
from central.notify import home_assistant
from central.notify.channel import Channel, Subscription
from central.notify.senders import STEP_MESSAGES, AppriseSender, WebhookSender, alert_fields
from central.notify.sentences import Phrasing
from central.notify.webhook import DeliveryError, Webhook
from central.store.database import counter, open_store
from central.store.deliveries import ChangedAlert, ChangedLink, changed_links, note_announced
from protocol.connection import Connection
from protocol.errors import InputError
from protocol.topics import CENTRAL, topic

POLL_S = 0.1
LONGEST_RETRY_S = 30
Sender = WebhookSender | AppriseSender

log = logging.getLogger(__name__)


class Notifier:
    """`step` serves MQTT. Every other destination has a thread of its own, so that a bad one delays no other."""

    def __init__(
        self, central: CentralConfig, connection: Connection, store_failing: Callable[[], bool] = bool
    ) -> None:
        self._central, self._connection = central, connection
        self._stop = threading.Event()
        self._announced_rebuild = -1
        self._discovered: dict[str, str] = {}  # in which session Home Assistant last heard of each sender
        phrasing = Phrasing(central.policy.timezone, console_url(central.settings))
        senders: list[Callable[[sqlite3.Connection], Sender]] = [
            partial(AppriseSender, name, each, central, phrasing) for name, each in named(central.destinations).items()
        ]
        if central.settings.webhook_file:
            senders.append(partial(WebhookSender, Webhook(central.settings.webhook_file), central, phrasing))
        self._threads = [_SenderThread(make, central, store_failing, self._stop) for make in senders]

    def __enter__(self) -> Self:
        self._db = open_store(self._central.state)
        wanted = Subscription(self._central.settings.notify_severity, tuple(AlertKind))
        self._mqtt = Channel("mqtt", self._db, self._central, wanted)
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        deadline_s = time.monotonic() + 2  # a message cut short is sent again at the next start
        for thread in self._threads:
            thread.join(max(0, deadline_s - time.monotonic()))
        self._db.close()

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(thread.warning for thread in self._threads if thread.warning)

    def step(self, now_s: float, boxes: Iterable[str] = ()) -> None:
        """`boxes` are those that Home Assistant should hear of."""
        if self._central.settings.home_assistant and not self._discover(boxes):
            return
        due = self._mqtt.due_alerts(now_s)[:STEP_MESSAGES]
        if sent := list(takewhile(self._publish_alert, due)):
            self._mqtt.sent_alerts(sent)
        if sent == due:
            self._announce_links()

    def _publish_alert(self, alert: ChangedAlert) -> bool:
        payload = msgspec.json.encode(alert_fields(alert, self._central.policy.timezone))
        return self._connection.publish(topic(CENTRAL, "alert"), payload, confirm=True)

    def _discover(self, boxes: Iterable[str]) -> bool:
        """In each new session, since a broker that restarts may have lost its retained messages."""
        session, publish = self._connection.session, partial(self._connection.publish, retain=True, confirm=True)
        for sender in (CENTRAL, *boxes):
            if self._discovered.get(sender) != session:
                if not all(publish(*message) for message in home_assistant.discovery(sender)):
                    return False
                self._discovered[sender] = session
        return True

    def _announce_links(self) -> None:
        """After each rebuild, tell of the IDs that have become linked or ceased to be."""
        if (rebuild := counter(self._db, "concluded")) == self._announced_rebuild:
            return
        changes = changed_links(self._db, STEP_MESSAGES)
        if told := list(takewhile(self._publish_link, changes)):
            note_announced(self._db, told)
        if not changes:
            self._announced_rebuild = rebuild

    def _publish_link(self, link: ChangedLink) -> bool:
        message = {"id": link.badge, "state": link.state, "confidence": round(link.confidence, 4)}
        return self._connection.publish(topic(CENTRAL, "identity"), msgspec.json.encode(message), confirm=True)


def console_url(settings: CentralSettings) -> str:
    """For links: `url`, or where it listens or, if that is every address, the first name in its certificate."""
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


class _SenderThread(threading.Thread):
    """Steps one sender, and waits ever longer while it fails."""

    def __init__(
        self,
        make: Callable[[sqlite3.Connection], Sender],
        central: CentralConfig,
        store_failing: Callable[[], bool],
        stop: threading.Event,
    ) -> None:
        super().__init__(name="notify", daemon=True)
        self._db = open_store(central.state)
        self._sender, self._store_failing, self._stopping = make(self._db), store_failing, stop
        self._told_failing = False
        self._cause = self.warning = ""

    def run(self) -> None:
        wait_s = 0.0
        with closing(self._db):
            while not self._stopping.wait(wait_s):
                wait_s = POLL_S if self._attempt() else min(max(2 * wait_s, 0.5), LONGEST_RETRY_S)

    def _attempt(self) -> bool:
        try:
            if (failing := self._store_failing()) != self._told_failing:
                self._sender.tell_of_store(failing=failing)
                self._told_failing = failing
            self._sender.step(time.time())
        except Exception as error:  # noqa: BLE001 - Apprise has hundreds of plugins, and none may end the thread
            expected = isinstance(error, DeliveryError | InputError | sqlite3.DatabaseError)
            self._warn("is failing, and its messages wait", str(error), trace=not expected)
            return False
        self._warn("did not deliver its last message in full", self._sender.missed)
        return True

    def _warn(self, trouble: str, cause: str, *, trace: bool = False) -> None:
        """The cause can name a host or a recipient, so it stays out of the status that consumers read."""
        if cause and cause != self._cause:
            log.error("%s %s: %s", self._sender.label, trouble, cause, exc_info=trace)
        self._cause = cause
        self.warning = cause and f"{self._sender.label} {trouble}. Run `doorsight notify --test` for the cause."
