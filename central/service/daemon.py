"""Central as a service: one loop that stores, receipts, concludes and notifies, beside the console."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing

from central.aggregation.aggregator import Aggregator
from central.console.app import create_app
from central.console.server import serve
from central.monitoring.metrics import render_metrics
from central.notify.notifier import Notifier
from central.service.gateway import LOCK_TIMEOUT_S, CentralConfig, Gateway
from central.service.maintenance import Maintenance
from central.store.database import open_store
from protocol.codec import encode
from protocol.connection import Connection
from protocol.health import CentralStatus
from protocol.topics import CENTRAL, FROM_BOXES, topic

# Raising it saves CPU, and adds to the delay of every alert.
STEP_S = 0.1

log = logging.getLogger(__name__)


def run_central(central: CentralConfig, stop: threading.Event, alive: Callable[[], None] = lambda: None) -> None:
    """Run until `stop` is set. `alive` is called as the loop goes round, with or without a broker."""
    with ExitStack() as stack:
        gateway, maintenance, aggregator, notifier = _assemble(central, stack)
        while not stop.is_set():
            maintenance.check()
            alive()
            gateway.ingest_for(STEP_S)
            with gateway.faults.surviving("Drawing conclusions"):
                aggregator.step(time.time())
            alive()
            with gateway.faults.surviving("Sending alerts"):
                notifier.step(time.time(), gateway.boxes)
            gateway.other_warnings = notifier.warnings
            gateway.report_if_due()
        gateway.report("stopped")


def _assemble(central: CentralConfig, stack: ExitStack) -> tuple[Gateway, Maintenance, Aggregator, Notifier]:
    state, policy = central.state, central.policy
    connection = Connection(central.broker, FROM_BOXES, (topic(CENTRAL, "status"), encode(CentralStatus(state="lost"))))
    db = stack.enter_context(closing(open_store(state, timeout_s=LOCK_TIMEOUT_S)))
    gateway = Gateway(central, db, connection)
    console = create_app(state, policy, health=gateway.health, metrics=lambda: render_metrics(gateway.health(), state))
    log.info("The console is at %s", stack.enter_context(serve(console, central.settings)))
    maintenance = stack.enter_context(Maintenance(state, policy, central.roster, gateway.faults))
    aggregator = stack.enter_context(Aggregator(state, policy))
    notifier = stack.enter_context(Notifier(state, policy, central.settings, gateway.notify))
    stack.enter_context(connection)
    return gateway, maintenance, aggregator, notifier
