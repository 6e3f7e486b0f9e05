"""From the names that a source gives its readers to the site's zones."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from formats.access.settings import SignalSource
from formats.tables.cells import MAX_NAME_CHARACTERS, key, tidy

MAC_ADDRESS = r"[0-9a-f]{2}(?:[-:.]?[0-9a-f]{2}){5}"


class ZoneMap:
    """Matches readers to zones whatever their letter case and spacing. An unlisted reader is a zone of its own."""

    def __init__(self, settings: SignalSource, known: Iterable[str] = ()) -> None:
        self._default = settings.zone or ""
        self._spellings = {_folded(zone): zone for zone in (self._default, *settings.zones.values(), *known)}
        self._mapped = {_folded(reader): self._spellings[_folded(zone)] for reader, zone in settings.zones.items()}
        self.configured = frozenset(self._mapped.values())
        self.listed = lru_cache(maxsize=4096)(lambda reader: self._mapped.get(_folded(reader)))
        self.of = lru_cache(maxsize=4096)(self._find)

    def _find(self, reader: str) -> str:
        """Empty where neither the row nor the settings name a zone."""
        name = tidy(reader)[:MAX_NAME_CHARACTERS] or self._default
        return self.listed(name) or self._spellings.setdefault(_folded(name), name)


def _folded(name: str) -> str:
    folded = unicodedata.normalize("NFKC", tidy(name)).casefold().rstrip(".")
    return key(folded) if re.fullmatch(MAC_ADDRESS, folded) else folded
