"""What a live reader's message says. A PIN is recognised here and goes no further."""

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

from edge.signals.settings import ReaderSource
from formats.access.cards import read_card, read_unpadded_card
from formats.access.wording import Meaning, Wording
from formats.tables.cells import read_name
from formats.tables.jsonlines import read_members
from protocol.messages import NO_CARD

_TASMOTA_FIELDS = ("Wiegand.UID", "PN532.UID", "RDM6300.UID", "RC522.UID")
_KEYPAD_BITS = ("4", "8")
# Where nothing tells a keypad from a card, this is taken for a PIN, unless `pattern` says how cards look.
_LIKE_A_PIN = re.compile(r"\d{1,6}|[\d*#]*[*#][\d*#]*")
_ESP_RFID_RESULTS: dict[str, Meaning] = {
    **dict.fromkeys(("Always", "Admin"), "granted"),
    **dict.fromkeys(("Denied", "Disabled", "Expired", "Wrong pin code"), "refused"),
}


class Card(NamedTuple):
    badge: str
    result: Literal["granted", "refused"]
    holder_name: str = ""


# "keypad" and "unreadable" may have opened the door; "other" is telemetry or a door event.
Reading = Card | Literal["keypad", "unreadable", "other"]


def read_payload(payload: bytes, settings: ReaderSource) -> Reading:
    if not (settings.preset or settings.field):
        return _card(payload.decode(errors="replace"), "granted", settings, may_be_pin=True)
    if not (members := read_members(payload)):
        return "unreadable"
    usual = _TASMOTA_FIELDS if settings.preset == "tasmota" else ("uid",)
    field = next((name for name in ([settings.field] if settings.field else usual) if name in members), None)
    if field is None or (settings.preset == "esp-rfid" and members.get("type", "access") != "access"):
        return "other"
    if members.get(f"{field.rpartition('.')[0]}.Size".lstrip(".")) in _KEYPAD_BITS:
        return "keypad"
    text = members[field].removesuffix("h") if field == "Wiegand.UID" else members[field]  # Tasmota's mark for hex
    meaning = _meaning(members, settings)
    if meaning == "released" or (settings.preset == "esp-rfid" and meaning == "granted" and not text.strip()):
        return Card(NO_CARD, "granted")
    esp_rfid = settings.preset == "esp-rfid"
    card = _card(text, meaning, settings, may_be_pin=esp_rfid)
    return Card(*card[:2], read_name(members.get("username", ""))) if esp_rfid and isinstance(card, Card) else card


def _meaning(members: Mapping[str, str], settings: ReaderSource) -> Meaning | None:
    if settings.result_field:
        return Wording(settings).meaning(members.get(settings.result_field, ""))
    if settings.preset != "esp-rfid":
        return "granted"
    # With several relays, `access` is a list, and any one of them lets a person in.
    results = {_ESP_RFID_RESULTS.get(value) for name, value in members.items() if name.partition(".")[0] == "access"}
    if members.get("isKnown", "").lower() == "false" or results == {"refused"}:
        return "refused"
    return "granted" if "granted" in results else None


def _card(text: str, meaning: Meaning | None, settings: ReaderSource, *, may_be_pin: bool) -> Reading:
    text = text.strip()
    if meaning in ("ignored", "no entry", "door open"):
        return "other"
    if settings.pattern:
        match = re.fullmatch(settings.pattern, text)
        text = (match[1 if match.re.groups else 0] or "") if match else ""
    elif may_be_pin and _LIKE_A_PIN.fullmatch(text):
        return "keypad"
    elif not re.fullmatch(r"[0-9A-Za-z:,/ _.@-]+", text) or re.search(r"\bpin\b", text, re.IGNORECASE):
        return "unreadable"
    try:
        if settings.preset == "esp-rfid":
            badge = read_unpadded_card(text, settings.card, settings.uids)
        else:
            badge = read_card(text, settings.card)
    except ValueError:
        return "unreadable"
    return Card(badge, meaning) if badge and (meaning == "granted" or meaning == "refused") else "unreadable"
