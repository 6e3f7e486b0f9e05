"""Classify events as they arrive and tracks as they close, between rebuilds."""

import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from central.config.policy import Policy
from central.inference.arrays import select
from central.inference.batch import SiteModel
from central.inference.completeness import by_zone
from central.inference.credentials import Credentials
from central.inference.online import OnlineClassifier
from central.inference.parameters import Limit, Threshold
from central.inference.results import EventResults, Proposals
from central.inference.timing import CameraTiming
from central.store.conclusions import Snapshot, load_site_model, save_live_results
from central.store.coverage import load_spans
from central.store.database import reading
from central.store.evidence import (
    EventTable,
    Window,
    arrivals,
    consent_begins_or_ends,
    load_doubts,
    load_evidence,
    newest_row,
    rows_to_judge,
    signals_since,
)
from central.store.rebuilds import rebuild_counts

# A new event is judged with its neighbours this far off, and changes the results of those half as far.
CONTEXT_S = 120.0
# Before anyone is accused, the door is read this far off, which shows a clock's step or someone who stays in view.
WIDE_CONTEXT_S = Limit.delay_s + 300.0
# Of a longer backlog only the newest are judged live. The next rebuild takes the rest.
MAX_EVENTS_A_STEP, MAX_WAITING = 500, 20_000
# After so many signals since a rebuild, and this share of those before it, alerts wait for the next one.
MIN_BACKLOG, BACKLOG_SHARE = 20, 1.0


@dataclass(frozen=True)
class _Moment:
    zone: str
    time_s: float
    closes_s: float


class LiveClassification:
    def __init__(self, db: sqlite3.Connection, policy: Policy) -> None:
        self._db, self._policy = db, policy
        self._last = {table: newest_row(db, table) for table in get_args(EventTable)}
        self._waiting: list[_Moment] = []
        self._recalled: tuple[object, float] = None, 0.0

    def step(self, now_s: float) -> None:
        with reading(self._db):
            snapshot = Snapshot.of(self._db)
            self._recall(snapshot, now_s)
            if not (moments := self._arrived() + self._closed()):
                return
            results = self._classify(moments, now_s)
            zones = {alert.zone for alert in results.proposals.alerts}
            if zones and self._is_far_behind():
                results = replace(results, proposals=_only(results.proposals, set()))
            elif zones:
                results = self._classify(moments, now_s, wide=zones)
        save_live_results(self._db, snapshot, results, now_s)

    def _recall(self, snapshot: Snapshot, now_s: float) -> None:
        """Take up a new rebuild, decision or consent. It is read with the events, so none is judged by an old one."""
        version, since_s = (rebuild_counts(self._db).finished, snapshot.decisions), self._recalled[1]
        if version != self._recalled[0] or consent_begins_or_ends(self._db, since_s, now_s):
            site = load_site_model(self._db) or SiteModel([], [], Threshold.sure, {}, [], 0, 0)
            badges = [link.credential.badge for _, _, people in site.models for link in people.links]
            listed = self._policy.privacy.learn == "listed"
            credentials = Credentials(load_evidence(self._db, [], badges), listed=listed, now_s=now_s)
            self._classifier = OnlineClassifier(site, credentials, self._policy)
            self._last_fitted, self._backlog = site.last_signal, max(MIN_BACKLOG, site.signals * BACKLOG_SHARE)
        self._recalled = version, now_s

    def _is_far_behind(self) -> bool:
        """Whether a rebuild is coming that knows much more than the last one did."""
        return signals_since(self._db, self._last_fitted) > self._backlog and not rebuild_counts(self._db).failed

    def _classify(self, moments: list[_Moment], now_s: float, wide: Iterable[str] = ()) -> EventResults:
        """The results of the events near these moments."""
        delay_s: dict[str, float] = {}
        for (zone, _), camera in self._classifier.cameras.items():
            delay_s[zone] = max(delay_s.get(zone, 0), abs(camera.delay_s) + camera.stretch_s)
        context = {
            each.zone: (WIDE_CONTEXT_S if each.zone in wide else CONTEXT_S) + 2 * delay_s.get(each.zone, 0)
            for each in moments
        }
        results = self._classifier.classify(load_evidence(self._db, _windows(moments, context)), now_s)
        core = _windows(moments, {zone: CONTEXT_S / 2 + delay_s.get(zone, 0) for zone in context})
        return _within(results, rows_to_judge(self._db, "tracks", core), rows_to_judge(self._db, "signals", core))

    def _arrived(self) -> list[_Moment]:
        moments = []
        for table, last in self._last.items():
            rows = arrivals(self._db, table, last, MAX_EVENTS_A_STEP)
            self._last[table] = rows[0].row if rows else last
            for _, zone, camera, start_s, end_s in rows:
                wait_s = self._classifier.cameras.get((zone, camera or ""), CameraTiming()).wait_s
                moments.append(_Moment(zone, start_s, end_s + wait_s))
                self._waiting += moments[-1:] if camera else []
        del self._waiting[:-MAX_WAITING]
        return moments

    def _closed(self) -> list[_Moment]:
        zones = list({moment.zone for moment in self._waiting})
        records = by_zone(zones, load_spans(self._db, zones), load_doubts(self._db)) if zones else []
        closed_s = {zone: record.closed_s for zone, record in zip(zones, records, strict=True)}
        closed = [moment for moment in self._waiting if moment.closes_s <= closed_s[moment.zone]]
        self._waiting = [moment for moment in self._waiting if moment.closes_s > closed_s[moment.zone]]
        return closed[-MAX_EVENTS_A_STEP:]


def _windows(moments: Iterable[_Moment], reach_s: dict[str, float]) -> list[Window]:
    windows: list[Window] = []
    for zone, time_s in sorted((moment.zone, moment.time_s) for moment in moments):
        joins = windows and windows[-1][0] == zone and time_s - reach_s[zone] <= windows[-1][2]
        windows.append((zone, windows.pop()[1] if joins else time_s - reach_s[zone], time_s + reach_s[zone]))
    return windows


def _within(results: EventResults, tracks: set[int], signals: set[int]) -> EventResults:
    return EventResults(
        select(results.tracks, np.isin(results.tracks.track, list(tracks))),
        select(results.swipes, np.isin(results.swipes.signal, list(signals))),
        _only(results.proposals, tracks),
    )


def _only(proposals: Proposals, tracks: set[int]) -> Proposals:
    kept = np.isin(proposals.judged, list(tracks))
    alerts = [alert for alert in proposals.alerts if alert.track in tracks]
    return Proposals(
        alerts, proposals.judged[kept], proposals.chance[kept], proposals.signal[kept], proposals.threshold
    )
