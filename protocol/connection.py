"""One MQTT connection that mends itself, speaking 3.1.1, which every version 5 broker accepts too.

Receipts make delivery reliable, so the broker keeps no session and nothing is queued while it is away.
Each attempt uses a new client with a new ID: no stale packet is sent again, and namesakes cannot evict each other.
"""

import logging
import secrets
import socket
import ssl
import threading
import time
from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from paho.mqtt.client import Client, MQTTMessage, MQTTMessageInfo
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.reasoncodes import ReasonCode

from protocol.endpoint import resolve_endpoint
from protocol.messages import MAX_MESSAGE_BYTES
from protocol.settings import Broker

# Raising it tolerates longer network stalls, and delays the last will and the discovery of a dead link.
KEEPALIVE_S = 15
RETRY_DELAYS_S = (0.1, 0.2, 0.5, 1.0, 1.0, 2.0)
# Raising it rides out longer pauses of the reader, at up to 16 KB of memory each.
INBOX_MESSAGES = 10_000
CONFIRM_TIMEOUT_S = 2.0

log = logging.getLogger(__name__)


class Message(NamedTuple):
    topic: str
    payload: bytes  # cut just past MAX_MESSAGE_BYTES
    retained: bool
    received_s: float


class Connection:
    """A context manager that owns a network thread. Any thread may publish; one should receive.

    Entering does not wait for the broker. `will` is a topic and a payload, retained if the connection is lost.
    """

    def __init__(self, broker: Broker, subscriptions: Sequence[str] = (), will: tuple[str, bytes] | None = None):
        self.session = ""  # new for each connection, once subscribed; empty while there is none
        self.problem = ""  # why there is none
        self.dropped = 0  # messages that found the inbox full
        self.broker_expiry_s: float | None = None  # of the broker's certificate
        self._endpoint = resolve_endpoint(broker)
        self._subscriptions = subscriptions
        self._will = will
        self._client: Client | None = None
        self._inbox: deque[Message] = deque()
        self._arrived, self._connected, self._closing = threading.Event(), threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._keep_connected, name="mqtt", daemon=True)
        self._failures, self._refusal = 0, ""

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        if client := self._client:
            client.disconnect()  # queued behind whatever is still to be sent
        self._thread.join(CONFIRM_TIMEOUT_S)

    @property
    def address(self) -> str:
        return f"{self._endpoint.host}:{self._endpoint.port}"

    def wait_connected(self, timeout_s: float) -> bool:
        return self._connected.wait(timeout_s)

    def publish(self, topic: str, payload: bytes, *, retain: bool = False, confirm: bool = False) -> bool:
        """Send now or not at all. With `confirm`, use QoS 1 and wait for the broker's acknowledgement."""
        if len(payload) > MAX_MESSAGE_BYTES:
            raise ValueError(f"{len(payload)} bytes for {topic}; a broker may hang up above {MAX_MESSAGE_BYTES}")
        if (client := self._client) is None:
            return False
        sent = client.publish(topic, payload, qos=int(confirm), retain=retain)
        return _acknowledged(sent) if confirm else sent.rc == MQTTErrorCode.MQTT_ERR_SUCCESS

    def receive(self, timeout_s: float, most: int = INBOX_MESSAGES) -> list[Message]:
        """Return what has arrived, waiting for a first message, a new session, `wake` or the time-out."""
        if not self._inbox:
            self._arrived.wait(timeout_s)
        self._arrived.clear()
        return [self._inbox.popleft() for _ in range(min(most, len(self._inbox)))]

    def wake(self) -> None:
        self._arrived.set()

    def _keep_connected(self) -> None:
        while not self._closing.is_set():
            self._refusal = ""
            try:
                self._converse(self._new_client())
                problem = self._refusal or self._hang_up_reason()
            except OSError as error:
                problem = str(error.strerror or error)
            finally:
                self._client, self.session = None, ""
                self._connected.clear()
            if problem != self.problem and not self._closing.is_set():
                self.problem = problem
                log.warning("No connection to the broker at %s: %s. Trying again.", self.address, problem)
            self._closing.wait(RETRY_DELAYS_S[min(self._failures, len(RETRY_DELAYS_S) - 1)])
            self._failures += 1

    def _hang_up_reason(self) -> str:
        return "it hung up" if self.session else "it hung up at once; check the url's scheme and the certificate"

    def _converse(self, client: Client) -> None:
        client.connect(self._endpoint.host, self._endpoint.port, KEEPALIVE_S)
        if isinstance(link := client.socket(), ssl.SSLSocket) and (certificate := link.getpeercert()):
            self.broker_expiry_s = ssl.cert_time_to_seconds(str(certificate["notAfter"]))
        while client.loop(timeout=1.0) == MQTTErrorCode.MQTT_ERR_SUCCESS:
            if self._closing.is_set():
                client.disconnect()

    def _new_client(self) -> Client:
        client = Client(CallbackAPIVersion.VERSION2, "doorsight" + secrets.token_hex(7), reconnect_on_failure=False)
        if self._endpoint.tls:
            client.tls_set_context(self._endpoint.tls)
        if self._endpoint.username:
            client.username_pw_set(self._endpoint.username, self._endpoint.password)
        if self._will:
            client.will_set(*self._will, retain=True)
        client.on_connect, client.on_subscribe, client.on_message = self._on_connect, self._on_subscribe, self._keep
        client.on_socket_open = _send_without_delay
        # With this set, paho leaves all writing to the thread that runs its loop.
        client.on_socket_register_write = lambda *_: None
        return client

    def _on_connect(self, client: Client, _data: object, _flags: object, reason: ReasonCode, _more: object) -> None:
        if reason.is_failure:
            self._refusal = f"it refused us ({reason})"
        elif self._subscriptions:
            client.subscribe([(pattern, 0) for pattern in self._subscriptions])
        else:
            self._begin_session(client)

    def _on_subscribe(self, client: Client, _data: object, _id: int, reasons: list[ReasonCode], _more: object) -> None:
        denied = [pattern for pattern, reason in zip(self._subscriptions, reasons, strict=False) if reason.is_failure]
        if denied:
            self._refusal = f"its ACL does not let us read {', '.join(denied)}"
            client.disconnect()
        else:
            self._begin_session(client)

    def _begin_session(self, client: Client) -> None:
        self._client, self.session, self.problem, self._failures = client, secrets.token_hex(4), "", 0
        self._connected.set()
        self._arrived.set()
        log.info("Connected to the broker at %s.", self.address)

    def _keep(self, _client: Client, _data: object, message: MQTTMessage) -> None:
        if len(self._inbox) >= INBOX_MESSAGES:
            self.dropped += 1
            return
        try:
            topic = message.topic
        except UnicodeDecodeError:  # raised in a callback, it would end the network thread
            return
        payload = bytes(message.payload[: MAX_MESSAGE_BYTES + 1])
        self._inbox.append(Message(topic, payload, message.retain, time.time()))
        if not self._arrived.is_set():
            self._arrived.set()


def _send_without_delay(_client: Client, _data: object, link: Any) -> None:
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def _acknowledged(sent: MQTTMessageInfo) -> bool:
    try:
        sent.wait_for_publish(CONFIRM_TIMEOUT_S)
        return sent.is_published()
    except (RuntimeError, ValueError):  # paho's words for a lost connection and a full queue
        return False
