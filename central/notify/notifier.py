"""The part of the daemon that sends news out."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from itertools import takewhile
from pathlib import Path
from typing import Self

import msgspec

from central.config.daemon import CentralSettings
from central.config.policy import Policy
from central.notify import home_assistant
from central.notify.channel import STEP_MESSAGES, Channel
from central.notify.webhook import Webhook
from central.store.database import counter, open_store
from central.store.deliveries import ChangedLink, changed_links, note_announced
from protocol.topics import CENTRAL, topic

WEBHOOK_POLL_S = 0.2
LONGEST_RETRY_S = 60
Publish = Callable[[str, bytes, bool], bool]  # topic, payload, retain; True once the broker has it

log = logging.getLogger(__name__)


class Notifier:
    """`step` serves MQTT. The webhook has a thread of its own, so that a slow one delays nothing else."""

    def __init__(self, state: Path, policy: Policy, settings: CentralSettings, publish: Publish) -> None:
        self._state, self._policy, self._settings, self._publish = state, policy, settings, publish
        self._webhook = Webhook(settings.webhook_file) if settings.webhook_file else None
        self._stop = threading.Event()
        self._announced_rebuild = -1
        self._discovered: set[str] = set()

    def __enter__(self) -> Self:
        self._db = open_store(self._state)
        self._mqtt = Channel("mqtt", self._db, self._policy, self._settings, self._publish_alert)
        self._thread = threading.Thread(target=self._serve_webhook, args=(self._webhook,), name="webhook", daemon=True)
        if self._webhook:
            self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        if self._webhook:
            self._thread.join(timeout=1)  # a message cut short is sent again at the next start
        self._db.close()

    @property
    def warnings(self) -> tuple[str, ...]:
        return (self._webhook.problem,) if self._webhook and self._webhook.problem else ()

    def step(self, now_s: float, boxes: Iterable[str] = ()) -> None:
        """`boxes` are those that Home Assistant should hear of."""
        if self._settings.home_assistant and not self._discover(boxes):
            return
        if self._mqtt.catch_up(now_s):
            self._announce_links()

    def _publish_alert(self, payload: bytes) -> bool:
        return self._publish(topic(CENTRAL, "alert"), payload, False)

    def _discover(self, boxes: Iterable[str]) -> bool:
        for sender in {CENTRAL, *boxes} - self._discovered:
            if not all(self._publish(*message, True) for message in home_assistant.discovery(sender)):
                return False
            self._discovered.add(sender)
        return True

    def _announce_links(self) -> None:
        """After each rebuild, tell of the IDs that have become linked or ceased to be."""
        if (rebuild := counter(self._db, "concluded")) == self._announced_rebuild:
            return
        changes = changed_links(self._db, STEP_MESSAGES)
        if told := list(takewhile(self._publish_link, changes)):
            note_announced(self._db, told)
        if not changes:
            self._announced_rebuild = rebuild

    def _publish_link(self, link: ChangedLink) -> bool:
        message = {"id": link.badge, "state": link.state, "confidence": round(link.confidence, 4)}
        return self._publish(topic(CENTRAL, "identity"), msgspec.json.encode(message), False)

    def _serve_webhook(self, webhook: Webhook) -> None:
        wait_s = WEBHOOK_POLL_S
        with closing(open_store(self._state)) as db:
            channel = Channel("webhook", db, self._policy, self._settings, webhook.send)
            while not self._stop.wait(wait_s):
                try:
                    delivered = channel.catch_up(time.time())
                except sqlite3.OperationalError as error:
                    log.error("The webhook's progress could not be stored: %s", error)
                    delivered = False
                wait_s = WEBHOOK_POLL_S if delivered else min(2 * wait_s, LONGEST_RETRY_S)
