"""UniFi Access's webhooks."""

import hmac
import re
from collections.abc import Mapping

from formats.access.settings import ColumnName

# The ID is the user's. `authentication_value` is never read, since nothing promises that it cannot hold a PIN.
COLUMNS: dict[ColumnName, str | int] = {
    "time": "data.object.time",
    "id": "data.actor.id",
    "name": "data.actor.name",
    "zone": "data.location.name",
    "result": "data.object.result",
    "reader": "data.object.reader_id",
    "detail": "data.object.authentication_type",
}
_SIGNATURE = re.compile(r"t=([0-9]{1,10}), ?v1=([0-9a-f]{64})")


def is_signed(body: bytes, signature: str, secret: bytes) -> bool:
    """`signature` is the header of that name. A replayed event adds nothing, so its age does not matter."""
    match = _SIGNATURE.fullmatch(signature)
    return bool(
        match and hmac.compare_digest(match[2], hmac.digest(secret, f"{match[1]}.".encode() + body, "sha256").hex())
    )


def unlocks(records: list[dict[str, str]], signature: str) -> list[Mapping[str, str]]:
    """The events that say who opened a door. Older versions give them no time but the signature's."""
    signed = {"data.object.time": match[1]} if (match := _SIGNATURE.fullmatch(signature)) else {}
    return [signed | record for record in records if record.get("event") == "access.door.unlock"]
