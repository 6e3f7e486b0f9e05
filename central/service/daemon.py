"""Central as a service: one loop that stores, receipts, concludes and notifies, beside the console."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing

from central.aggregation.aggregator import Aggregator
from central.config.daemon import CentralConfig
from central.console.app import create_app
from central.console.server import serve
from central.monitoring.metrics import render_metrics
from central.notify.notifier import Notifier
from central.operations.repair import repair_if_damaged
from central.privacy.erasure import reapply
from central.push.endpoint import PushEndpoint
from central.push.inbox import PushInbox
from central.service.faults import FaultRegister, Part
from central.service.gateway import Gateway
from central.service.ingest import Ingest
from central.service.maintenance import Maintenance
from central.service.status import StatusReporter
from central.store.database import DAMAGE_ADVICE, open_store
from protocol.codec import encode
from protocol.connection import Connection
from protocol.errors import InputError
from protocol.health import CentralStatus
from protocol.topics import CENTRAL, FROM_BOXES, topic

# Raising it saves CPU, and adds to the delay of every alert.
STEP_S = 0.1
# How long the loop waits for another writer before it leaves a batch to be sent again.
LOCK_TIMEOUT_S = 10
# A store that takes no write for this long is reported to every destination. An erasure locks it for less.
UNWRITABLE_S = 60

log = logging.getLogger(__name__)


def run_central(central: CentralConfig, stop: threading.Event, alive: Callable[[], None] = lambda: None) -> None:
    """Run until `stop` is set. `alive` is called as the loop goes round, with or without a broker.

    If the store proves damaged, every part is closed, the store is repaired, and they start again.
    """
    repair_if_damaged(central.state, alive)
    while not stop.is_set():
        with ExitStack() as stack:
            _Daemon(central, stack).run(stop, alive)
        if not stop.is_set() and not repair_if_damaged(central.state, alive):
            raise InputError(DAMAGE_ADVICE)


class _Daemon:
    def __init__(self, central: CentralConfig, stack: ExitStack) -> None:
        state, policy, enter = central.state, central.policy, stack.enter_context
        self._faults = faults = FaultRegister()
        will = (topic(CENTRAL, "status"), encode(CentralStatus(state="lost")))
        connection = Connection(central.broker, FROM_BOXES, will)
        db = enter(closing(open_store(state, timeout_s=LOCK_TIMEOUT_S)))
        with faults.surviving(Part.ERASING):
            reapply(db, state)
        push = enter(PushInbox(state, policy.timezone, central.pushed))
        self._status = status = StatusReporter(central, db, connection, faults, push.health)
        self._gateway = Gateway(connection, Ingest(db, status.fleet, thumbnails=policy.privacy.thumbnails), faults)
        console = create_app(
            state, policy, health=status.health, metrics=lambda: render_metrics(status.health(), state)
        )
        console.add_middleware(PushEndpoint, inbox=push)
        log.info("The console is at %s", enter(serve(console, central.settings)))
        self._maintenance = enter(Maintenance(state, policy, central.roster, faults))
        self._aggregator = enter(Aggregator(state, policy))
        self._notifier = enter(Notifier(central, connection, lambda: faults.failing(Part.RECORDING, UNWRITABLE_S)))
        enter(connection)

    def run(self, stop: threading.Event, alive: Callable[[], None]) -> None:
        while not (stop.is_set() or self._faults.damaged):
            self._maintenance.check()
            alive()
            self._gateway.ingest_for(STEP_S)
            with self._faults.surviving(Part.CONCLUDING):
                self._aggregator.step(time.time())
            alive()
            with self._faults.surviving(Part.SENDING):
                self._notifier.step(time.time(), self._status.boxes)
            self._status.other_warnings = list(
                filter(None, (self._maintenance.clock_warning, *self._notifier.warnings))
            )
            self._status.report_if_due()
        self._status.report("stopped")
