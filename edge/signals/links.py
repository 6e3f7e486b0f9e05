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

OFFLINE = b"offline"
REOPEN_S = 1.0
MAX_FRAME_BYTES = 256
_FRAME_ENDS = re.compile(rb"[\r\n\x02\x03]")  # line ends, STX and ETX


def listen_mqtt(settings: MqttReader, broker: Broker, stop: threading.Event) -> Iterator[ReaderPoll]:
    offline = False
    with Connection(broker, settings.topics) as connection:
        while not stop.is_set():
            payloads = []
            for message in connection.receive(VOUCH_INTERVAL_S):
                if message.topic != settings.topic:
                    offline = message.payload.strip().lower() == OFFLINE
                elif message.payload and not message.retained:  # a retained swipe is of unknown age
                    payloads.append((message.received_s, message.payload))
            if offline or not connection.session:
                problem = (
                    "the reader is offline" if offline else connection.problem and f"no broker: {connection.problem}"
                )
                yield ReaderPoll(time.time(), "", payloads, problem)
            else:
                yield ReaderPoll(time.time(), f"{connection.session} {connection.dropped}", payloads)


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
