"""What both daemons need from the system: logging, signals, sole use of a state folder, and systemd."""

import fcntl
import logging
import os
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cli.terminal import printable
from protocol.errors import InputError

LOCK_NAME = "daemon.lock"
FEED_INTERVAL_S = 1.0
JOURNAL_PRIORITIES = {logging.INFO: 6, logging.WARNING: 4}


@contextmanager
def service(state: Path) -> Iterator[tuple[threading.Event, Callable[[], None]]]:
    """Yield an event that SIGTERM and SIGINT set, and a function to call whenever work has gone round."""
    os.umask(0o077)
    start_logging()
    with sole_use(state):
        try:
            yield stop_event(), _Heartbeat()
        finally:
            _notify("STOPPING=1")


def stop_event() -> threading.Event:
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        # A handler runs on the main thread, which may be holding the event's own lock.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    return stop


def start_logging() -> None:
    """Log this program's news to standard error, and only the warnings of its libraries."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    for package in ("central", "cli", "edge", "protocol", "replay"):
        logging.getLogger(package).setLevel(logging.INFO)


@contextmanager
def sole_use(state: Path) -> Iterator[None]:
    """Make a private state folder and lock it. The lock ends with this process, even if its children live on."""
    try:
        state.mkdir(mode=0o700, parents=True, exist_ok=True)
        if state.stat().st_uid != os.geteuid():  # root would leave files that the daemon cannot open
            raise InputError(f"{state} belongs to another user. Run this as that user, with sudo -u.")
        state.chmod(0o700)
        lock = (state / LOCK_NAME).open("a")
    except OSError as error:
        raise InputError(f"{state}: {error.strerror}. Set `state` to a folder that this user owns.") from error
    with lock:
        try:
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            raise InputError(
                f"{state} is in use by a running daemon. Stop it, or give each its own `state`."
            ) from error
        yield


class _Formatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:  # noqa: N802
        if "JOURNAL_STREAM" in os.environ:  # the journal adds the time, and reads a level from the prefix
            return f"<{JOURNAL_PRIORITIES.get(record.levelno, 3)}>{printable(record.message)}"
        return f"{self.formatTime(record, '%Y-%m-%dT%H:%M:%S%z')} {record.levelname} {printable(record.message)}"


class _Heartbeat:
    def __init__(self) -> None:
        self._fed_s: float | None = None

    def __call__(self) -> None:
        if self._fed_s is None or time.monotonic() - self._fed_s >= FEED_INTERVAL_S:
            _notify("READY=1" if self._fed_s is None else "WATCHDOG=1")
            self._fed_s = time.monotonic()


def _notify(message: str) -> None:
    """sd_notify(3): a leading @ names an abstract socket."""
    if path := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link, suppress(OSError):
            link.sendto(message.encode(), socket.MSG_DONTWAIT, "\0" + path[1:] if path[0] == "@" else path)
