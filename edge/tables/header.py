"""Find a table's columns by the names that they usually have."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from edge.tables.cells import key

ID_NAMES = (
    *("card number", "card no", "card nr", "card num", "card id", "card code", "card uid", "card serial number"),
    *("badge number", "badge no", "badge nr", "badge id", "token number", "token id", "credential number"),
    *("credential id", "fob number", "tag id", "kartennummer", "karten nr", "ausweisnummer", "ausweis nr"),
    *("numéro de badge", "badge", "card", "token", "credential", "fob", "karte", "ausweis", "carte", "tarjeta"),
    *("uid", "rfid", "tag", "user id", "user number", "user no", "personnel id", "person id", "employee id"),
    *("employee number", "employee no", "staff id", "cardholder id", "personalnummer", "ac no", "en no", "id"),
)
_REMARK = re.compile(r"\(.*\)|\[.*\]")


@dataclass(frozen=True)
class Columns:
    """The columns to read from a table."""

    # For each column, the headings that mean it, best first. A number is a position, from 1.
    names: Mapping[str, Sequence[str | int]]
    required: Sequence[str]
    advice: str = "Add or rename the columns"
    _keys: dict[str, list[str | int]] = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        keys = {
            column: [key(name) if isinstance(name, str) else name for name in names]
            for column, names in self.names.items()
        }
        object.__setattr__(self, "_keys", keys)

    @property
    def positional(self) -> bool:
        """True where the table needs no header."""
        return all(isinstance(self.names[column][0], int) for column in self.required)

    def locate(self, row: Sequence[str]) -> dict[str, int]:
        """The position of each column that `row` names, taken as a header. No cell serves two columns."""
        # "Time (local)" answers to "time"; in JSON, "card.number" also answers to "number".
        spellings = [(key(cell), key(_REMARK.sub("", cell)), key(cell.rpartition(".")[2])) for cell in row]
        found: dict[str, int] = {}
        for column, names in self._keys.items():
            matches = (
                position
                for name in names
                for position, spelling in enumerate(spellings)
                if (name == position + 1 or name in spelling) and position not in found.values()
            )
            if (position := next(matches, None)) is not None:
                found[column] = position
        return found

    def missing(self, found: Mapping[str, int]) -> list[str]:
        return [column for column in self.required if column not in found]
