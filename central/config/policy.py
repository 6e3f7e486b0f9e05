"""The tables of site.toml that shape what central concludes and keeps."""

from dataclasses import dataclass, field
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

import msgspec

from central.config.hours import Hours
from protocol.messages import Text
from protocol.settings import Settings

Positive = Annotated[float, msgspec.Meta(gt=0, le=1e6)]


class Privacy(Settings, frozen=True, kw_only=True):
    learn: Literal["listed", "everyone"]
    thumbnails: bool = True
    stranger_hours: Positive = 72
    event_days: Positive = 30
    profile_days: Positive = 90


class Alerting(Settings, frozen=True, kw_only=True):
    # False alerts above `low` to accept in 1,000 swipes. Raising it catches more thieves where faces are unclear.
    false_per_1000: Annotated[float, msgspec.Meta(gt=0, le=100)] = 3.5


class Zone(Settings, frozen=True, kw_only=True):
    name: Text
    open_hours: tuple[str, ...] = ()  # such as "mon-fri 08:00-17:30": nobody owes a swipe then

    def __post_init__(self) -> None:
        for text in self.open_hours:
            Hours.parse(text)


class Hop(Settings, frozen=True, kw_only=True):
    """An edge of the camera graph."""

    between: tuple[Text, Text]  # two cameras
    min_travel_s: Positive


@dataclass(frozen=True)
class Policy:
    timezone: ZoneInfo
    privacy: Privacy
    zones: tuple[Zone, ...] = ()
    hops: tuple[Hop, ...] = ()
    alerts: Alerting = field(default_factory=Alerting)
