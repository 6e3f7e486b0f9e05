"""What the report shows, read from the store. Every list has a limit, so that a campus's report still opens."""

import sqlite3
from dataclasses import dataclass

Rows = list[sqlite3.Row]

# Raising these shows more of a large site, at about 4 KB a face. The CSV files always hold everything.
MOST_CARDS = 120
MOST_STOPS = 12
MOST_FACES = 6
MOST_OBSERVATIONS = 4
MOST_SINGLES = 300

FACE = "t.id, t.name AS track, t.camera, t.time_s, f.thumbnail"
FACES = "tracks AS t JOIN faces AS f ON f.track = t.id"
# The swipes of one issue of a card, which lasts until the next issue.
SWIPES = """signals AS s LEFT JOIN swipe_verdicts AS sv ON sv.signal = s.id
    LEFT JOIN track_verdicts AS swiper ON swiper.track = sv.track
    WHERE s.badge = :badge AND s.kind = 'swipe' AND s.result = 'granted' AND s.start_s >= :since_s AND s.start_s <
        (SELECT coalesce(min(since_s), 1e18) FROM identities WHERE badge = :badge AND since_s > :since_s)"""


@dataclass(frozen=True)
class Findings:
    db: sqlite3.Connection

    def totals(self) -> sqlite3.Row:
        return self._rows(
            """SELECT (SELECT count(*) FROM tracks) AS tracks,
                (SELECT min(start_s) FROM tracks) AS first_s, (SELECT max(start_s) FROM tracks) AS last_s,
                (SELECT count(*) FROM signals WHERE kind = 'swipe') AS swipes,
                (SELECT count(*) FROM signals WHERE result = 'refused') AS refused,
                (SELECT count(*) FROM identities WHERE state = 'linked') AS linked,
                (SELECT count(*) FROM identities WHERE state != 'linked') AS unlinked,
                (SELECT count(*) FROM alerts WHERE withdrawn_s IS NULL) AS alerts,
                (SELECT coalesce(sum(withheld), 0) FROM doors) AS withheld,
                count(*) AS journeys, coalesce(sum(stops), 0) AS stops
            FROM (SELECT count(*) AS stops FROM track_verdicts WHERE person NOT NULL GROUP BY person HAVING stops > 1)
            """
        )[0]

    def alerts(self) -> Rows:
        """The gravest first, then the latest."""
        return self._rows(
            f"""SELECT a.time_s AS alert_s, a.zone, a.kind, a.badge, a.severity, v.badge AS owns, v.observation, {FACE}
            FROM (SELECT *, instr('high medium low', severity) AS gravity FROM alerts WHERE withdrawn_s IS NULL
                  ORDER BY gravity, time_s DESC, name LIMIT {MOST_CARDS}) AS a
            JOIN {FACES} LEFT JOIN track_verdicts AS v ON v.track = t.id
            WHERE t.id = a.track ORDER BY gravity, a.time_s DESC, a.name"""
        )

    def owner(self, badge: str, time_s: float) -> Rows:
        """The best face, if any, of whoever held the card at that time."""
        return self._rows(
            f"""SELECT {FACE} FROM candidates AS c JOIN {FACES} WHERE t.id = c.track AND badge = :badge
            AND since_s = (SELECT max(since_s) FROM identities WHERE badge = :badge AND since_s <= :time_s)
            ORDER BY rank LIMIT 1""",
            badge=badge,
            time_s=time_s,
        )

    def holder(self, badge: str, time_s: float) -> str:
        names = self.db.execute(
            """SELECT name FROM roster WHERE badge = ? AND since_s <= ? AND coalesce(until_s, 1e18) > ?
            ORDER BY since_s DESC LIMIT 1""",
            (badge, time_s, time_s),
        )
        return str(next((name for (name,) in names), ""))

    def identities(self, linked: bool) -> Rows:
        """Where there are too many, those seen last."""
        return self._rows(
            f"""SELECT * FROM (SELECT * FROM identities WHERE (state = 'linked') = :linked
                ORDER BY state = 'unlisted', last_seen_s DESC, badge LIMIT {MOST_CARDS}) ORDER BY badge, since_s""",
            linked=linked,
        )

    def candidates(self, identity: sqlite3.Row) -> Rows:
        return self._rows(
            f"""SELECT {FACE} FROM candidates AS c JOIN {FACES}
            WHERE t.id = c.track AND badge = :badge AND since_s = :since_s ORDER BY rank LIMIT {MOST_FACES}""",
            **identity,
        )

    def swipe_counts(self, identity: sqlite3.Row) -> sqlite3.Row:
        query = "SELECT count(*) AS swipes, count(*) FILTER (WHERE swiper.badge NOT NULL AND swiper.person = :person)"
        return self._rows(f"{query} AS by_owner FROM {SWIPES}", **identity)[0]

    def swipes(self, identity: sqlite3.Row) -> Rows:
        return self._rows(
            f"""SELECT s.start_s, s.zone, sv.observation FROM {SWIPES} AND sv.observation NOT NULL
            ORDER BY s.start_s DESC, s.name LIMIT {MOST_OBSERVATIONS}""",
            **identity,
        )

    def company(self, observation: str | None, time_s: float) -> Rows:
        """The faces of an observation that were nearest in time."""
        return self._rows(
            f"""SELECT * FROM (SELECT v.person, {FACE} FROM track_verdicts AS v JOIN {FACES}
                WHERE t.id = v.track AND observation = :observation
                ORDER BY abs(t.time_s - :time_s), t.name LIMIT {MOST_FACES}) ORDER BY time_s, track""",
            observation=observation,
            time_s=time_s,
        )

    def refusals(self) -> Rows:
        return self._rows(
            f"""SELECT s.badge, s.zone, s.start_s, {FACE}
            FROM (SELECT * FROM signals WHERE result = 'refused' ORDER BY start_s DESC, name LIMIT {MOST_CARDS}) AS s
            LEFT JOIN swipe_verdicts AS sv ON sv.signal = s.id LEFT JOIN tracks AS t ON t.id = sv.track
            LEFT JOIN faces AS f ON f.track = t.id ORDER BY s.start_s DESC, s.name"""
        )

    def journeys(self) -> Rows:
        """People seen more than once: those with no ID first, then the latest."""
        return self._rows(
            f"""SELECT person, min(badge) AS badge, count(*) AS stops, max(time_s) AS last_s
            FROM track_verdicts JOIN tracks ON id = track WHERE person NOT NULL GROUP BY person HAVING stops > 1
            ORDER BY min(badge) NOT NULL, last_s DESC, person LIMIT {MOST_CARDS}"""
        )

    def stops(self, person: str) -> Rows:
        return self._rows(
            f"""SELECT {FACE} FROM {FACES} WHERE t.id IN (SELECT id FROM track_verdicts JOIN tracks ON id = track
                WHERE person = :person ORDER BY time_s DESC, name LIMIT {MOST_STOPS}) ORDER BY t.time_s, t.name""",
            person=person,
        )

    def singles(self) -> Rows:
        """The latest passages that are part of no journey."""
        return self._rows(
            f"""SELECT {FACE} FROM {FACES} WHERE t.id IN (
                SELECT id FROM tracks LEFT JOIN track_verdicts AS v ON v.track = id
                WHERE NOT EXISTS (SELECT 1 FROM track_verdicts WHERE person = v.person AND track != id)
                ORDER BY start_s DESC, name LIMIT {MOST_SINGLES}) ORDER BY t.time_s, t.name"""
        )

    def doors(self) -> Rows:
        return self._rows("SELECT * FROM doors ORDER BY zone")

    def _rows(self, query: str, /, **parameters: object) -> Rows:
        return self.db.execute(query, parameters).fetchall()
