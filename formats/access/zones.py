"""From the names that a source gives its readers to the site's zones."""

import re
import unicodedata
from collections.abc import Collection
from functools import lru_cache

from formats.access.settings import SignalSource
from formats.tables.cells import MAX_NAME_CHARACTERS, key, tidy, words

MAC_ADDRESS = r"[0-9a-f]{2}(?:[-:.]?[0-9a-f]{2}){5}"
_WAYS = re.compile(
    r"\b(?:in out|entry exit$|(?:fire|emergency) exit|check out|out (?:patient|building|house)s?|in|entry|entrance"
    r"|(?P<out>out|outbound|egress|exit|ausgang|sortie|salida|saída|uscita))\b"
)


class ZoneMap:
    """Matches readers to zones whatever their letter case and spacing. An unlisted reader is a zone of its own."""

    def __init__(self, settings: SignalSource, known: Collection[str] = ()) -> None:
        self._default = settings.zone or ""
        self._spellings = {_folded(zone): zone for zone in (self._default, *settings.zones.values(), *known)}
        self._mapped = {_folded(reader): self._spellings[_folded(zone)] for reader, zone in settings.zones.items()}
        self._watched = frozenset(map(_folded, (self._default, *known)))
        self._entered = {zone for reader, zone in self._mapped.items() if not _named_as_exit(reader)}
        self.configured = frozenset(self._mapped.values())
        self.declared = self.configured | {self._spellings[_folded(self._default)]} - {""}
        self.listed = lru_cache(maxsize=4096)(lambda reader: self._mapped.get(_folded(reader)))
        self.of = lru_cache(maxsize=4096)(self._find)

    def is_exit(self, reader: str) -> bool:
        """Whether it is named like "Lobby-Out". A camera's zone, or a zone's only reader, is a way in by any name."""
        zone = self.listed(reader)
        return _named_as_exit(reader) and _folded(reader) not in self._watched and (not zone or zone in self._entered)

    def _find(self, reader: str) -> str:
        """Empty where neither the row nor the settings name a zone."""
        name = tidy(reader)[:MAX_NAME_CHARACTERS] or self._default
        return self.listed(name) or self._spellings.setdefault(_folded(name), name)


def _named_as_exit(reader: str) -> bool:
    """The last word of direction decides, as in "Main Entry (Out)"."""
    ways = _WAYS.findall(" ".join(words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", reader))))
    return bool(ways and ways[-1])


def _folded(name: str) -> str:
    folded = unicodedata.normalize("NFKC", tidy(name)).casefold().rstrip(".")
    return key(folded) if re.fullmatch(MAC_ADDRESS, folded) else folded
