"""Apply the model's proposals to the record of alerts.

Erasing, merging or unlisting one person shifts every chance at the site a little. The rebuild that follows therefore
changes no passage that had been judged before, and marks those that it would have changed as settled.
"""

import sqlite3
import zlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np

from central.alert_kinds import AlertKind
from central.inference.alert_rules import AlertRecord, PassageFacts, Step, next_step
from central.inference.arrays import Ints
from central.inference.results import Entitlement, Proposals, ProposedAlert
from central.store.alerts import STANDING_SQL, log_change, pin_owner
from central.store.lists import among, column, listed
from central.store.roster import period_at

_RECORDS_SQL = """SELECT track, name, kind, badge, severity, chance, coalesce(incident, name), asks_reissue, ground,
    withdrawn_s IS NOT NULL, EXISTS (SELECT 1 FROM alert_changes WHERE alert = name AND change = 'reinstated'),
    name IN (SELECT alert FROM reviews) OR name IN (SELECT alert FROM holds),
    last_signal, revision FROM alerts"""
_ADOPT_SQL = """UPDATE alerts SET kind = :kind, badge = :badge, severity = :severity, chance = :chance, lost = :lost,
    signal = (SELECT id FROM signals WHERE id = :signal), refused = :refused,
    owner_track = iif(badge = :badge, owner_track, NULL) WHERE track = :track"""
# A settled passage is open again once the card that it turns on has been used again.
_FACTS_SQL = """SELECT
    EXISTS (SELECT 1 FROM corrections WHERE undone_s IS NULL AND (track = :track OR other_track = :track))
        AS has_correction,
    EXISTS (SELECT 1 FROM corrections WHERE undone_s IS NULL AND track = :track AND kind = 'is' AND badge = a.badge)
        AS vouched,
    t.id IN (SELECT track FROM retained_tracks) AS retained,
    EXISTS (SELECT 1 FROM settled_tracks WHERE track = :track AND NOT EXISTS (SELECT 1 FROM signals
        WHERE badge = coalesce(:card, s.badge) AND id > settled_tracks.last_signal)) AS settled,
    v.badge IS NOT NULL AS colleague, s.badge AS swiped,
    (SELECT track FROM swipe_verdicts WHERE signal = a.signal AND verified) AS swiper,
    (SELECT state FROM identities WHERE badge = a.badge AND since_s <= a.time_s ORDER BY since_s DESC) IS 'shared'
        AS shared,
    a.time_s, (SELECT time_s FROM tracks WHERE id = a.owner_track) AS owner_s, v.person, v.observation
    FROM tracks AS t LEFT JOIN track_verdicts AS v ON v.track = t.id LEFT JOIN alerts AS a ON a.track = t.id
    LEFT JOIN signals AS s ON s.id = :entitling WHERE t.id = :track"""


class RebuildInputs(msgspec.Struct, frozen=True):
    """What a rebuild had to go on."""

    removals: tuple[int, int]  # erasures and withdrawals, and consents that have run out
    corrections: frozenset[int]  # in force
    expiries: int
    last_track: int
    last_signal: int
    judged: bytes = b""  # the rows of the tracks, as differences, which are compressed in the store


@dataclass(frozen=True)
class _CorrectionScope:
    """What the corrections that were made or undone since the last rebuild are about."""

    tracks: set[int]
    people: set[str]
    badges: set[str]
    observations: set[str]


def record_alerts(db: sqlite3.Connection, proposals: Proposals, now_s: float, revision: int, *, rebuilt: bool) -> None:
    """Call it in a write transaction, once the verdicts and identities that go with the proposals are saved.

    `revision` is the counter's value when the evidence was read. `rebuilt` says that all of it was.
    """
    scope = "" if rebuilt else f"WHERE track {among()}"
    rows = db.execute(
        f"{_RECORDS_SQL} {scope} ORDER BY raised_s, time_s", () if rebuilt else (listed(map(int, proposals.judged)),)
    )
    records = {row[0]: AlertRecord(*row) for row in rows}
    if not (rebuilt or records or proposals.alerts):
        return
    recorder = _Recorder(db, now_s, proposals.threshold, rebuilt=rebuilt)
    proposed = {alert.track: alert for alert in _join_incidents(proposals.alerts, records)}
    for track in dict.fromkeys([*proposed, *records]):
        record = records.get(track)
        if record is None or record.revision <= revision or track in recorder.corrected.tracks:
            recorder.apply(track, record, proposed.get(track), proposals.entitlement(track))
    if rebuilt:
        recorder.save_inputs(proposals.judged)


