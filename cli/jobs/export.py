"""Write the result files from central's store."""

from pathlib import Path

from central.aggregation.aggregator import is_current, rebuild
from central.export.results import summary, write_results
from cli.audited import open_audited
from cli.terminal import progress
from formats.atomic import private_folder


def export_results(config: Path, out: Path) -> str:
    """Return a line that sums them up."""
    with open_audited(config) as context:
        private_folder(out)
        if not is_current(context.db):
            with progress("Taking in the latest events"):
                rebuild(context.db, context.policy, context.now_s)
        context.record("export", detail="every track, ID and alert")
        with progress("Writing"):
            write_results(context.db, out, context.policy.timezone)
        return summary(context.db, out)
