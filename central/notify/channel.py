"""Decide which alerts are news to one destination, and remember what it has been told."""

import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

import msgspec

from central.alert_kinds import SEVERITIES
from central.config.daemon import CentralSettings
from central.config.policy import Policy
from central.privacy.retention import HOUR_S
from central.store.deliveries import ChangedAlert, changed_alerts, move_cursor, note_sent

# To one step: alerts looked at, and messages sent. Raising them clears a burst sooner, and delays judging.
STEP_ALERTS, STEP_MESSAGES = 1_000, 50


@dataclass(frozen=True)
class Channel:
    """One destination. Its cursor over the alerts is kept in the store, so a restart loses nothing."""

    name: str
    db: sqlite3.Connection
    policy: Policy
    settings: CentralSettings
    send: Callable[[bytes], bool]

    def catch_up(self, now_s: float) -> bool:
        """Deal with the next alerts in order. Return False if the destination did not take one."""
        changed = changed_alerts(self.db, self.name, STEP_ALERTS)
        due = [alert for alert in changed if self._is_news(alert, now_s)]
        for alert in due[:STEP_MESSAGES]:
            if not self.send(self._message(alert)):
                return False
            note_sent(self.db, self.name, alert)
        if changed and len(due) <= STEP_MESSAGES:
            move_cursor(self.db, self.name, changed[-1].revision)
        return True

    def _is_news(self, alert: ChangedAlert, now_s: float) -> bool:
        if alert.withdrawn:
            return alert.sent_severity is not None
        rank = SEVERITIES.index
        least = rank(alert.sent_severity) + 1 if alert.sent_severity else rank(self.settings.notify_severity)
        fresh = now_s - alert.time_s < self.settings.notify_hours * HOUR_S
        return alert.door_trusted and not alert.dismissed and fresh and rank(alert.severity) >= least

    def _message(self, alert: ChangedAlert) -> bytes:
        return msgspec.json.encode(
            {
                "event_type": "withdrawn" if alert.withdrawn else alert.kind,
                "alert": alert.name,
                "time": datetime.fromtimestamp(round(alert.time_s, 3), self.policy.timezone),
                **{field: getattr(alert, field) for field in ("kind", "severity", "zone", "camera")},
                "id": alert.badge,
                "track": alert.track,
            }
        )
