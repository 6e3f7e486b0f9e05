"""A [[notify]] table of site.toml."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import msgspec

from central.alert_kinds import AlertKind, Severity
from central.config.hours import Hours
from protocol.messages import Text
from protocol.settings import Settings

DEFAULT_KINDS = (*(kind.value for kind in AlertKind), "blind")  # of alerts, and of doors' states
KINDS = (*DEFAULT_KINDS, "impaired")


class Destination(Settings, frozen=True, kw_only=True):
    url_file: Annotated[Path, msgspec.Meta(description="the name of a file that holds an Apprise URL")]
    name: Text | None = None  # in warnings; by default the file's name
    severity: Severity | None = None  # the slightest alert that it is sent; by default [central] notify_severity
    kinds: tuple[str, ...] = DEFAULT_KINDS
    doors: tuple[Text, ...] = ()  # zones; by default all
    hours: tuple[str, ...] = ()  # such as "mon-fri 18:00-07:00"; by default always
    names: bool = False  # whether a message may name a card's holder
    weekly_report: bool = False

    def __post_init__(self) -> None:
        if any(re.fullmatch(r"\w+:", part) for part in self.url_file.parts):
            raise ValueError("`url_file` names a file. Put the URL in one, since it is a secret")
        for text in self.hours:
            Hours.parse(text)
        for kind in self.kinds:
            if kind not in KINDS:
                raise ValueError(f"`kinds` holds {kind!r}. Choose from {', '.join(KINDS)}")


def named(destinations: Iterable[Destination]) -> dict[str, Destination]:
    """Each under a name of its own, by which the store knows its queue."""
    found: dict[str, Destination] = {}
    uses: Counter[str] = Counter()
    for destination in destinations:
        name = destination.name or destination.url_file.name
        uses[name] += 1
        found[name if uses[name] == 1 else f"{name} ({uses[name]})"] = destination
    return found
