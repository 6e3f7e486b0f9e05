"""The kinds of [[signals]] table that a box reads."""

import re
from datetime import datetime
from pathlib import Path
from typing import Annotated, ClassVar, Literal

import msgspec

from formats.access.settings import Duration, SignalSource, TableSource
from protocol.messages import Text

MQTT, SERIAL, SQL = "mqtt://", "serial://", "sql://"


class LogSource(TableSource, frozen=True, kw_only=True):
    """`source` is a file, folder or pattern, which site.toml's loader makes absolute."""

    format: Literal["table", "attlog", "radius"] | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError as error:
            raise ValueError(f"{self.encoding!r} is no encoding; use a name such as 'utf-8' or 'cp1252'") from error


class ReaderSource(SignalSource, frozen=True, kw_only=True):
    """One door's reader, which reports each card as it is shown."""

    live: ClassVar[bool] = True

    zone: Text
    field: Text | None = None
    result_field: Text | None = None
    preset: Literal["tasmota", "esp-rfid"] | None = None
    pattern: str | None = None
    # Raising it bridges slower repeats of a held card, and hides a card that is handed back and shown again sooner.
    debounce_s: Duration = 3

    def __post_init__(self) -> None:
        try:
            re.compile(self.pattern or "")
        except re.error as error:
            raise ValueError(f"`pattern` is no regular expression: {error}") from error


class MqttReader(ReaderSource, frozen=True, kw_only=True):
    topic: Text
    availability_topic: Text | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.source != MQTT:
            raise ValueError(f'`source` must be "{MQTT}" alone, which means the broker in [mqtt]')
        if {"+", "#"} & set("".join(self.topics)):
            raise ValueError("`topic` must be the one topic of one reader, with no + or #")

    @property
    def will_topic(self) -> str | None:
        return self.availability_topic or self._beside({"tasmota": "LWT", "esp-rfid": "avty"})

    @property
    def topics(self) -> list[str]:
        """The reader's own, its last will's, and its heartbeat's."""
        return list(filter(None, (self.topic, self.will_topic, self._beside({"tasmota": "STATE"}))))

    def _beside(self, leaves: dict[str | None, str]) -> str | None:
        stem, slash, _ = self.topic.rpartition("/")
        return stem + slash + leaves[self.preset] if self.preset in leaves else None

    @property
    def label(self) -> str:
        return self.name or self.topic


class SerialReader(ReaderSource, frozen=True, kw_only=True):
    baud: Annotated[int, msgspec.Meta(ge=50, le=4_000_000)] = 9600

    @property
    def device(self) -> str:
        return self.source.removeprefix(SERIAL)


class SqlSource(TableSource, frozen=True, kw_only=True):
    url_file: Path
    query: str
    cursor: Text | None = None  # the selected column that holds the values of :after
    after: int | datetime = 0  # :after on the first poll

    def __post_init__(self) -> None:
        if self.source != SQL:
            raise ValueError(f'`source` must be "{SQL}" alone. The database\'s URL goes in the file `url_file`')
        if not re.match(r"(?is)(\s|--[^\n]*\n)*(select|with)\b.*:after\b.*\border\s+by\b(?!.*\bdesc\b)", self.query):
            raise ValueError("`query` must be a SELECT that ends like WHERE event_id > :after ORDER BY event_id")
        if any(isinstance(heading, int) for heading in self.columns.values()):
            raise ValueError("`columns` must give the names of the query's columns")

    @property
    def label(self) -> str:
        return self.name or self.url_file.stem
