"""Render report.html: one file with its pictures inside, and no script."""

import base64
import sqlite3
from collections.abc import Sequence
from datetime import datetime, tzinfo
from pathlib import Path

import jinja2

from central.store.findings import Findings
from formats.atomic import replacing

TEMPLATES = Path(__file__).parent / "templates"


def write_report(db: sqlite3.Connection, path: Path, timezone: tzinfo, notes: Sequence[str]) -> None:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        base64=lambda content: base64.b64encode(content).decode(),
        day=lambda time_s: f"{datetime.fromtimestamp(time_s, timezone):%Y-%m-%d}",
        clock=lambda time_s: f"{datetime.fromtimestamp(time_s, timezone):%H:%M:%S}",
        number="{:,}".format,
        percent=lambda share: "over 99%" if share > 0.99 else f"{share:.0%}",
    )
    with replacing(path) as stream:
        page = environment.get_template("report.html")
        stream.writelines(page.generate(found=Findings(db), timezone=timezone, notes=notes))
