"""Match what someone types against an ID and its holder's name."""

import re
from enum import IntEnum

from anyascii import anyascii


class NameMatch(IntEnum):
    """The closest first."""

    ID = 0  # as the badge log spells it
    WHOLE = 1  # the whole number, the whole name or both, however they are spelled
    WORDS = 2  # some words of the name
    PART = 3


def words(text: str) -> list[str]:
    """Without case, accents, apostrophes or leading zeros. Müller, Muller and Mueller are one word."""
    plain = re.sub(r"['`]|(?<=[aou])e", "", anyascii(text).lower())
    return [word.lstrip("0") or "0" for word in re.findall(r"[a-z0-9]+", plain)]


class NameQuery:
    def __init__(self, text: str) -> None:
        self._text = text.strip()
        self._words = set(words(text))

    def match(self, badge: str, name: str) -> NameMatch | None:
        if self._text == badge:
            return NameMatch.ID
        number, named = words(badge), words(name)
        joined = f"{''.join(number)} {''.join(named)}"
        if not (self._words and all(word in joined for word in self._words)):
            fuller = len(named) > 1 and self._words > set(named)  # with a middle name that the roster lacks
            return NameMatch.PART if fuller or self._text.casefold() in badge.casefold() else None
        if self._words in (set(number), set(named), {*number, *named}):
            return NameMatch.WHOLE
        return NameMatch.WORDS if self._words <= {*number, *named} else NameMatch.PART
