"""When a recording starts, as its name or its container says, and the order of numbered files."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime, tzinfo
from pathlib import Path

# Year first, with any or no separators: 2026-11-02_08-00-00, 20261102T080000.250Z, "2026-11-02 at 08.00.00 PM".
NAMED_TIME = re.compile(
    r"(?<!\d)(?P<year>(?:19|20)\d\d)[-_.]?(?P<month>[01]\d)[-_.]?(?P<day>[0-3]\d)(?:[-_.T ]{0,3}| at )"
    r"(?P<hour>[0-2]\d|\d(?=[.:]))[-_.:h]?(?P<minute>[0-5]\d)"
    r"(?:[-_.:m]?(?P<second>[0-5]\d)(?:[.,](?P<fraction>\d{1,6})|[-_]?(?P<milliseconds>\d{3}))?)?(?!\d)"
    r"(?:\s?(?P<half>[AP]M)(?![a-z]))?(?P<offset>Z(?![a-z])|\+\d\d:?\d\d(?!\d)|-(?:0\d|1[0-2]):?[03]0$)?",
    re.IGNORECASE,
)
# A camera with no clock writes 1904 or 1970.
FIRST_PLAUSIBLE_YEAR = 1980


def named_time_s(stem: str, timezone: tzinfo) -> float | None:
    """The first date and time in a file's name."""
    if not (match := NAMED_TIME.search(stem)):
        return None
    parts = match.groupdict("")
    hour = int(parts["hour"])
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"].upper() == "PM")
    # After anything but an ISO 8601 time, "-0100" is more likely a counter than an offset.
    offset = parts["offset"].upper() if "T" in match[0] or not parts["offset"].startswith("-") else ""
    clock = f"{hour:02}:{parts['minute']}:{parts['second'] or '00'}.{parts['fraction'] or parts['milliseconds'] or 0}"
    return _seconds(f"{parts['year']}-{parts['month']}-{parts['day']}T{clock}{offset}", timezone)


def natural_order(path: Path) -> tuple[list[str | int], Path]:
    """Puts frame9 before frame10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", str(path)))], path


def created_s(metadata: Mapping[str, str]) -> float | None:
    return _seconds(metadata.get("creation_time", ""), UTC)


def unix_s(moment: datetime, timezone: tzinfo) -> float:
    return moment.replace(tzinfo=moment.tzinfo or timezone).timestamp()


def _seconds(text: str, timezone: tzinfo) -> float | None:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return unix_s(moment, timezone) if moment.year >= FIRST_PLAUSIBLE_YEAR else None
