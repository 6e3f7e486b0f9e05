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
from central.service.ingest import Ingest, receipts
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
# Raising it makes fewer commits under load, and holds the write lock for longer.
BATCH_MESSAGES = 1000
# The pause after a small commit. Raising it spares the disk on a site of many boxes, and delays each receipt.
GATHER_S = 0.01
# This many events in one turn are a backlog, and lengthen the turn. Raising its length drains a backlog faster,
# and delays alerts meanwhile.
BACKLOG_EVENTS, BACKLOG_TURN_S = 100, 1.0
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
        self._connection = connection = Connection(central.broker, FROM_BOXES, will)
        db = enter(closing(open_store(state, timeout_s=LOCK_TIMEOUT_S)))
        with faults.surviving(Part.ERASING):
            reapply(db, state)
        push = enter(PushInbox(state, policy.timezone, central.pushed))
        self._status = status = StatusReporter(central, db, connection, faults, push.health)
        self._ingest = Ingest(db, status.fleet, thumbnails=policy.privacy.thumbnails)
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
            self._ingest_for(STEP_S)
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

    def _ingest_for(self, duration_s: float) -> None:
        """Store and receipt for this long, or for longer while a backlog pours in."""
        started_s, before = time.monotonic(), self._ingest.events_taken
        while (left_s := started_s + duration_s - time.monotonic()) > 0:
            messages = self._connection.receive(left_s, BATCH_MESSAGES)
            self._ingest.take(messages)
            if self._ingest.due(time.time()):
                self._commit()
                time.sleep(GATHER_S if len(messages) < BACKLOG_EVENTS else 0)
            if self._ingest.events_taken - before >= BACKLOG_EVENTS:
                duration_s = BACKLOG_TURN_S

    def _commit(self) -> None:
        # A commit that writes nothing succeeds on a full disk too, so it is no sign of recovery.
        with self._faults.surviving(Part.STORING if self._ingest.holds_events else Part.ANSWERING):
            for box, pending in self._ingest.commit(time.time()).items():
                for receipt in receipts(pending, self._connection.session, time.time()):
                    self._connection.publish(topic(box, "receipt"), encode(receipt))
