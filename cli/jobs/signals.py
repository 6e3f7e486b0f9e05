"""The work of `doorsight signals`."""

import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from zoneinfo import ZoneInfo

import msgspec

from cli.jobs.signal_rows import csv_lines, json_lines
from cli.site import Site, parse_timezone
from cli.terminal import note, progress
from edge.signals.log_reader import LogReader
from edge.signals.logs import LogFiles, Logs, tell_if_late
from edge.signals.settings import LogSource
from edge.uplink import Uplink
from formats.access.settings import SignalSource
from formats.access.tally import UNPADDED_ADVICE
from formats.toml_file import explain_setting
from protocol.errors import InputError
from protocol.messages import Signal

# Central waits for every source that it has heard of, so all files that no table describes share one name.
UNLISTED_SOURCE = "import"


def describe_source(
    file: Path, site: Site | None, name: str | None, overrides: Mapping[str, object], columns: Sequence[str]
) -> LogFiles:
    """Lay the command's options over the [[signals]] table that describes the file."""
    timezone = site.timezone if site else ZoneInfo("UTC")
    listed = _listed_source(file, site.signals if site else (), name, timezone)
    table = msgspec.structs.asdict(listed) | {key: value for key, value in overrides.items() if value}
    table |= {
        "source": str(file),
        "name": listed.label,
        "columns": dict([*listed.columns.items(), *map(_column, columns)]),
    }
    if isinstance(table["timezone"], str):
        table["timezone"] = parse_timezone(table["timezone"])
    try:
        settings = msgspec.convert(table, LogSource, dec_hook=lambda _, value: value)
    except msgspec.ValidationError as error:
        raise InputError(f"An option is wrong{explain_setting(error, LogSource)}. See docs/signals.md.") from error
    return LogFiles(settings, timezone, [camera.zone for camera in site.cameras] if site else ())


def print_log(files: LogFiles, *, as_json: bool) -> None:
    """Print nothing unless the whole file can be read."""
    with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as draft:
        draft.writelines((json_lines if as_json else csv_lines)(_read(files), files.timezone))
        draft.seek(0)
        sys.stdout.buffer.writelines(iter(partial(draft.buffer.read, 1 << 20), b""))


def send_log(files: LogFiles, site: Site, config: Path) -> None:
    """Send nothing unless the whole file can be read. The file outlasts a failure, so the outbox need not."""
    if site.box is None:
        raise InputError(f"{config}: `box` is missing. Logs reach central from a box; `doorsight add-box` makes one.")
    count = sum(1 for _ in _read(files))
    logs = Logs(files, margin_s=0)  # the next export may fill the time after the last row
    batches = tell_if_late(
        logs.batches(threading.Event(), {}), Path(files.settings.source), site.privacy.stranger_hours
    )
    with tempfile.TemporaryDirectory() as folder, Uplink(site.box, site.mqtt, Path(folder)) as uplink:
        with progress("Sending") as advance:
            for batch in batches:
                uplink.send(files.settings.label, batch.events)
                uplink.drain()
                advance(logs.share)
                if batch.problem and not any(batch.problem == log.problem for log in logs.read):
                    note(batch.problem)
        if refused := uplink.outbox.health().set_aside:
            raise InputError(f"Central set {refused:,} of the messages aside. Its log says why.")
    note(f"Central has stored all {count:,} signals, as source {files.settings.label!r} of box {site.box!r}.")


def _listed_source(file: Path, sources: Sequence[SignalSource], name: str | None, timezone: ZoneInfo) -> LogSource:
    logs = [source for source in sources if isinstance(source, LogSource)]
    if name:
        return next((log for log in logs if log.label == name), LogSource(source=str(file), name=name))
    for log in logs:
        if file.resolve() in map(Path.resolve, [Path(log.source), *LogFiles(log, timezone).find()]):
            return log
    if len(logs) > 1:
        raise InputError(f"{file}: which log is it? Give --source with one of {', '.join(log.label for log in logs)}.")
    return logs[0] if logs else LogSource(source=str(file), name=UNLISTED_SOURCE)


def _column(option: str) -> tuple[str, str | int]:
    column, _, heading = option.partition("=")
    return column, int(heading) if heading.isdecimal() else heading


def _read(files: LogFiles) -> Iterator[Signal]:
    logs = Logs(files)
    with progress("Reading") as advance:
        for batch in logs.batches(threading.Event(), {}):
            yield from (event for event in batch.events if isinstance(event, Signal))
            advance(logs.share)
    for log in logs.read:
        _explain(log, files.timezone)


def _explain(log: LogReader, timezone: ZoneInfo) -> None:
    tally = log.tally
    note(f"{log.path}: {tally.read:,} signals read, {tally.total_skipped:,} rows skipped.")
    note(f"  {log.layout}")
    note(
        f"  times without an offset are in {timezone}"
        + (f"; text is {log.lines.encoding}" if log.lines and log.lines.encoding else "")
    )
    if tally.without_seconds:
        note(f"  {tally.without_seconds:,} have no seconds, so each stands for its whole minute")
    if tally.without_card:
        note(f"  {tally.without_card:,} are entries with no card, such as by a fingerprint, a PIN or a buzzer")
    if tally.unpadded:
        note(f"  {tally.unpadded:,} UIDs lack leading zeros and fit several cards; {UNPADDED_ADVICE}")
    for line in tally.explain():
        note(f"  {line}")
