"""The senders: each takes one destination's news from its channel, and delivers it in that destination's form."""

import sqlite3
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from central.alert_kinds import AlertKind
from central.config.daemon import CentralConfig
from central.config.destination import DEFAULT_KINDS, Destination
from central.config.hours import Hours
from central.export.manager import last_week_key, weekly_report
from central.notify.channel import Channel, Subscription
from central.notify.sentences import Notice, Phrasing
from central.notify.webhook import DeliveryError, Webhook
from central.store.deliveries import ChangedAlert
from protocol.errors import InputError
from protocol.health import OFF_STATES

if TYPE_CHECKING:
    from central.notify.services import AppriseService

# A message waits until no alert has joined it for QUIET_S, and at most GATHER_S. Raising them delays every alert.
QUIET_S = 0.5
GATHER_S = 1.5
# After a message, more of the same waits this long, as does anything past MESSAGES_A_PAUSE. Raising it merges more.
PAUSE_S = 30.0
MESSAGES_A_PAUSE = 5
# After this many failures in a row, each attempt is followed by one with nothing but the title and the link.
FULL_ATTEMPTS = 3
REFUSED = "This service would not take the message. The console has it."
# Single messages to one step. Raising it clears a burst sooner, and sends what may have changed meanwhile.
STEP_MESSAGES = 50


def alert_fields(alert: ChangedAlert, timezone: ZoneInfo) -> dict[str, object]:
    """The JSON of the alert topic, which the webhook's adds to."""
    return {
        "event_type": "withdrawn" if alert.withdrawn else alert.kind,
        "alert": alert.name,
        "time": datetime.fromtimestamp(round(alert.time_s, 3), timezone),
        **{field: getattr(alert, field) for field in ("kind", "severity", "zone", "camera")},
        "id": alert.badge,
        "track": alert.track,
    }


class WebhookSender:
    """Programs read it, so each alert and each door has a message of its own."""

    label = "The webhook"

    def __init__(self, webhook: Webhook, central: CentralConfig, phrasing: Phrasing, db: sqlite3.Connection) -> None:
        self._webhook, self._phrasing = webhook, phrasing
        self._channel = Channel("webhook", db, central, Subscription(central.settings.notify_severity, DEFAULT_KINDS))
        self.missed = ""

    def step(self, now_s: float) -> None:
        timezone = self._phrasing.timezone
        for alert in self._channel.due_alerts(now_s)[:STEP_MESSAGES]:
            more = {"chance": alert.chance, "incident": alert.incident, "video": alert.video_url or None}
            self._post(alert_fields(alert, timezone) | more, self._phrasing.alerts([alert]))
            self._channel.sent_alerts([alert])
        for period in self._channel.due_doors(now_s):
            fields = {
                "event_type": period.state if period.state in OFF_STATES else "recovered",
                "time": datetime.fromtimestamp(round(period.since_s), timezone),
                **{field: getattr(period, field) for field in ("zone", "state", "reason", "remedy")},
            }
            self._post(fields, self._phrasing.doors([period]))
            self._channel.sent_doors([period])

    def tell_of_store(self, *, failing: bool) -> None:
        fields = {"event_type": "blind" if failing else "recovered", "zone": None}
        self._post(fields, self._phrasing.store_failure(failing=failing))

    def _post(self, fields: Mapping[str, object], notice: Notice) -> None:
        self.missed = self._webhook.send(notice, fields)


class AppriseSender:
    """People read it, so a burst becomes one message."""

    def __init__(
        self, name: str, destination: Destination, central: CentralConfig, phrasing: Phrasing, db: sqlite3.Connection
    ) -> None:
        self.label, self.missed = f"Destination {name}", ""
        self._destination, self._db, self._policy = destination, db, central.policy
        severity = destination.severity or central.settings.notify_severity
        wanted = Subscription(severity, destination.kinds, destination.doors, list(map(Hours.parse, destination.hours)))
        self._channel = Channel(f"notify {name}", db, central, wanted)
        self._phrasing = replace(phrasing, names=destination.names)
        self._service: AppriseService | None = None
        self._pacer, self._failures = Pacer(), 0

    def step(self, now_s: float) -> None:
        alerts, periods = self._channel.due_alerts(now_s), self._channel.due_doors(now_s)
        self._open()
        if self._pacer.ready(alerts, now_s):
            self._send(self._phrasing.alerts(alerts))
            self._pacer.sent(alerts, now_s)
            self._channel.sent_alerts(alerts)
        if periods:
            self._send(self._phrasing.doors(periods))
            self._channel.sent_doors(periods)
        if self._destination.weekly_report:
            self._send_report(now_s)

    def tell_of_store(self, *, failing: bool) -> None:
        if "blind" in self._destination.kinds:
            self._send(self._phrasing.store_failure(failing=failing))

    def _send_report(self, now_s: float) -> None:
        week = last_week_key(self._policy.timezone, now_s)
        if self._channel.report_is_due(week, now_s):
            report = weekly_report(self._db, self._policy, now_s)
            self._send(self._phrasing.report(report.subject, report.text), report.html)
            self._channel.sent_report(week)

    def _open(self) -> "AppriseService":
        if self._service is None:
            self._service = open_service(self._destination)
            self._phrasing = replace(self._phrasing, plain=self._service.plain)
        return self._service

    def _send(self, notice: Notice, page: str = "") -> None:
        """Apprise does not tell an outage from a refusal of one message, which must not hold up the rest for ever."""
        service, self._service = self._open(), None  # after a failure the file is read again, in case it was mended
        try:
            self.missed = service.send(notice, page)
        except DeliveryError as refusal:
            self._failures += 1
            if self._failures < FULL_ATTEMPTS:
                raise
            service.send(Notice(notice.title, REFUSED, notice.link, notice.urgent))
            self.missed = str(refusal)
        self._service, self._failures = service, 0


def open_service(destination: Destination) -> "AppriseService":
    from central.notify.services import AppriseService  # Apprise takes a second to load, and most sites have none

    service = AppriseService(destination.url_file)
    if destination.weekly_report and not service.takes_files:
        raise InputError(f"{destination.url_file}: {service.name} takes no files. Send weekly_report by e-mail.")
    return service


class Pacer:
    """Says when the waiting alerts should go as one message."""

    def __init__(self) -> None:
        self._sent: deque[tuple[float, set[object]]] = deque(maxlen=MESSAGES_A_PAUSE)  # when, and on what subjects
        self._waiting = 0
        self._first_s = self._last_s = 0.0

    def ready(self, alerts: Sequence[ChangedAlert], now_s: float) -> bool:
        if len(alerts) > self._waiting:
            self._first_s = self._first_s if self._waiting else now_s
            self._last_s = now_s
        self._waiting = len(alerts)
        if not alerts or (0 <= now_s - self._last_s < QUIET_S and now_s - self._first_s < GATHER_S):
            return False
        recent = [subjects for sent_s, subjects in self._sent if 0 <= now_s - sent_s < PAUSE_S]
        return len(recent) < MESSAGES_A_PAUSE and bool(_subjects(alerts).difference(*recent))

    def sent(self, alerts: Sequence[ChangedAlert], now_s: float) -> None:
        self._sent.append((now_s, _subjects(alerts)))
        self._waiting = 0


def _subjects(alerts: Sequence[ChangedAlert]) -> set[object]:
    """Each wrong face is a subject of its own. Entries without a swipe at one door share one."""
    return {
        (alert.name if alert.kind == AlertKind.WRONG_FACE else alert.zone, alert.severity, alert.withdrawn)
        for alert in alerts
    }
