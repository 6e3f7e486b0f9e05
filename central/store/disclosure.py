"""Read all that the store holds about one person, with nobody else's face, name or ID in it."""

import sqlite3
from collections.abc import Iterable, Sequence
from typing import Any

from central.roster.periods import BadgePeriod
from central.store.lists import among, listed
from central.store.roster import during, packed

OWN_SQL = among(":tracks")
# An alert about their card says nothing of the face that used it, and one about their face nothing of the card.
SECTIONS = {
    "roster": f"""SELECT roster.badge AS id, name, holder AS person, roster.since_s, roster.until_s
        FROM {during("roster")}""",
    "withdrawals": f"SELECT withdrawals.badge AS id, time_s FROM {during('withdrawals', 'time_s')}",
    "card_marks": f"""SELECT card_marks.badge AS id, mark, card_marks.since_s, card_marks.until_s
        FROM {during("card_marks")}""",
    "consents": f"SELECT consents.badge AS id, consents.since_s, consents.until_s FROM {during('consents')}",
    "links": f"SELECT identities.badge AS id, state, confidence, reason, last_seen_s FROM {during('identities')}",
    "signals": f"SELECT signals.badge AS id, kind, zone, start_s, end_s, result FROM {during('signals', 'start_s')}",
    "alerts_about_their_ids": f"""SELECT alerts.badge AS id, kind, zone, time_s, withdrawn_s
        FROM {during("alerts", "time_s")}""",
    "alerts_about_their_face": f"""SELECT kind, severity, zone, time_s, withdrawn_s, status AS review,
        (SELECT count(*) FROM notes WHERE notes.alert = name) AS notes
        FROM alerts LEFT JOIN reviews ON reviews.alert = name WHERE track {OWN_SQL}""",
    "corrections": f"""SELECT kind, name AS track, made_s, undone_s FROM corrections JOIN tracks ON tracks.id = track
        WHERE track {OWN_SQL}""",
    "tracks": f"""SELECT name AS track, camera, zone, coalesce(crossed_s, time_s) AS time_s, start_s, end_s,
            face, model, vector, filter, thumbnail
        FROM tracks JOIN faces ON faces.track = id LEFT JOIN vectors ON vectors.track = id
        WHERE id {OWN_SQL} ORDER BY start_s""",
}


def sections(
    db: sqlite3.Connection, periods: Sequence[BadgePeriod], tracks: Iterable[int]
) -> dict[str, list[dict[str, Any]]]:
    """Columns that end in _s are times."""
    scope = packed(periods) | {"tracks": listed(tracks)}
    return {name: list(map(dict, db.execute(query, scope))) for name, query in SECTIONS.items()}
