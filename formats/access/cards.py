"""One spelling for a card that sources write in different ways."""

import re
from collections.abc import Iterable, Iterator

from formats.access.settings import CardSpelling
from formats.tables.cells import NOBODY, read_id

UNPADDED = "unpadded:"  # begins the ID of a card whose number cannot be told from what its reader printed
_WIEGAND_CARDS = 1 << 16
_FACILITY_AND_CARD = {
    "facility:card": re.compile(r"(\d+)\s*[:,/ -]\s*(\d+)"),
    "3+5-digits": re.compile(r"(\d{1,3})(\d{5})"),
}
_BYTE_MARKS = re.compile(r"^0x|[ :-]", re.IGNORECASE)
# The bytes in a UID that esp-rfid printed with so many digits. Ten are a 125 kHz tag's, which it prints whole.
_UID_BYTES = dict.fromkeys(range(4, 8), 4) | dict.fromkeys((9, 11, 12, 13), 7)


def read_card(cell: str, spelling: CardSpelling) -> str:
    """The ID as written, or for a declared spelling the card's number in decimal. Empty where there is no card."""
    text = read_id(cell)
    if NOBODY.fullmatch(text):
        return ""
    if spelling == "text":
        return text
    try:
        return str(_number(text, spelling))
    except ValueError:
        raise ValueError(f'the ID is not spelled as card = "{spelling}" says') from None


def read_unpadded_card(cell: str, spelling: CardSpelling, uids: Iterable[str]) -> str:
    """For a UID whose bytes were printed without leading zeros: a3b7c12 may be A3:0B:7C:12 or A3:B7:0C:12.

    Unless only one reading is possible, or only one is among `uids`, the card gets an ID that is nobody's number.
    """
    text = cell.strip().lower()
    if spelling not in ("hex", "hex-reversed") or len(text) not in _UID_BYTES or not re.fullmatch("[0-9a-f]+", text):
        return read_card(cell, spelling)
    readings = set(_padded(text, _UID_BYTES[len(text)]))
    if listed := readings.intersection(_BYTE_MARKS.sub("", uid).lower() for uid in uids):
        readings = listed
    elif len(text) > 8 and text.startswith("4"):  # a long UID begins with its maker's code, and NXP's is 04
        readings = {reading for reading in readings if reading.startswith("04")}
    if len(readings) > 1:
        return UNPADDED + text
    return read_card(readings.pop() if readings else text, spelling)


def _padded(text: str, count: int) -> Iterator[str]:
    """Every way to read the text as so many bytes."""
    if not text and not count:
        yield ""
    elif count <= len(text) <= 2 * count:
        for width in (1, 2) if text[0] != "0" and len(text) > 1 else (1,):
            yield from (text[:width].zfill(2) + rest for rest in _padded(text[width:], count - 1))


def _number(text: str, spelling: CardSpelling) -> int:
    if spelling == "decimal":
        return int(text)
    if spelling in ("hex", "wiegand-hex"):
        return int(_BYTE_MARKS.sub("", text), 16)
    if spelling == "hex-reversed":
        return int.from_bytes(bytes.fromhex(_BYTE_MARKS.sub("", text)), "little")
    match = _FACILITY_AND_CARD[spelling].fullmatch(text.zfill(8) if text.isdigit() else text)
    if match is None or int(match[2]) >= _WIEGAND_CARDS:
        raise ValueError
    return int(match[1]) * _WIEGAND_CARDS + int(match[2])
