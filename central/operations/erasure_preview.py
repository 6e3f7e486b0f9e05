"""Show whom an erasure would take. It shows their name and faces, so it is a look-up."""

from collections.abc import Collection

from central.privacy.audit import AuditContext
from central.privacy.erasure import Erasure, preview


def preview_erasure(context: AuditContext, badge: str, held_s: float | None, also: Collection[str]) -> Erasure:
    found = preview(context.db, badge, held_s, also)
    for shown in () if found.repeated else found.ids:
        context.record("look up", shown, "before erasure", held_s if shown == badge else None)
    return found
