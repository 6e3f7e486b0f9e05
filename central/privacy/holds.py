"""A hold keeps an incident from retention and from erasure until someone releases it."""

from central.privacy.audit import AuditContext
from central.privacy.subjects import ConflictError, NotFoundError
from central.store.alerts import drop_hold, hold_reason, log_change, put_hold
from central.store.audit import holders_in_incident
from central.store.database import transaction
from protocol.errors import InputError


def hold(context: AuditContext, alert: str, reason: str) -> None:
    if not reason.strip():
        raise InputError("Say why the incident is held, such as a case number.")
    with transaction(context.db):
        if (held_for := hold_reason(context.db, alert)) == reason.strip():
            return
        if held_for:
            raise ConflictError("The incident is on hold already, for another reason. Add yours as a note.")
        record_incident(context, "hold", alert)
        put_hold(context.db, alert, reason.strip(), context.actor, context.now_s)
        log_change(context.db, alert, "held", context.now_s)


def release(context: AuditContext, alert: str) -> None:
    with transaction(context.db):
        if drop_hold(context.db, alert):
            record_incident(context, "release", alert)
            log_change(context.db, alert, "released", context.now_s)


def record_incident(context: AuditContext, action: str, alert: str) -> None:
    """Put an action on an alert in the audit trail of everyone in its incident."""
    if not (holders := holders_in_incident(context.db, alert)):
        raise NotFoundError("There is no such alert. It may have expired or been erased.")
    for badge in sorted(filter(None, holders)) or [""]:
        context.record(action, badge, alert, holders.get(badge))