def _join_incidents(alerts: list[ProposedAlert], records: dict[int, AlertRecord]) -> list[ProposedAlert]:
    """Give each incident the name under which its first alert was recorded, and put the alerts in order of time."""
    incidents = {alert.track: alert.incident or alert.name for alert in alerts}
    names: dict[str, str] = {}
    for track, record in records.items():
        if track in incidents:
            names.setdefault(incidents[track], record.incident)
    return [
        alert._replace(incident=names.get(incidents[alert.track], incidents[alert.track]))
        for alert in sorted(alerts, key=lambda alert: alert.time_s)
    ]


class _Recorder:
    def __init__(self, db: sqlite3.Connection, now_s: float, threshold: float, *, rebuilt: bool) -> None:
        self._db, self._now_s, self._threshold, self._rebuilt = db, now_s, threshold, rebuilt
        self._inputs = inputs = _read_inputs(db, now_s)
        self._before = before = _stored_inputs(db)
        changed = inputs.corrections ^ before.corrections
        no_new_events = inputs.last_track <= before.last_track and inputs.last_signal <= before.last_signal
        only_expired = no_new_events and inputs.expiries != before.expiries
        self._disturbed = bool(changed) or inputs.removals != before.removals or only_expired
        self.corrected = _read_corrected(db, changed if rebuilt else ())

    def apply(
        self, track: int, record: AlertRecord | None, proposal: ProposedAlert | None, entitlement: Entitlement | None
    ) -> None:
        if proposal and proposal.signal and not (record and record.kind == proposal.kind):
            proposal = self._unless_claimed(proposal)
        if record and track not in self.corrected.tracks and _is_unchanged(record, proposal, entitlement):
            return
        if (facts := self._facts(track, record, proposal, entitlement)) is None:
            return
        step = next_step(record, proposal, entitlement, facts)
        if step and self._disturbed and not facts.related and (record or facts.judged_before):
            step = next_step(record, proposal, entitlement, facts._replace(settled=True))
            if step is None and self._rebuilt:
                statement = "REPLACE INTO settled_tracks (track, last_signal) VALUES (?, ?)"
                self._db.execute(statement, (track, self._inputs.last_signal))
        if step:
            self._write(track, record, proposal, step, facts)

    def save_inputs(self, judged: Iterable[int]) -> None:
        rows = np.diff(np.sort(np.fromiter(judged, "<i8")), prepend=0).astype("<i8")
        inputs = msgspec.structs.replace(self._inputs, judged=zlib.compress(rows.tobytes(), 1))
        self._db.execute("REPLACE INTO rebuild_inputs (rowid, body) VALUES (1, ?)", (msgspec.msgpack.encode(inputs),))

    @cached_property
    def _judged_rows(self) -> Ints:
        """Those of the last rebuild, in order."""
        return np.frombuffer(self._before.judged, "<i8").cumsum()

    def _facts(
        self, track: int, record: AlertRecord | None, proposal: ProposedAlert | None, entitlement: Entitlement | None
    ) -> PassageFacts | None:
        """None if the track has been deleted since it was judged."""
        card = (record and record.badge) or (proposal and proposal.badge) or None
        known = {"track": track, "card": card, "entitling": entitlement and entitlement.signal}
        if (row := self._db.execute(_FACTS_SQL, known).fetchone()) is None:
            return None
        corrected = self.corrected
        related = (
            track in corrected.tracks
            or row["person"] in corrected.people
            or row["observation"] in corrected.observations
            or card in corrected.badges
        )
        reissued = False
        if card and row["owner_s"]:
            reissued = period_at(self._db, card, row["owner_s"]) != period_at(self._db, card, row["time_s"])
        facts = {name: value for name, value in dict(row).items() if name in PassageFacts._fields}
        facts["corrected"] = track in corrected.tracks
        facts["settled"] &= not related
        facts["judged_before"] = self._judged_rows.searchsorted(track) < self._judged_rows.searchsorted(track + 1)
        return PassageFacts(**facts, related=related, threshold=self._threshold, reissued=reissued)

    def _unless_claimed(self, proposal: ProposedAlert) -> ProposedAlert | None:
        """A swipe has one maker. A second person on it is a tailgater, and another camera's view of it is no news."""
        claim = self._db.execute(
            f"""SELECT coalesce(incident, alerts.name), camera = (SELECT camera FROM tracks WHERE id = :track)
                FROM alerts JOIN tracks ON id = track WHERE signal = :signal AND track != :track AND {STANDING_SQL}""",
            proposal._asdict(),
        ).fetchone()
        if claim is None:
            return proposal
        place = proposal.name, proposal.time_s, proposal.zone
        tailgate = ProposedAlert(*place, AlertKind.TAILGATE, None, proposal.track, proposal.severity, proposal.chance)
        return tailgate._replace(incident=claim[0], stranger=proposal.stranger) if claim[1] else None

    def _write(
        self, track: int, record: AlertRecord | None, proposal: ProposedAlert | None, step: Step, facts: PassageFacts
    ) -> None:
        db = self._db
        if record is None and proposal:
            db.execute(
                """INSERT INTO alerts (name, time_s, zone, kind, track, severity, raised_s, last_signal, revision)
                   VALUES (:name, :time_s, :zone, :kind, :track, :severity, :now_s, :last_signal, 0)""",
                proposal._asdict() | {"now_s": self._now_s, "last_signal": self._inputs.last_signal},
            )
        if proposal and step.change != "withdrawn" and not (step.change == "reinstated" and facts.retained):
            statement = "UPDATE alerts SET incident = :incident, asks_reissue = :asks_reissue WHERE track = :track"
            db.execute(statement, proposal._asdict())
            if step.ground != "repeats":
                db.execute(_ADOPT_SQL, proposal._asdict())
        (name,) = column(
            db,
            """UPDATE alerts SET withdrawn_s = ?1, ground = iif(?2 IS 'repeats', ground, ?2) WHERE track = ?3
               RETURNING name""",
            (self._now_s if step.change == "withdrawn" else None, step.ground, track),
        )
        pin_owner(db, name)
        log_change(db, name, step.change, self._now_s, step.ground)


