"""Topics: doorsight/<version>/<sender>/<kind>. The broker's ACL makes the sender in a topic trustworthy."""

from functools import lru_cache
from typing import Literal, NamedTuple

import msgspec

from protocol.messages import Name

ROOT = "doorsight"
VERSION = "v1"
CENTRAL = "central"
EVERYTHING = f"{ROOT}/#"
Kind = Literal["track", "signal", "status", "receipt", "alert", "identity"]

# Any version, so that central can report a box that speaks another.
FROM_BOXES = tuple(f"{ROOT}/+/+/{kind}" for kind in ("track", "signal", "status"))


class Address(NamedTuple):
    version: str
    box: str
    kind: str


def topic(box: str, kind: Kind) -> str:
    return f"{ROOT}/{VERSION}/{box}/{kind}"


@lru_cache(maxsize=1024)
def is_name(text: str) -> bool:
    try:
        msgspec.convert(text, Name)
    except msgspec.ValidationError:
        return False
    return True


def parse_topic(text: str) -> Address | None:
    """Split one of our topics; None for any other, such as a reader's."""
    root, *levels = text.split("/")
    return Address(*levels) if root == ROOT and len(levels) == 3 else None
