"""Describe MQTT traffic for people. No face, badge number or name made from one is shown."""

import hmac
import secrets
from collections import Counter
from dataclasses import dataclass

import msgspec

from protocol.codec import MessageError, decode
from protocol.connection import Message
from protocol.health import BoxStatus, CentralStatus
from protocol.messages import Coverage, Signal, Track
from protocol.receipts import Doubt, Receipt
from protocol.topics import Address, parse_topic

# Of central's announcements, only these fields are known to name nobody.
PLAIN_FIELDS = ("event_type", "severity", "zone", "camera", "time", "state", "confidence")


@dataclass(frozen=True)
class Line:
    time_s: float
    box: str
    kind: str
    facts: dict[str, object]


class Traffic:
    """Decodes messages, and keeps each box's counts and latest status."""

    def __init__(self) -> None:
        self._key = secrets.token_bytes(16)
        self._counts: Counter[tuple[str, str]] = Counter()
        self._statuses: dict[str, Line] = {}

    def read(self, message: Message) -> Line | None:
        """None for a topic that is not Doorsight's own: a reader's may carry a PIN."""
        address = parse_topic(message.topic)
        if address is None:
            return None
        line = Line(message.received_s, address.box, *self._describe(address, message))
        self._counts[line.box, line.kind] += not message.retained
        if line.kind == "status":
            self._statuses[line.box] = line
        return line

    def summary(self, time_s: float, elapsed_s: float) -> list[Line]:
        """Each box's health, and its messages a second since the last summary."""
        counts, self._counts = self._counts, Counter()
        lines = []
        for box in sorted({*self._statuses, *(box for box, _ in counts)}):
            rates = {f"{kind}/s": round(n / elapsed_s, 1) for (name, kind), n in sorted(counts.items()) if name == box}
            health = self._statuses[box].facts if box in self._statuses else {"state": "unknown"}
            lines.append(Line(time_s, box, "summary", {**health, **rates}))
        return lines

    def _describe(self, address: Address, message: Message) -> tuple[str, dict[str, object]]:
        if address.kind in ("alert", "identity"):
            return address.kind, _plain_fields(message.payload)
        if not message.payload:
            return "knock", {}
        try:
            content = decode(address, message.payload)
        except MessageError as error:
            return "unusable", {"reason": error.reason, "bytes": len(message.payload)}
        if isinstance(content, BoxStatus | CentralStatus):
            return "status", _status_facts(content)
        return type(content).__name__.lower(), self._facts(content, message.received_s)

    def _facts(self, content: Track | Signal | Coverage | Doubt | Receipt, now_s: float) -> dict[str, object]:
        match content:
            case Track(descriptor=descriptor):
                place = {"camera": content.camera, "zone": content.zone, "age_s": round(now_s - content.end_s, 1)}
                face = {"quality": round(content.quality, 2), "models": descriptor and descriptor.model}
                return {**place, "length_s": round(content.end_s - content.start_s, 1), **face}
            case Signal():
                what = {"id": self._masked(content.badge), "signal": content.kind, "result": content.result}
                return {"zone": content.zone, "age_s": round(now_s - content.end_s, 1), **what}
            case Coverage():
                return {"source": content.source, "zones": content.zones, "age_s": round(now_s - content.until_s, 1)}
            case Doubt():
                return {"age_s": round(now_s - content.until_s), "length_s": round(content.until_s - content.since_s)}
            case Receipt():
                return {"stored": len(content.stored), "refused": len(content.refused)}

    def _masked(self, badge: str) -> str:
        """The same within one run, so that a test swipe can be followed; the key is then forgotten."""
        return "****" + hmac.digest(self._key, badge.encode(), "sha256")[:2].hex()


def _status_facts(status: BoxStatus | CentralStatus) -> dict[str, object]:
    if isinstance(status, CentralStatus):
        return {"state": status.state, "warnings": status.warnings}
    sources = [f"{source.name}: {source.state} {source.problem}".strip() for source in status.sources]
    problem = {"outbox": status.outbox.problem} if status.outbox.problem else {}
    counts = {"waiting": status.outbox.waiting, "dropped": status.outbox.dropped}
    return {"state": status.state, **counts, **problem, "sources": sources}


def _plain_fields(payload: bytes) -> dict[str, object]:
    try:
        fields = msgspec.json.decode(payload, type=dict[str, object])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return {}
    return {name: fields[name] for name in PLAIN_FIELDS if name in fields}
