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
from central.store.database import transaction

# To one step: alerts looked at, and messages sent. Raising them clears a burst sooner, and delays judging.
STEP_ALERTS, STEP_MESSAGES = 1_000, 50


@dataclass(frozen=True)
class Channel:
    """One destination's place in the alerts' revisions. It is kept in the store, so a restart loses nothing."""

    name: str
    db: sqlite3.Connection
    policy: Policy
    settings: CentralSettings
    send: Callable[[bytes], bool]

    def catch_up(self, now_s: float) -> bool:
        """Deal with the next alerts in order. Return False if the destination did not take one."""
        rows = self.db.execute(
            """SELECT alerts.*, tracks.name AS track_name, camera, trusted, sent_alerts.severity AS sent,
                   alerts.name IN (SELECT alert FROM reviews WHERE status = 'dismissed') AS dismissed
               FROM alerts JOIN tracks ON tracks.id = track LEFT JOIN doors ON doors.zone = alerts.zone
               LEFT JOIN sent_alerts ON alert = alerts.name AND channel = ?1
               WHERE revision > coalesce((SELECT revision FROM channels WHERE name = ?1), 0)
               ORDER BY revision LIMIT ?2""",
            (self.name, STEP_ALERTS),
        ).fetchall()
        due = [alert for alert in rows if self._is_news(alert, now_s)]
        for alert in due[:STEP_MESSAGES]:
            if not self.send(self._message(alert)):
                return False
            self._note_sent(alert)
        if rows and len(due) <= STEP_MESSAGES:
            self._advance(rows[-1])
        return True

    def _is_news(self, alert: sqlite3.Row, now_s: float) -> bool:
        if alert["withdrawn_s"] is not None:
            return alert["sent"] is not None
        rank = SEVERITIES.index
        least = rank(alert["sent"]) + 1 if alert["sent"] else rank(self.settings.notify_severity)
        fresh = now_s - alert["time_s"] < self.settings.notify_hours * HOUR_S
        return bool(alert["trusted"]) and not alert["dismissed"] and fresh and rank(alert["severity"]) >= least

    def _message(self, alert: sqlite3.Row) -> bytes:
        return msgspec.json.encode(
            {
                "event_type": alert["kind"] if alert["withdrawn_s"] is None else "withdrawn",
                "alert": alert["name"],
                "time": datetime.fromtimestamp(round(alert["time_s"], 3), self.policy.timezone),
                **{column: alert[column] for column in ("kind", "severity", "zone", "camera")},
                "id": alert["badge"],
                "track": alert["track_name"],
            }
        )

    def _note_sent(self, alert: sqlite3.Row) -> None:
        with transaction(self.db):
            self.db.execute("DELETE FROM sent_alerts WHERE alert = ? AND channel = ?", (alert["name"], self.name))
            if alert["withdrawn_s"] is None:
                statement = "INSERT INTO sent_alerts SELECT name, ?, ? FROM alerts WHERE name = ?"
                self.db.execute(statement, (self.name, alert["severity"], alert["name"]))

    def _advance(self, alert: sqlite3.Row) -> None:
        self.db.execute("INSERT OR REPLACE INTO channels VALUES (?, ?)", (self.name, alert["revision"]))
