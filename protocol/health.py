"""The status messages of boxes and of central."""

from typing import Annotated, Literal, get_args

import msgspec

from protocol.messages import Role, Seconds, Text

# Raising it saves traffic, and delays the news of a fault.
STATUS_INTERVAL_S = 5.0
# How long a box may send on one verdict about its clock. Raising it rides out slower receipts, and lengthens doubts.
CLEARANCE_S = 30.0
# Raising it stays quiet through longer restarts of central, and reports a wrong ACL later.
UNANSWERED_S = 20.0
Count = Annotated[int, msgspec.Meta(ge=0, le=2**62)]
SourceState = Literal["starting", "running", "quiet", "failing", "ended"]  # quiet: a reader that may be idle or dead
DoorState = Literal["protected", "learning", "impaired", "blind"]
DOOR_STATES: tuple[DoorState, ...] = get_args(DoorState)  # best first
OFF_STATES = ("impaired", "blind")  # those that need a person


class SourceHealth(msgspec.Struct, frozen=True, kw_only=True):
    name: Text
    role: Role
    state: SourceState
    problem: str = ""  # never holds a password or a badge number
    counts: dict[str, int] = {}  # totals since the start, such as frames, shed_frames, reconnections, skipped_rows
    zones: tuple[Text, ...] = ()  # where its settings fix them, so that a source that never worked still has a door
    # True if its coverage follows the clock, and False if it ends with the last row or frame. None from an older box.
    continuous: bool | None = None
    counts_bodies: bool = False  # a camera that sees people who show no face


class Stretch(msgspec.Struct, frozen=True, kw_only=True):
    """A time in which a box's clock ran without a jump, by that clock's own reading."""

    boot: Text
    since_s: Seconds
    until_s: Seconds
    base_s: Annotated[float, msgspec.Meta(ge=-(2**33), le=2**33)]  # the clock's reading less monotonic time
    trusted: bool  # synchronised, or found right by central


class Clock(msgspec.Struct, frozen=True, kw_only=True):
    """What central needs to measure a box's clock."""

    # Those that central has yet to judge, oldest first. The last one ends now.
    stretches: Annotated[tuple[Stretch, ...], msgspec.Meta(min_length=1)]
    monotonic_s: Seconds
    synchronised: bool
    central_s: Seconds | None  # central's clock reads at least this, going by its last receipt


class OutboxHealth(msgspec.Struct, frozen=True, kw_only=True):
    waiting: Count = 0
    size_bytes: Count = 0
    cap_bytes: Count = 0
    dropped: Count = 0  # ever, to stay under the cap
    damaged: Count = 0  # ever, as unreadable on its disk
    set_aside: Count = 0  # ever, as too large or refused by central
    unanswered_s: Seconds = 0  # how long the first in the queue has waited there
    problem: str = ""  # why it cannot be written


class BoxStatus(msgspec.Struct, frozen=True, kw_only=True):
    state: Literal["online", "stopped", "lost"]  # "lost" is the last will
    instance: Text  # new at each start
    models: Text | None = None
    sources: tuple[SourceHealth, ...] = ()
    outbox: OutboxHealth = OutboxHealth()
    clock: Clock | None = None  # None: no event takes its time from this box's clock
    certificate: str = ""  # PEM; central reads its expiry, which spares boxes an X.509 library


class DoorStatus(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    zone: str
    state: DoorState
    reason: str = ""  # why it is not protected
    remedy: str = ""
    counts_bodies: bool  # False: someone who shows no face passes unnoticed


class CentralStatus(msgspec.Struct, frozen=True, kw_only=True):
    state: Literal["online", "stopped", "lost"]
    instance: str = ""  # new at each start
    warnings: tuple[str, ...] = ()  # central's own, every box's and every door's
    doors: tuple[DoorStatus, ...] = ()  # worst first