def _is_unchanged(record: AlertRecord, proposal: ProposedAlert | None, entitlement: Entitlement | None) -> bool:
    """Whether there is nothing to decide, as for nearly every alert in nearly every rebuild."""
    if proposal is None:
        return record.withdrawn or entitlement is None
    said = (record.kind, record.severity, record.incident, record.asks_reissue)
    return not record.withdrawn and said == (proposal.kind, proposal.severity, proposal.incident, proposal.asks_reissue)


def _stored_inputs(db: sqlite3.Connection) -> RebuildInputs:
    """Before the first rebuild, or if the row is damaged, every decision and every passage counts as new."""
    for body in column(db, "SELECT body FROM rebuild_inputs"):
        with suppress(msgspec.DecodeError, zlib.error):
            stored = msgspec.msgpack.decode(body, type=RebuildInputs)
            return msgspec.structs.replace(stored, judged=zlib.decompress(stored.judged))
    return RebuildInputs(removals=(0, 0), corrections=frozenset(), expiries=0, last_track=0, last_signal=0)


def _read_inputs(db: sqlite3.Connection, now_s: float) -> RebuildInputs:
    removals, lapsed, expiries, last_track, last_signal = db.execute(
        """SELECT (SELECT value FROM counters WHERE name = 'removals'),
            (SELECT count(*) FROM consents WHERE until_s <= ?),
            (SELECT value FROM counters WHERE name = 'expiries'),
            (SELECT coalesce(max(id), 0) FROM tracks), (SELECT coalesce(max(id), 0) FROM signals)""",
        (now_s,),
    ).fetchone()
    corrections = frozenset(column(db, "SELECT id FROM corrections WHERE undone_s IS NULL"))
    return RebuildInputs((removals, lapsed), corrections, expiries, last_track, last_signal)


def _read_corrected(db: sqlite3.Connection, corrections: Iterable[int]) -> _CorrectionScope:
    """Saying who owns a card bears on that person, and on all who were at its swipe.

    A merge or a split bears only on its two faces and their cards: a blend of two people can resemble a third.
    """
    rows = db.execute(
        f"""SELECT v.track, iif(c.badge NOT NULL, person, NULL), coalesce(c.badge, v.badge),
                iif(c.badge NOT NULL, observation, NULL)
            FROM corrections AS c JOIN track_verdicts AS v ON v.track IN (c.track, c.other_track) WHERE id {among()}""",
        (listed(corrections),),
    ).fetchall()
    return _CorrectionScope(*({row[place] for row in rows} - {None} for place in range(4)))
