"""Write the result files from central's store."""

from pathlib import Path

from central.aggregator import is_current, rebuild
from central.export.files import private_folder
from central.export.results import summary, write_results
from cli.desk import open_desk
from cli.terminal import progress


def export_results(config: Path, out: Path) -> str:
    """Return a line that sums them up."""
    with open_desk(config) as desk:
        private_folder(out)
        if not is_current(desk.db):
            with progress("Taking in the latest events"):
                rebuild(desk.db, desk.policy, desk.now_s)
        desk.record("export", detail="every track, ID and alert")
        with progress("Writing"):
            write_results(desk.db, out, desk.policy.timezone)
        return summary(desk.db, out)
