"""Delete tracks and signals without making those that stay look like intruders."""

import json
import sqlite3
from collections.abc import Iterable


def listed(values: Iterable[object]) -> str:
    """Pack values as one parameter, for `IN (SELECT value FROM json_each(?))`."""
    return json.dumps(list(values))


def remove(db: sqlite3.Connection, tracks: Iterable[int], signals: Iterable[int]) -> None:
    rows = {"tracks": listed(tracks), "signals": listed(signals)}
    _excuse_neighbours(db, rows)
    db.execute("DELETE FROM tracks WHERE id IN (SELECT value FROM json_each(:tracks))", rows)
    db.execute("DELETE FROM signals WHERE id IN (SELECT value FROM json_each(:signals))", rows)


def _excuse_neighbours(db: sqlite3.Connection, rows: dict[str, str]) -> None:
    """What is left of an observation cannot be judged again: a face whose swipe is gone would seem unbadged."""
    db.execute(
        """INSERT OR IGNORE INTO keepsakes SELECT track, NULL FROM track_verdicts WHERE observation IN (
               SELECT observation FROM track_verdicts WHERE track IN (SELECT value FROM json_each(:tracks))
               UNION SELECT observation FROM swipe_verdicts WHERE signal IN (SELECT value FROM json_each(:signals)))""",
        rows,
    )
