"""The status messages of boxes and of central."""

from typing import Literal

import msgspec

from protocol.messages import Role, Text


class SourceHealth(msgspec.Struct, frozen=True, kw_only=True):
    name: Text
    role: Role
    state: Literal["starting", "running", "failing", "ended"]
    problem: str = ""  # never holds a password or a badge number
    counts: dict[str, int] = {}  # totals since the start, such as frames, shed_frames, reconnections, skipped_rows
