"""Write the result files, or the manager's report alone, from central's store."""

from datetime import date
from pathlib import Path

from central.export.figures import Days
from central.export.manager import manager_page
from central.export.results import summary, write_results
from central.operations.concluding import QUICK_TRACKS
from central.privacy.audit import AuditContext
from central.store.decisions import has_more_tracks
from cli.audited import open_audited
from cli.terminal import progress
from formats.atomic import private_folder, replacing


def export_results(config: Path, out: Path, since: date | None = None, until: date | None = None) -> str:
    """Return a line that says what was written."""
    Days(since or date.min, until or date.max)  # refuses a period that ends before it begins
    with open_audited(config) as context:
        if out.suffix.lower() in (".html", ".htm") and not out.is_dir():
            if not has_more_tracks(context.db, QUICK_TRACKS):  # a larger store's rebuild is left to central
                _take_in_latest_events(context)
            with replacing(out) as stream:
                stream.write(manager_page(context.db, context.policy, since, until, context.now_s))
            return f"Wrote the manager's report to {out}. It has no faces or names."
        private_folder(out)
        _take_in_latest_events(context)
        period = f" from {since or 'the start'} to {until or 'now'}" if since or until else ""
        context.record("export", detail=f"every track, ID and alert{period}")
        with progress("Writing"):
            write_results(context.db, out, context.policy.timezone, since=since, until=until)
        if period:
            return f"Wrote the tracks and alerts{period}. The manager's report is {out / 'report.html'}"
        return summary(context.db, out)


def _take_in_latest_events(context: AuditContext) -> None:
    from central.aggregation.aggregator import (  # numpy and scipy, which a large site's report does without
        is_current,
        rebuild,
    )

    if not is_current(context.db):
        with progress("Taking in the latest events"):
            rebuild(context.db, context.policy, context.now_s)
