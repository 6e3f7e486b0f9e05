"""A hold keeps an incident from retention and from erasure until someone releases it."""

from central.privacy.audit import AuditContext
from central.privacy.subjects import NotFoundError
from central.store.database import transaction
from protocol.errors import InputError

OBSERVATION_SQL = "(SELECT observation FROM track_verdicts JOIN alerts USING (track) WHERE name = :alert)"


def hold(context: AuditContext, alert: str, reason: str) -> None:
    """Keep the alert's whole observation and, for a wrong face, the owner's best track."""
    if not reason.strip():
        raise InputError("Say why the incident is held, such as a case number.")
    with transaction(context.db):
        context.record("hold", alert_badge(context, alert), alert)
        row = {"alert": alert, "reason": reason.strip(), "actor": context.actor, "now_s": context.now_s}
        for statement in (
            "INSERT INTO holds VALUES (:alert, :reason, :actor, :now_s) ON CONFLICT DO UPDATE SET reason = :reason",
            f"""INSERT OR IGNORE INTO held_tracks SELECT track, :alert FROM (
                SELECT track FROM alerts WHERE name = :alert
                UNION SELECT track FROM track_verdicts WHERE observation = {OBSERVATION_SQL}
                UNION SELECT * FROM (SELECT candidates.track FROM alerts JOIN candidates USING (badge)
                                     WHERE name = :alert AND since_s <= time_s ORDER BY since_s DESC, rank LIMIT 1))""",
            f"""INSERT OR IGNORE INTO held_signals
                SELECT signal, :alert FROM swipe_verdicts WHERE observation = {OBSERVATION_SQL}""",
        ):
            context.db.execute(statement, row)


def release(context: AuditContext, alert: str) -> None:
    with transaction(context.db):
        if context.db.execute("DELETE FROM holds WHERE alert = ?", (alert,)).rowcount:
            context.record("release", alert_badge(context, alert), alert)


def alert_badge(context: AuditContext, alert: str) -> str | None:
    """The ID that an alert is about, if any, for the audit log."""
    row = context.db.execute("SELECT badge FROM alerts WHERE name = ?", (alert,)).fetchone()
    if row is None:
        raise NotFoundError("There is no such alert. It may have expired or been erased.")
    badge: str | None = row["badge"]
    return badge
