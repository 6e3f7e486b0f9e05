"""Serve the console from a thread: with TLS, or on loopback alone."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from fastapi import FastAPI

from central.config.daemon import CentralSettings, split_listen
from protocol.endpoint import is_loopback
from protocol.errors import InputError


@contextmanager
def serve(app: FastAPI, settings: CentralSettings) -> Iterator[str]:
    """Yield the console's URL. Port 0 takes any free port."""
    host, port = split_listen(settings.listen, "[central] listen")
    if not is_loopback(host) and not settings.certificate:
        raise InputError(
            f"[central] listen: other machines can reach {host}, so it needs TLS. Give a certificate and key "
            "(`doorsight init` writes them), or listen on 127.0.0.1."
        )
    server = uvicorn.Server(_configure(app, settings))
    with _listen(host, port) as listener:
        url = f"{'https' if settings.certificate else 'http'}://{settings.listen.rpartition(':')[0]}"
        url += f":{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],), name="console", daemon=True)
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


def _configure(app: FastAPI, settings: CentralSettings) -> uvicorn.Config:
    config = uvicorn.Config(
        app,
        ssl_certfile=settings.certificate,
        ssl_keyfile=settings.key,
        access_log=False,  # URLs hold IDs
        proxy_headers=False,  # a caller must not choose the address that its sign-ins are counted under
        server_header=False,
        log_config=None,
        log_level="warning",
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=5,
    )
    try:
        config.load()
    except OSError as error:
        raise InputError(
            f"{settings.certificate} and {settings.key}: {error.strerror}. Under [central], certificate and key "
            "must name a readable PEM certificate and its unencrypted key."
        ) from error
    return config


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"[central] listen: {host} port {port}: {error.strerror}. Choose another.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
