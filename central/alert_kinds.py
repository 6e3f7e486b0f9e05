"""The kinds and severities of alerts."""

from enum import StrEnum
from typing import Literal, get_args

Severity = Literal["low", "medium", "high"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)  # mildest first


class AlertKind(StrEnum):
    WRONG_FACE = "wrong-face"  # someone swiped a card that is not theirs
    TAILGATE = "tailgate"  # someone came in with others, without a swipe
    UNBADGED = "unbadged"  # someone came in alone, without a swipe
