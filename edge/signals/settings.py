"""A [[signals]] table of site.toml."""

import re
from pathlib import PurePath
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

import msgspec

from formats.tables.dates import DayOrder
from protocol.messages import Text
from protocol.settings import Settings

CardSpelling = Literal["text", "decimal", "hex", "hex-reversed", "facility:card", "3+5-digits"]
ColumnName = Literal["time", "date", "id", "facility", "zone", "result", "direction"]
Duration = Annotated[float, msgspec.Meta(ge=0, le=86_400)]
MQTT, SERIAL = "mqtt://", "serial://"


class SignalSource(Settings, frozen=True, kw_only=True):
    source: str  # mqtt://, serial://DEVICE, or a file, folder or pattern that site.toml's loader has made absolute
    name: Text | None = None
    zone: Text | None = None  # for rows that name no reader
    zones: dict[Text, Text] = msgspec.field(default_factory=dict)  # the zone of each reader or access point
    card: CardSpelling = "text"
    granted: tuple[Text, ...] = ()
    refused: tuple[Text, ...] = ()
    ignored: tuple[Text, ...] = ()

    format: Literal["table", "attlog", "radius"] | None = None
    columns: dict[ColumnName, Text | Annotated[int, msgspec.Meta(ge=1)]] = msgspec.field(default_factory=dict)
    day_order: DayOrder | None = None
    timezone: ZoneInfo | None = None
    encoding: str | None = None
    delay_s: Duration | None = None  # a promise that every row is in the file this soon

    topic: Text | None = None
    field: Text | None = None
    result_field: Text | None = None
    availability_topic: Text | None = None
    preset: Literal["tasmota", "esp-rfid"] | None = None
    baud: Annotated[int, msgspec.Meta(ge=50, le=4_000_000)] = 9600
    pattern: str | None = None
    # Raising it bridges slower repeats of a held card, and hides a card that is handed back and shown again sooner.
    debounce_s: Duration = 3

    def __post_init__(self) -> None:
        if "://" in self.source and self.source != MQTT and not self.source.startswith(SERIAL):
            raise ValueError(f'`source` is a file, "{SERIAL}/dev/…", or "{MQTT}" alone for the broker in [mqtt]')
        if self.source == MQTT and (not self.topic or {"+", "#"} & set(self.topic + (self.availability_topic or ""))):
            raise ValueError("an MQTT reader needs `topic`, the one topic of one reader, with no + or #")
        if self.live and not self.zone:
            raise ValueError("a reader needs `zone`, the zone of its door")
        try:
            re.compile(self.pattern or "")
            "".encode(self.encoding or "utf-8")
        except re.error as error:
            raise ValueError(f"`pattern` is no regular expression: {error}") from error
        except LookupError as error:
            raise ValueError(f"{self.encoding!r} is no encoding; use a name such as 'utf-8' or 'cp1252'") from error

    @property
    def live(self) -> bool:
        """Whether it tells of a swipe soon enough to wake an on-signal camera."""
        return "://" in self.source

    @property
    def topics(self) -> list[str]:
        """An MQTT reader's own topic, and the one on which its last will says that it is offline."""
        stem, slash, _ = (self.topic or "").rpartition("/")
        usual = self.preset and stem + slash + {"tasmota": "LWT", "esp-rfid": "avty"}[self.preset]
        return [topic for topic in (self.topic, self.availability_topic or usual) if topic]

    @property
    def label(self) -> str:
        """The name by which central knows this source and waits for it."""
        return self.name or self.topic or PurePath(self.source).name
