"""Decide what is news to one destination, and remember what it has been told."""

import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from central.alert_kinds import SEVERITIES, Severity
from central.config.daemon import CentralConfig
from central.config.hours import Hours
from central.privacy.retention import HOUR_S
from central.store import deliveries
from central.store.deliveries import ChangedAlert
from central.store.doors import DoorPeriod
from protocol.health import OFF_STATES

# The changes looked at in one step. Raising it puts a longer backlog into one message.
STEP_CHANGES = 1_000


@dataclass(frozen=True)
class Subscription:
    severity: Severity  # the slightest alert that is wanted
    kinds: Sequence[str]  # of alerts, and of doors' states
    doors: Sequence[str] = ()  # empty: all
    hours: Sequence[Hours] = ()  # empty: always


class Channel:
    """The queue of one destination: a cursor over the alerts and one over the doors' history, both in the store.

    No message is stored, so an outage or a restart loses nothing, and an erasure leaves nothing waiting.
    """

    def __init__(self, name: str, db: sqlite3.Connection, central: CentralConfig, wanted: Subscription) -> None:
        self.name, self._db, self._wanted = name, db, wanted
        self._timezone, self._fresh_s = central.policy.timezone, central.settings.notify_hours * HOUR_S
        self._zones = {zone.casefold() for zone in wanted.doors}
        self._unsaved: Callable[[], None] | None = None

    def due_alerts(self, now_s: float) -> list[ChangedAlert]:
        """The next that are news, in order. Pass those that were delivered to `sent_alerts`."""
        started_s = self._resume(now_s)
        changed = deliveries.changed_alerts(self._db, self.name, STEP_CHANGES)
        due = [alert for alert in changed if self._is_news(alert, started_s)]
        if changed and not due:
            deliveries.note_alerts(self._db, self.name, (), changed[-1].revision)
        return due

    def sent_alerts(self, alerts: Sequence[ChangedAlert]) -> None:
        self._save(partial(deliveries.note_alerts, self._db, self.name, alerts, alerts[-1].revision))

    def due_doors(self, now_s: float) -> list[DoorPeriod]:
        """Outside the destination's hours they wait, so that a night guard hears of a door that went blind at noon."""
        started_s = self._resume(now_s)
        periods = deliveries.new_periods(self._db, self.name, STEP_CHANGES) if self._in_hours(now_s) else []
        told = deliveries.told_doors(self._db, self.name) if periods else {}
        due = []
        for period in periods:
            wanted = period.state in self._wanted.kinds and self._concerns(period, started_s)
            last = told.get(period.zone)
            if (wanted or last in OFF_STATES) and period.state != last:
                told[period.zone] = period.state
                due.append(period)
        if periods and not due:
            deliveries.note_doors(self._db, self.name, (), periods[-1].number)
        return due

    def sent_doors(self, periods: Sequence[DoorPeriod]) -> None:
        self._save(partial(deliveries.note_doors, self._db, self.name, periods, periods[-1].number))

    def report_is_due(self, week: str, now_s: float) -> bool:
        """A new destination's first report is of the next week to end."""
        self._resume(now_s)
        if not (last := deliveries.last_report(self._db, self.name)):
            self.sent_report(week)
        return bool(last) and last != week

    def sent_report(self, week: str) -> None:
        self._save(partial(deliveries.note_report, self._db, self.name, week))

    def _save(self, write: Callable[[], None]) -> None:
        self._unsaved = write
        write()
        self._unsaved = None

    def _resume(self, now_s: float) -> float:
        """Retry a failed write, or a full disk would repeat one message for ever. Return when the channel began."""
        if self._unsaved:
            self._save(self._unsaved)
        return deliveries.open_channel(self._db, self.name, now_s)

    def _is_news(self, alert: ChangedAlert, started_s: float) -> bool:
        if alert.withdrawn:
            return alert.sent_severity is not None
        rank = SEVERITIES.index
        least = rank(alert.sent_severity) + 1 if alert.sent_severity else rank(self._wanted.severity)
        return (
            rank(alert.severity) >= least
            and not alert.dismissed
            and alert.kind in self._wanted.kinds
            and alert.imported_after_s < self._fresh_s
            and alert.raised_s > started_s - self._fresh_s
            and self._has_door(alert.zone)
            and self._in_hours(alert.time_s)
        )

    def _concerns(self, period: DoorPeriod, started_s: float) -> bool:
        in_hours = self._in_hours(period.since_s) or self._in_hours(period.until_s)
        return self._has_door(period.zone) and (period.ongoing or (period.until_s > started_s and in_hours))

    def _has_door(self, zone: str) -> bool:
        return not self._zones or zone.casefold() in self._zones

    def _in_hours(self, time_s: float) -> bool:
        moment = datetime.fromtimestamp(time_s, self._timezone)
        return not self._wanted.hours or any(moment in hours for hours in self._wanted.hours)
