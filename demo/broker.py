"""A broker inside this process, on loopback, for the demo and for tests."""

import asyncio
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import amqtt.broker

from protocol.settings import Broker

STOP_TIMEOUT_S = 5


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def embedded_broker() -> Iterator[Broker]:
    """Run amqtt on a free port, and yield the settings that reach it. It admits anyone on this machine."""
    for name in ("amqtt", "transitions"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    address = f"127.0.0.1:{free_port()}"
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        loop = runner.get_loop()
        broker = loop.run_until_complete(_start(address))
        thread = threading.Thread(target=loop.run_forever, name="broker", daemon=True)
        thread.start()
        try:
            yield Broker(url=f"mqtt://{address}")
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            loop.run_until_complete(asyncio.wait_for(broker.shutdown(), STOP_TIMEOUT_S))


async def _start(address: str) -> amqtt.broker.Broker:
    plugins = {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}}
    broker = amqtt.broker.Broker({"listeners": {"default": {"type": "tcp", "bind": address}}, "plugins": plugins})
    await broker.start()
    return broker
