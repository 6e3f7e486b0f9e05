"""The full report: the manager's figures, then the faces behind each alert, link and journey, in one file."""

import base64
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, tzinfo

from central.export.figures import SiteFigures
from central.export.manager import reports
from central.store import directory, findings, passages, reviews, roster
from central.store.passages import PassageRow
from central.store.rebuilds import read_doors
from central.store.videos import video_link
from protocol.video import VideoLink

# Raising these shows more of a large site, at about 4 KB a face. The CSV files always hold everything.
MOST_CARDS = 120
MOST_STOPS = 12
MOST_FACES = 6
MOST_SWIPES = 4
MOST_LONE_TRACKS = 300


def full_report(db: sqlite3.Connection, figures: SiteFigures, timezone: tzinfo, notes: Sequence[str]) -> Iterator[str]:
    """`notes` head the page: what its reader should know about the input."""
    return reports.get_template("report.html").generate(
        figures=figures,
        timezone=timezone,
        notes=notes,
        totals=findings.totals(db),
        alerts=reviews.read_alerts(db, findings.gravest_alerts(db, MOST_CARDS)),
        linked=findings.last_seen_ids(db, True, MOST_CARDS),
        unlinked=findings.last_seen_ids(db, False, MOST_CARDS),
        refusals=findings.latest_refusals(db, MOST_CARDS),
        journeys=findings.journeys(db),
        most_journeys=MOST_CARDS,
        lone_tracks=passages.describe(db, findings.latest_lone_tracks(db, MOST_LONE_TRACKS)),
        doors=read_doors(db),
        read=_Lookups(db),
        local=lambda time_s: datetime.fromtimestamp(time_s, timezone),
    )


class _Lookups:
    """What the template looks up for each card."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def passage(self, track: int | None) -> PassageRow | None:
        return next(iter(self._describe([track])), None)

    def jpeg(self, face: PassageRow) -> str:
        return base64.b64encode(passages.thumbnail(self._db, face.row)).decode()

    def video(self, face: PassageRow) -> VideoLink | None:
        return video_link(self._db, face.row)

    def holder(self, badge: str, time_s: float) -> str:
        return roster.holder_name(self._db, roster.period_at(self._db, badge, time_s))

    def companions(self, face: PassageRow) -> list[PassageRow]:
        nearest = passages.in_observation(self._db, face.observation, face.time_s, 3)
        return self._describe([track for track in nearest if track != face.row][:2])

    def best_faces(self, identity: findings.ReportedId) -> list[PassageRow]:
        return self._describe(list(directory.candidates(self._db, identity.badge, identity.since_s))[:MOST_FACES])

    def swipe_counts(self, identity: findings.ReportedId) -> tuple[int, int]:
        """Those that the owner's face met, and all."""
        uses = directory.card_uses(self._db, roster.period_at(self._db, identity.badge, identity.since_s))
        return sum(use.person == identity.person for use in uses), len(uses)

    def latest_swipes(self, identity: findings.ReportedId) -> Iterator[tuple[directory.SignalRow, list[PassageRow]]]:
        """Each with whoever was there."""
        period = roster.period_at(self._db, identity.badge, identity.since_s)
        for swipe in directory.signals(self._db, period, MOST_SWIPES, 0):
            if swipe.observation:
                yield swipe, self._describe(directory.tracks_at(self._db, swipe, MOST_FACES))

    def latest_stops(self, person: str) -> list[PassageRow]:
        return self._describe(passages.of_person(self._db, person, MOST_STOPS, 0))

    def _describe(self, tracks: Iterable[int | None]) -> list[PassageRow]:
        return passages.describe(self._db, tracks)
