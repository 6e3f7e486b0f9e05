"""All that central holds about one person, with nobody else's face, name or ID in it."""

from sqlite3 import Row

from central.privacy.audit import AuditContext
from central.privacy.hashing import site_hasher
from central.privacy.removal import listed
from central.privacy.subjects import BadgePeriod, during, find_subject, packed
from central.privacy.traces import sure_tracks

Record = dict[str, object]
OWN_SQL = "IN (SELECT value FROM json_each(:tracks))"
# Columns that end in _s become times. An alert about their card says nothing of the face that used it,
# and one about their face nothing of the card.
SECTIONS = {
    "roster": f"SELECT roster.badge AS id, name, roster.since_s, roster.until_s FROM {during('roster')}",
    "consents": f"SELECT consents.badge AS id, consents.since_s, consents.until_s FROM {during('consents')}",
    "links": f"SELECT identities.badge AS id, state, confidence, reason, last_seen_s FROM {during('identities')}",
    "signals": f"SELECT signals.badge AS id, kind, zone, start_s, end_s, result FROM {during('signals', 'start_s')}",
    "alerts_about_their_ids": f"""SELECT alerts.badge AS id, kind, zone, time_s, withdrawn_s
        FROM {during("alerts", "time_s")}""",
    "alerts_about_their_face": f"SELECT kind, severity, zone, time_s, withdrawn_s FROM alerts WHERE track {OWN_SQL}",
    "corrections": f"""SELECT kind, name AS track, made_s, undone_s FROM corrections JOIN tracks ON tracks.id = track
        WHERE track {OWN_SQL}""",
}


def disclose(context: AuditContext, badge: str, held_s: float | None) -> tuple[Record, dict[str, bytes]]:
    """Return the record, and its pictures by file name. Only faces that central is sure of are in it."""
    issues = find_subject(context.db, badge, held_s)
    for issue in issues:
        context.record("export person", issue.badge)
    scope = packed(issues) | {"tracks": listed(sure_tracks(context.db, issues) - _disowned(context, issues))}
    sections = {
        name: [_readable(context, row) for row in context.db.execute(sql, scope)] for name, sql in SECTIONS.items()
    }
    tracks, pictures = _tracks(context, scope)
    about = {"exported": context.local(context.now_s), "policy": context.policy.privacy}
    return {**about, **sections, "accesses": _accesses(context, issues), "tracks": tracks}, pictures


def _disowned(context: AuditContext, issues: list[BadgePeriod]) -> set[int]:
    """Faces that a person has said are not theirs, which a large site's conclusions may not show yet."""
    query = "SELECT track FROM corrections WHERE kind = 'is-not' AND undone_s IS NULL AND badge = ?"
    return {track for issue in issues for (track,) in context.db.execute(query, (issue.badge,))}


def _tracks(context: AuditContext, scope: dict[str, str]) -> tuple[list[Record], dict[str, bytes]]:
    rows = context.db.execute(
        f"""SELECT name AS track, camera, zone, start_s, end_s, model, vector, filter, thumbnail
            FROM tracks JOIN faces ON faces.track = id LEFT JOIN vectors ON vectors.track = id
            WHERE id {OWN_SQL} ORDER BY start_s""",
        scope,
    )
    tracks, pictures = [], {}
    for number, row in enumerate(rows, start=1):
        file = f"faces/{number}.jpg" if row["thumbnail"] else None
        tracks.append(_readable(context, row) | {"thumbnail": file})
        if file:
            pictures[file] = row["thumbnail"]
    return tracks, pictures


def _accesses(context: AuditContext, issues: list[BadgePeriod]) -> list[Record]:
    hasher = site_hasher(context.db)
    query = "SELECT time_s, action FROM audit WHERE hash = ? AND time_s >= ? AND time_s < ?"
    spans = [(hasher(issue.badge), issue.since_s, issue.until_s) for issue in issues]
    return [_readable(context, row) for span in spans for row in context.db.execute(query, span)]


def _readable(context: AuditContext, row: Row) -> Record:
    return {
        name.removesuffix("_s"): (context.local(value) if value else None) if name.endswith("_s") else value
        for name, value in dict(row).items()
    }
