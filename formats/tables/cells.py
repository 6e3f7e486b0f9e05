"""Words and IDs as people and spreadsheets write them."""

import re
import unicodedata

MAX_NAME_CHARACTERS = 256
# Placeholders for an ID, and a spreadsheet's errors such as #N/A and #REF!.
NOBODY = re.compile(r"[0\W]*|#?n/a|#[a-z]+(/0)?[!?]|(?-i:NaN|nan)|none|null|unknown", re.IGNORECASE)
_WORD = re.compile(r"[^\W_]+")
_RUINED = re.compile(r"\d+(?:[.,]\d+E\+?|E\+)\d+", re.IGNORECASE)
_SCIENTIFIC = re.compile(r"(\d)[.,](\d+)E\+(\d\d)", re.IGNORECASE)
_WHOLE_NUMBER = re.compile(r"(\d+)\.0")
_TEXT_FORMULA = re.compile(r'="(.*)"')


class RuinedIdError(ValueError):
    """A spreadsheet took an ID for a number and dropped some of its digits."""


def words(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def key(text: str) -> str:
    """What is left of a name without letter case, spaces and punctuation."""
    return "".join(words(text))


def tidy(text: str) -> str:
    """One spelling for accents and spaces."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\0", "").replace("\u200b", "").split())


def read_id(cell: str) -> str:
    """An ID as text, with its leading zeros and without the marks that guard it in a spreadsheet."""
    text = tidy(cell).removeprefix("'")
    if match := _TEXT_FORMULA.fullmatch(text) or _WHOLE_NUMBER.fullmatch(text):
        text = match[1]
    if (match := _SCIENTIFIC.fullmatch(text)) and len(match[2]) == int(match[3]):  # every digit is still there
        return match[1] + match[2]
    if _RUINED.fullmatch(text):
        raise RuinedIdError(
            f"a spreadsheet has rounded the ID to {text}. Export the file again with that column formatted as text, "
            "or name another ID column"
        )
    if len(text) > MAX_NAME_CHARACTERS:
        raise ValueError(f"the ID is longer than the limit of {MAX_NAME_CHARACTERS} characters")
    return text


def read_name(cell: str) -> str:
    """A person's name; empty for a placeholder."""
    name = tidy(cell)[:MAX_NAME_CHARACTERS]
    return "" if NOBODY.fullmatch(name) else name
