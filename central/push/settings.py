"""A [[signals]] table of central's site.toml."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec

from formats.access.settings import TableSource
from protocol.messages import Name

API = "api://"


class PushSource(TableSource, frozen=True, kw_only=True):
    name: Annotated[Name, msgspec.Meta(description="up to 64 letters, digits, _, . and - in quotes")]
    preset: Literal["unifi-access"] | None = None
    secret_file: Path | None = None  # with it, UniFi's signature serves in place of a token

    def __post_init__(self) -> None:
        if self.source != API:
            raise ValueError(f'`source` must be "{API}" alone. The address ends with its `name`')
        if any(isinstance(heading, int) for heading in self.columns.values()):
            raise ValueError('`columns` must name JSON members, such as "card.number"')
