"""The identity paper's method on a site's tracks: each ID alone, with no use of timing, and never abstaining."""

import sqlite3
from collections import defaultdict

import numpy as np

from central.store.baseline import learnable_swipes, observed_vectors, replace_links
from papers.discovery import Features, PaperObservation, dominant_sets
from protocol.messages import VECTOR_DTYPE

COHORT_SIZE = 32
UNOBSERVABLE = "The paper's method needs two observations with faces, and no other ID present in them all."


def stored_observations(db: sqlite3.Connection) -> tuple[list[PaperObservation], Features, list[int]]:
    """The observations that a rebuild found, the tracks' own vectors as features, and each feature's track."""
    ids: defaultdict[str, list[str]] = defaultdict(list)
    for observation, badge in learnable_swipes(db):
        ids[observation].append(badge)
    rows = observed_vectors(db)
    faces = defaultdict(list)
    for number, (_, observation, _) in enumerate(rows):
        faces[observation].append(number)
    vectors = np.array([[np.frombuffer(packed, VECTOR_DTYPE)] for _, _, packed in rows])
    features = Features(vectors, vectors[:: len(vectors) // COHORT_SIZE + 1])
    return [PaperObservation(ids[name], faces[name]) for name in sorted(ids)], features, [track for track, _, _ in rows]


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
    replace_links(db, [(badge, track) for _, badge, track in claims], UNOBSERVABLE)
