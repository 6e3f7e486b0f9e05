"""What central answers, and the message by which a box owns up to lost events."""

import hashlib

import msgspec

from protocol.messages import Seconds


class Doubt(msgspec.Struct, frozen=True, tag="doubt"):
    """A stretch in which a box's events were lost or wrongly timed, so that nobody may be accused in it."""

    since_s: Seconds
    until_s: Seconds


class Receipt(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Sent after a commit. It names messages by `digest`, which even an unreadable one has."""

    session: str  # changes when central reconnects: whatever was on its way is then lost
    clock_s: Seconds
    stored: tuple[str, ...] = ()
    refused: tuple[str, ...] = ()  # set aside; sending them again would not help
    clock_right: bool = False  # the verdict on a status among `stored`
    doubts: tuple[Doubt, ...] = ()  # what that verdict put in doubt, so that a recording holds it too


def digest(payload: bytes) -> str:
    return hashlib.sha256(payload).hexdigest()[:24]
