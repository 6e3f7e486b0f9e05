"""One spelling for a card that sources write in different ways."""

import re

from formats.access.settings import CardSpelling
from formats.tables.cells import NOBODY, read_id

_WIEGAND_CARDS = 1 << 16
_FACILITY_AND_CARD = {
    "facility:card": re.compile(r"(\d+)\s*[:,/ -]\s*(\d+)"),
    "3+5-digits": re.compile(r"(\d{1,3})(\d{5})"),
}
_BYTE_MARKS = re.compile(r"^0x|[ :-]", re.IGNORECASE)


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


def _number(text: str, spelling: CardSpelling) -> int:
    if spelling == "decimal":
        return int(text)
    if spelling == "hex":
        return int(_BYTE_MARKS.sub("", text), 16)
    if spelling == "hex-reversed":
        return int.from_bytes(bytes.fromhex(_BYTE_MARKS.sub("", text)), "little")
    match = _FACILITY_AND_CARD[spelling].fullmatch(text.zfill(8) if text.isdigit() else text)
    if match is None or int(match[2]) >= _WIEGAND_CARDS:
        raise ValueError
    return int(match[1]) * _WIEGAND_CARDS + int(match[2])
