"""The identity paper's method on a site's tracks: each ID alone, with no use of timing, and never abstaining."""

import sqlite3
from collections import defaultdict

import numpy as np

from central.store.database import transaction
from papers.discovery import Features, PaperObservation, dominant_sets
from protocol.messages import VECTOR_DTYPE

COHORT_SIZE = 32
UNOBSERVABLE = "The paper's method needs two observations with faces, and no other ID present in them all."


def stored_observations(db: sqlite3.Connection) -> tuple[list[PaperObservation], Features, list[int]]:
    """The observations that a rebuild found, the tracks' own vectors as features, and each feature's track."""
    ids: defaultdict[str, list[str]] = defaultdict(list)
    for observation, badge in db.execute(
        """SELECT observation, badge FROM swipe_verdicts JOIN signals ON id = signal
        WHERE result = 'granted' AND badge NOT IN (SELECT badge FROM identities WHERE state = 'unlisted')
        AND (SELECT coalesce(max(start_s >= since_s AND start_s < coalesce(until_s, 1e18)), 1)
             FROM consents WHERE badge = signals.badge)"""
    ):
        ids[observation].append(badge)
    rows = db.execute("SELECT track, observation, vector FROM track_verdicts JOIN vectors USING (track)").fetchall()
    faces = defaultdict(list)
    for number, row in enumerate(rows):
        faces[row["observation"]].append(number)
    vectors = np.array([[np.frombuffer(row["vector"], VECTOR_DTYPE)] for row in rows])
    features = Features(vectors, vectors[:: len(vectors) // COHORT_SIZE + 1])
    return [PaperObservation(ids[name], faces[name]) for name in sorted(ids)], features, [row["track"] for row in rows]


def conclude_as_published(db: sqlite3.Connection) -> None:
    """Replace a rebuild's links with the top selection. The paper has no alerts, and no journeys but its links.

    A face that several IDs select goes to the one in whose set it takes the largest part.
    """
    observations, features, tracks = stored_observations(db)
    claims = sorted(
        (float(found.participation[place]), found.id, tracks[found.faces[place]])
        for found in dominant_sets(observations, features)
        for place in np.flatnonzero(found.select("top"))
    )
    with transaction(db):
        _forget_conclusions(db)
        db.executemany("UPDATE track_verdicts SET person = ?1, badge = ?1 WHERE track = ?2", [c[1:] for c in claims])
        db.execute(
            """UPDATE identities SET state = 'linked', person = badge, reason = ''
            WHERE badge IN (SELECT badge FROM track_verdicts)"""
        )
        db.execute(
            """INSERT INTO candidates SELECT badge, since_s, row_number() OVER (ORDER BY track), track, 0
            FROM track_verdicts JOIN identities USING (badge)"""
        )


def _forget_conclusions(db: sqlite3.Connection) -> None:
    for table in ("alerts", "candidates", "doors"):
        db.execute(f"DELETE FROM {table}")
    db.execute("UPDATE track_verdicts SET person = NULL, badge = NULL, confidence = NULL")
    db.execute(
        "UPDATE identities SET state = 'learning', person = NULL, confidence = 0, reason = ? WHERE state != 'unlisted'",
        (UNOBSERVABLE,),
    )
