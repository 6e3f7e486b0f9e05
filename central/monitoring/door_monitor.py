"""Assess every door from the store and the boxes' statuses, and record the states that last."""

import sqlite3
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from central.config.policy import Policy
from central.inference.results import DoorResult
from central.monitoring.doors import STALE_S, UNHEARD_ENTRIES, DoorEvidence, DoorFault, assess_door, reported
from central.monitoring.health import BoxHealth, DoorHealth
from central.privacy.retention import HOUR_S
from central.store import doors as stored
from central.store.coverage import ZoneSource, save_sources, zone_sources
from central.store.database import transaction
from central.store.rebuilds import read_doors
from protocol.health import DOOR_STATES, DoorStatus

# A state is recorded, and so sent out, once it has lasted this long. Raising it keeps quiet through slower restarts.
HOLD_S = 20.0
# How often the ongoing periods are extended. A history that ends MAX_PAUSE_S ago means that central was away.
EXTEND_S = 30.0
MAX_PAUSE_S = 120.0
# A swipe and a face this far apart do not belong together.
MARGIN_S = 60.0


class DoorMonitor:
    def __init__(self, db: sqlite3.Connection, policy: Policy) -> None:
        self._db, self._policy = db, policy
        self.doors: tuple[DoorHealth, ...] = ()  # worst first
        self._changed_sources: list[ZoneSource] = []
        self._worse_s: dict[str, float] = {}  # how long each door has been worse than recorded; negative if better
        self._recorded_s: float | None = None
        self._extended_s = 0.0

    def assess(self, boxes: Mapping[str, BoxHealth], site_faults: Sequence[DoorFault], now_s: float) -> None:
        """It only reads, so it works on a full disk. `boxes` are those with live sources."""
        known = zone_sources(self._db)
        sources = _updated(known, boxes, now_s)
        self._changed_sources = list(set(sources).difference(known))
        by_zone = defaultdict(list)
        for source in sources:
            by_zone[source.zone].append(source)
        fitted = {door.zone: door for door in read_doors(self._db)}
        doors = [
            assess_door(self._evidence(zone, own, fitted.get(zone), now_s), boxes, site_faults, now_s)
            for zone, own in by_zone.items()
            if any(source.role == "camera" for source in own) and any(source.configured for source in own)
        ]
        self.doors = tuple(sorted(doors, key=lambda door: (-DOOR_STATES.index(door.state), door.zone)))

    def record(self, now_s: float) -> None:
        """Write what `assess` found. Most calls write nothing."""
        if self._changed_sources:
            save_sources(self._db, self._changed_sources)
        periods = self._continued_periods(now_s)
        step_s = min(max(now_s - (self._recorded_s or now_s), 0), HOLD_S / 2)
        self._recorded_s = now_s
        for door in self.doors:
            if (held_s := self._weigh(door, periods.get(door.zone), step_s)) >= HOLD_S:
                with transaction(self._db):
                    stored.begin_period(self._db, door, now_s - held_s, now_s)
                del self._worse_s[door.zone]
        if abs(now_s - self._extended_s) >= EXTEND_S:
            with transaction(self._db):
                stored.extend_periods(self._db, self.doors, now_s)
            self._extended_s = now_s

    def _evidence(
        self, zone: str, sources: Sequence[ZoneSource], fitted: DoorResult | None, now_s: float
    ) -> DoorEvidence:
        logged_s = max((source.reached_s for source in sources if source.role == "swipe"), default=now_s)
        kept_since_s = now_s - self._policy.privacy.stranger_hours * HOUR_S  # older tracks may have expired
        return DoorEvidence(
            zone=zone,
            sources=sources,
            fitted=fitted,
            unseen_cards=stored.count_unseen_cards(self._db, zone, kept_since_s, MARGIN_S),
            unswiped_incidents=stored.count_unswiped_incidents(self._db, zone, MARGIN_S),
            waiting_s=stored.first_entries_after(self._db, zone, logged_s, UNHEARD_ENTRIES),
        )

    def _weigh(self, door: DoorHealth, period: stored.DoorPeriod | None, step_s: float) -> float:
        """Spells of a worse state add up, so that a flickering fault is recorded once. A recovery must be unbroken."""
        worse_s = self._worse_s.get(door.zone, 0)
        if period is None or DOOR_STATES.index(door.state) > DOOR_STATES.index(period.state):
            worse_s = max(worse_s, 0) + step_s
        elif door.state != period.state:
            worse_s = min(worse_s, 0) - step_s
        else:
            worse_s = max(worse_s - step_s / 4, 0)
        self._worse_s[door.zone] = worse_s
        return abs(worse_s)

    def _continued_periods(self, now_s: float) -> dict[str, stored.DoorPeriod]:
        """End the periods of doors that are gone, and those that a stop of central or a jump of its clock broke."""
        periods, zones = stored.ongoing_periods(self._db), {door.zone for door in self.doors}
        for zone, period in list(periods.items()):
            if zone not in zones or abs(now_s - period.until_s) > MAX_PAUSE_S:
                with transaction(self._db):
                    if zone in zones and self._recorded_s is None and now_s > period.until_s:
                        stored.begin_period(self._db, _away(zone), stored.last_recorded_s(self._db, zone, now_s), now_s)
                    stored.end_period(self._db, zone)
                del periods[zone]
        return periods


def _away(zone: str) -> DoorStatus:
    return DoorStatus(zone=zone, state="blind", reason="Central was not running.", counts_bodies=False)


def _updated(known: Sequence[ZoneSource], boxes: Mapping[str, BoxHealth], now_s: float) -> list[ZoneSource]:
    """The sources, with what the boxes that are online now say of them."""
    speaking = {name: box for name, box in boxes.items() if box.reporting}
    sources = {
        (zone, name, health.name, health.role): ZoneSource(zone, name, health.name, health.role)
        for name, box in speaking.items()
        for health in box.status.sources
        for zone in health.zones
    }
    sources |= {(source.zone, source.box, source.name, source.role): source for source in known}
    return [_described(each, speaking[each.box], now_s) if each.box in speaking else each for each in sources.values()]


def _described(source: ZoneSource, box: BoxHealth, now_s: float) -> ZoneSource:
    if health := reported(source, box):
        return replace(source, configured=True, continuous=health.continuous, counts_bodies=health.counts_bodies)
    return replace(source, configured=now_s - source.stored_s < STALE_S)  # a very long status leaves sources out
