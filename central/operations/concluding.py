"""Show a person's decision at once where a rebuild is quick, and leave it to the daemon where it is not."""

import sqlite3
from collections.abc import Collection

from central.privacy import erasure
from central.privacy.audit import AuditContext
from central.store.database import counter
from central.store.decisions import await_rebuild, awaited_changes, has_more_tracks

# The largest store that is rebuilt while someone waits. Raising it shows decisions at once on larger sites,
# and makes the wait longer.
QUICK_TRACKS = 3_000


def conclude(context: AuditContext) -> None:
    """Call after a decision. `is_pending` then says whether the conclusions have yet to reflect it."""
    await_rebuild(context.db)
    _rebuild_if_quick(context)


def is_pending(db: sqlite3.Connection) -> bool:
    return awaited_changes(db) > counter(db, "concluded")


def erase_and_refit(
    context: AuditContext, badge: str, held_s: float | None, also: Collection[str] = ()
) -> erasure.Erasure:
    """Fresh conclusions first, because they say which tracks are the person's."""
    _rebuild_if_quick(context)
    erased = erasure.erase(context, badge, held_s, also)
    conclude(context)
    return erased


def _rebuild_if_quick(context: AuditContext) -> None:
    if has_more_tracks(context.db, QUICK_TRACKS):
        return
    from central.aggregation.aggregator import is_current, rebuild  # numpy and scipy, which a look-up does without

    if not is_current(context.db):
        rebuild(context.db, context.policy, context.now_s)
