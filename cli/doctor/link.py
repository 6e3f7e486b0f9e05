"""Prove the broker's rights by a round trip, since a publish that the ACL denies looks like success."""

import time
from collections.abc import Callable

from central.monitoring.clocks import CLOCK_TOLERANCE_S
from cli.doctor.check import Findings
from cli.site import Site
from protocol.codec import MessageError, decode
from protocol.connection import Connection, Message
from protocol.errors import InputError
from protocol.receipts import Receipt
from protocol.topics import CENTRAL, VERSION, Address, topic

# Raising it suits a slower network, and makes a failing check take longer.
PATIENCE_S = 5.0
# Well inside what central tolerates, so that a drifting clock is caught before it silences alerts.
CLOCK_WARNING_S = 1.0


def check_box_link(site: Site, box: str) -> Findings:
    """An empty message asks central for an empty receipt, so nothing is stored."""
    with Connection(site.mqtt, [topic(box, "receipt")]) as connection:
        connect(connection)
        signal = _ask(connection, topic(box, "signal"))
        if signal is None or (track := _ask(connection, topic(box, "track"))) is None:
            raise InputError(
                f"connected to {connection.address}, but no receipt came for a {'track' if signal else 'signal'}. "
                f"Check that central runs, that this certificate is {box}'s, and that the broker has restarted since."
            )
    yield "ok", f"central answers signals and tracks through {connection.address}"
    yield from check_offset(box, track)


def check_central_link(site: Site) -> Findings:
    """Central may write its own topics and read every signal topic, and ignores its own."""
    with Connection(site.mqtt, [topic(CENTRAL, "signal")]) as connection:
        connect(connection)
        if _ask(connection, topic(CENTRAL, "signal")) is None:
            raise InputError(f"{connection.address} passed no message back. Its ACL must give central its rights.")
    yield "ok", f"a message came back through {connection.address}"


def check_listener_link(site: Site) -> Findings:
    with Connection(site.mqtt, [topic(CENTRAL, "status")]) as connection:
        connect(connection)
        if await_message(connection, lambda: None) is None:
            raise InputError(f"{connection.address} gave no status. Start central, and check this client's rights.")
    yield "ok", f"central's status can be read through {connection.address}"


def connect(connection: Connection) -> None:
    deadline_s = time.monotonic() + PATIENCE_S
    while not connection.wait_connected(0.1):
        if connection.problem or time.monotonic() > deadline_s:
            raise InputError(
                f"no connection to {connection.address}: {connection.problem or 'no answer'}. Check that the broker "
                "runs and can be reached by that name, and that this certificate is neither expired nor revoked."
            )


def _ask(connection: Connection, question_topic: str) -> Message | None:
    connection.receive(0)
    return await_message(connection, lambda: connection.publish(question_topic, b""))


def await_message(connection: Connection, prompt: Callable[[], object]) -> Message | None:
    deadline_s = time.monotonic() + PATIENCE_S
    while time.monotonic() < deadline_s:
        prompt()
        if messages := connection.receive(1.0):
            return messages[-1]
    return None


def check_offset(box: str, answer: Message) -> Findings:
    try:
        receipt = decode(Address(VERSION, box, "receipt"), answer.payload)
    except MessageError as error:
        raise InputError(f"central's receipt is unreadable ({error}). Run one version on both.") from error
    assert isinstance(receipt, Receipt)
    error_s = answer.received_s - receipt.clock_s
    if abs(error_s) < CLOCK_WARNING_S:
        yield "ok", f"this box's clock is within {CLOCK_WARNING_S:g} s of central's"
    else:
        text = f"this box's clock is {abs(error_s):.1f} s {'ahead of' if error_s > 0 else 'behind'} central's"
        yield "warn" if abs(error_s) < CLOCK_TOLERANCE_S else "fail", f"{text}. Point both at one time server."
