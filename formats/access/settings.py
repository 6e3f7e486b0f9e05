"""What the [[signals]] tables of site.toml have in common."""

from typing import Annotated, ClassVar, Literal
from zoneinfo import ZoneInfo

import msgspec

from formats.tables.dates import DayOrder
from protocol.messages import Text
from protocol.settings import Settings

CardSpelling = Literal["text", "decimal", "hex", "hex-reversed", "wiegand-hex", "facility:card", "3+5-digits"]
ColumnName = Literal["time", "date", "id", "facility", "zone", "result", "direction", "reader", "detail", "name"]
Uid = Annotated[
    str, msgspec.Meta(pattern=r"^(?:[0-9A-Fa-f]{2}[ :-]?){4,10}$", description='a UID such as "A3:0B:7C:12"')
]
Duration = Annotated[float, msgspec.Meta(ge=0, le=86_400)]


class SignalSource(Settings, frozen=True, kw_only=True):
    live: ClassVar[bool] = False  # whether it reports a swipe soon enough to wake an on-signal camera

    source: str
    name: Text | None = None
    zone: Text | None = None  # for events that name no reader
    zones: dict[Text, Text] = msgspec.field(default_factory=dict)  # the zone of each reader or access point
    card: CardSpelling = "text"
    uids: tuple[Uid, ...] = ()  # whole UIDs, for the cards that esp-rfid prints in a way that fits several
    granted: tuple[Text, ...] = ()
    refused: tuple[Text, ...] = ()
    ignored: tuple[Text, ...] = ()

    @property
    def label(self) -> str:
        """The name by which central knows this source."""
        return self.name or self.source.rstrip("/").rpartition("/")[2]


class TableSource(SignalSource, frozen=True, kw_only=True):
    """A source whose events are rows with columns."""

    columns: dict[ColumnName, Text | Annotated[int, msgspec.Meta(ge=1)]] = msgspec.field(default_factory=dict)
    exits: tuple[Text, ...] | None = None  # the directions and readers that lead out, in place of the usual words
    day_order: DayOrder | None = None
    timezone: ZoneInfo | None = None
    delay_s: Duration | None = None  # a promise that every event arrives this soon
