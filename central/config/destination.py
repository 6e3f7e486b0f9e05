"""A [[notify]] table of site.toml."""

from pathlib import Path
from typing import Annotated

import msgspec

from central.alert_kinds import AlertKind, Severity
from central.config.hours import Hours
from protocol.messages import Text
from protocol.settings import Settings

KINDS = (*(kind.value for kind in AlertKind), "blind", "impaired")  # of alerts, and of doors' states


class Destination(Settings, frozen=True, kw_only=True):
    url_file: Annotated[Path, msgspec.Meta(description="the name of a file that holds an Apprise URL")]
    name: Text | None = None  # in warnings; by default the file's name
    severity: Severity | None = None  # the slightest alert that it is sent; by default [central] notify_severity
    kinds: tuple[str, ...] = KINDS
    doors: tuple[Text, ...] = ()  # zones; by default all
    hours: tuple[str, ...] = ()  # such as "mon-fri 18:00-07:00"; by default always
    names: bool = False  # whether a message may name a card's holder
    weekly_report: bool = False

    def __post_init__(self) -> None:
        for text in self.hours:
            Hours.parse(text)
        for kind in self.kinds:
            if kind not in KINDS:
                raise ValueError(f"`kinds` holds {kind!r}. Choose from {', '.join(KINDS)}")
