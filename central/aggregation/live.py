"""Judge events as they arrive and observations as they close, between rebuilds."""

import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import get_args

from central.config.policy import Policy
from central.inference.completeness import by_zone
from central.inference.conclusions import Verdicts
from central.inference.judge import Judge
from central.inference.timing import Delay
from central.store.conclusions import Snapshot, load_memories, save_verdicts
from central.store.database import reading
from central.store.evidence import (
    EventTable,
    Window,
    arrivals,
    consented_badges,
    load_doubts,
    load_evidence,
    load_spans,
    newest_row,
    rows_to_judge,
)

# A new event is judged with its neighbours this far off, and changes the verdicts of those half as far.
CONTEXT_S = 120.0
# Of a longer backlog only the newest are judged live. The next rebuild takes the rest.
MAX_EVENTS_A_STEP, MAX_WAITING = 500, 20_000


@dataclass(frozen=True)
class _Moment:
    zone: str
    time_s: float
    closes_s: float


class LiveJudging:
    """Holds the knowledge of one rebuild. `recall` takes up the next."""

    def __init__(self, db: sqlite3.Connection, policy: Policy) -> None:
        self._db, self._policy = db, policy
        self._last = {table: newest_row(db, table) for table in get_args(EventTable)}
        self._waiting: list[_Moment] = []
        self._judge = Judge({}, policy)

    def recall(self, now_s: float) -> None:
        """A consent that has ended takes effect here, without waiting for the next rebuild."""
        memories = load_memories(self._db)
        if self._policy.privacy.learn == "listed":
            listed = consented_badges(self._db, now_s)
            for model, memory in memories.items():
                memories[model] = replace(memory, links=[link for link in memory.links if link.issue.badge in listed])
        self._judge = Judge(memories, self._policy)

    def step(self, now_s: float) -> None:
        with reading(self._db):
            snapshot, moments = Snapshot.of(self._db), self._arrived()
            moments += self._closed()
            if not moments:
                return
            reach_s = max((abs(delay.mean_s) for delay in self._judge.delays.values()), default=0)
            evidence = load_evidence(self._db, _windows(moments, CONTEXT_S + 2 * reach_s))
        verdicts = self._judge.judge(evidence, now_s)
        core = _windows(moments, CONTEXT_S / 2 + reach_s)
        tracks, signals = rows_to_judge(self._db, "tracks", core), rows_to_judge(self._db, "signals", core)
        save_verdicts(self._db, snapshot, _within(verdicts, tracks, signals), now_s)

    def _arrived(self) -> list[_Moment]:
        moments = []
        for table, last in self._last.items():
            rows = arrivals(self._db, table, last, MAX_EVENTS_A_STEP)
            self._last[table] = rows[0].row if rows else last
            for _, zone, name, start_s, end_s in rows:
                moments.append(
                    _Moment(zone, start_s, end_s + self._judge.delays.get((zone, name or ""), Delay()).wait_s)
                )
                self._waiting += moments[-1:] if name else []
        del self._waiting[:-MAX_WAITING]
        return moments

    def _closed(self) -> list[_Moment]:
        zones = list({moment.zone for moment in self._waiting})
        records = by_zone(zones, load_spans(self._db, zones), load_doubts(self._db)) if zones else []
        closed_s = {zone: record.closed_s for zone, record in zip(zones, records, strict=True)}
        closed = [moment for moment in self._waiting if moment.closes_s <= closed_s[moment.zone]]
        self._waiting = [moment for moment in self._waiting if moment.closes_s > closed_s[moment.zone]]
        return closed[-MAX_EVENTS_A_STEP:]


def _windows(moments: Iterable[_Moment], reach_s: float) -> list[Window]:
    windows: list[Window] = []
    for zone, time_s in sorted((moment.zone, moment.time_s) for moment in moments):
        joins = windows and windows[-1][0] == zone and time_s - reach_s <= windows[-1][2]
        windows.append((zone, windows.pop()[1] if joins else time_s - reach_s, time_s + reach_s))
    return windows


def _within(verdicts: Verdicts, tracks: set[int], signals: set[int]) -> Verdicts:
    return replace(
        verdicts,
        tracks=[verdict for verdict in verdicts.tracks if verdict.track in tracks],
        swipes=[verdict for verdict in verdicts.swipes if verdict.signal in signals],
        proposals=replace(
            verdicts.proposals,
            alerts=[alert for alert in verdicts.proposals.alerts if alert.track in tracks],
            judged={row: place for row, place in verdicts.proposals.judged.items() if row in tracks},
        ),
    )
