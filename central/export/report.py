"""The full report: the manager's figures, then the faces behind each alert, link and journey, in one file."""

import base64
import sqlite3
from collections.abc import Iterator, Sequence
from datetime import datetime, tzinfo

from central.export.figures import SiteFigures
from central.export.manager import reports
from central.store import directory, findings, passages, reviews, roster
from central.store.rebuilds import read_doors
from central.store.videos import video_link

# Raising these shows more of a large site, at about 4 KB a face. The CSV files always hold everything.
MOST = {"cards": 120, "stops": 12, "faces": 6, "swipes": 4, "lone_tracks": 300}


def full_report(db: sqlite3.Connection, figures: SiteFigures, timezone: tzinfo, notes: Sequence[str]) -> Iterator[str]:
    """`notes` head the page: what its reader should know about the input."""
    return reports.get_template("report.html").generate(
        db=db,
        figures=figures,
        timezone=timezone,
        notes=notes,
        MOST=MOST,
        directory=directory,
        findings=findings,
        passages=passages,
        reviews=reviews,
        roster=roster,
        doors=read_doors(db),
        video=lambda track: video_link(db, track),
        jpeg=lambda track: base64.b64encode(passages.thumbnail(db, track)).decode(),
        local=lambda time_s: datetime.fromtimestamp(time_s, timezone),
    )
