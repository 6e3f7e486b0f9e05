"""Listen to a reader over MQTT or a serial line, and connect again whenever it is lost."""

import itertools
import re
import threading
import time
from collections.abc import Iterator

import serial

from edge.signals.readers import VOUCH_INTERVAL_S, ReaderPoll
from edge.signals.settings import MqttReader, SerialReader
from protocol.connection import Connection
from protocol.settings import Broker

OFFLINE_WORDS = (b"offline", b"disconnected", b"false", b"0")
ONLINE_WORDS = (b"online", b"connected", b"true", b"1")
REOPEN_S = 1.0
MAX_FRAME_BYTES = 256
_FRAME_ENDS = re.compile(rb"[\r\n\x02\x03]")  # line ends, STX and ETX


def listen_mqtt(settings: MqttReader, broker: Broker, stop: threading.Event) -> Iterator[ReaderPoll]:
    """A broker may grant a subscription and deliver nothing, so only what is heard shows that the reader can be."""
    session, will, topic_heard = "", b"", False
    # An ACL that passes the last will is taken to pass its neighbour too.
    neighbours = len({topic.rpartition("/")[0] for topic in settings.topics}) == 1
    with Connection(broker, settings.topics) as connection:
        while not stop.is_set():
            payloads, messages = [], connection.receive(VOUCH_INTERVAL_S)
            if session != (session := connection.session):
                will, topic_heard = b"", False
            for message in messages:
                if message.topic == settings.will_topic:
                    will = message.payload.strip().lower()
                    continue
                topic_heard |= message.topic == settings.topic
                if message.payload and not message.retained:  # a retained swipe is of unknown age
                    payloads.append((message.received_s, message.payload))
            if not session:
                yield ReaderPoll(time.time(), "", payloads, connection.problem and f"no broker: {connection.problem}")
            elif will in OFFLINE_WORDS:
                yield ReaderPoll(time.time(), "", payloads, "the reader is offline. Check its power and network.")
            else:
                supervised = will in ONLINE_WORDS and (neighbours or topic_heard)
                yield ReaderPoll(time.time(), f"{session} {connection.dropped}", payloads, supervised=supervised)


def listen_serial(settings: SerialReader, stop: threading.Event) -> Iterator[ReaderPoll]:
    device = settings.device
    for attempt in itertools.count():
        try:
            with serial.Serial(device, settings.baud, timeout=VOUCH_INTERVAL_S, exclusive=True) as port:
                yield from _frames(port, str(attempt), stop)
        except (OSError, ValueError) as error:
            yield ReaderPoll(time.time(), "", problem=f"{device}: {error}. Check the cable and the device's group.")
        if stop.wait(REOPEN_S):
            return


def _frames(port: serial.Serial, link: str, stop: threading.Event) -> Iterator[ReaderPoll]:
    unended = b""
    while not stop.is_set():
        data = port.read(port.in_waiting or 1)
        *frames, unended = _FRAME_ENDS.split(unended + data)
        # A pause ends a frame too, or keys pressed on a keypad would become the start of the next card's number.
        if not data or len(unended) > MAX_FRAME_BYTES:
            frames, unended = [*frames, unended], b""
        now_s = time.time()
        yield ReaderPoll(now_s, link, [(now_s, frame) for frame in frames if frame.strip()])
