"""Rank the faces that are likeliest to show the same person as a given one, for someone to judge."""

from collections import defaultdict
from datetime import datetime, time, timedelta
from statistics import fmean

import numpy as np

from central.privacy.audit import AuditContext
from central.store import passages as stored
from central.store.conclusions import site_metric
from central.store.passages import PassageRow
from protocol.messages import VECTOR_DTYPE

# About this many holders' faces are compared, and as many faces with no ID. Raising it looks further on a large
# site, and slows the page.
POOL = 3_000
# The best by plain cosine are ranked again under the site's own metric, which costs more for each.
RERANKED = 500


def similar_tracks(context: AuditContext, passage: PassageRow, limit: int) -> list[int]:
    """One track for each other person, the most alike first.

    Someone with no ID and no alert is compared with holders, and with other such faces only of the same day.
    """
    day = datetime.combine(context.local(passage.time_s), time(0), context.policy.timezone)
    same_day = (
        None if stored.is_followed(context.db, passage) else (day.timestamp(), (day + timedelta(days=1)).timestamp())
    )
    model, rows = stored.comparable_faces(context.db, passage, same_day, POOL)
    if len(rows) < 2:
        return []
    vectors = np.frombuffer(b"".join(row.vector for row in rows), VECTOR_DTYPE).reshape(len(rows), -1)
    vectors = np.nan_to_num(vectors.astype(np.float32), copy=False, posinf=0, neginf=0)
    cosines = _cosines_with_the_first(vectors - vectors.mean(axis=0))
    chosen = np.union1d([0], np.argsort(-cosines)[:RERANKED])
    metric = site_metric(context.db, model)
    cosines = _cosines_with_the_first(metric.project(vectors[chosen])) if metric else cosines[chosen]
    people = defaultdict(list)
    for place, cosine in zip(chosen[1:].tolist(), cosines[1:].tolist(), strict=True):
        people[rows[place].person or rows[place].track].append((cosine, rows[place].track))
    # By the mean, since the best of many faces would beat a true match with one.
    ranked = sorted(people.values(), key=lambda faces: -fmean(cosine for cosine, _ in faces))
    return [max(faces)[1] for faces in ranked[:limit]]


def _cosines_with_the_first(vectors: np.ndarray) -> np.ndarray:
    """(faces, dimensions) to (faces,), up to a common factor."""
    cosines: np.ndarray = vectors @ vectors[0] / np.sqrt(np.einsum("ij,ij->i", vectors, vectors) + 1e-9)
    return cosines
