"""Pass a list of values to SQLite as one parameter, and read one column back as a list."""

import json
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from typing import Any


def listed(values: Iterable[object]) -> str:
    """Pack values as one parameter, for `among`."""
    return json.dumps(list(values))


def among(parameter: str = "?") -> str:
    """SQL that tests whether the expression before it is in a `listed` parameter."""
    return f"IN (SELECT value FROM json_each({parameter}))"


def column(db: sqlite3.Connection, query: str, parameters: Sequence[object] | Mapping[str, object] = ()) -> list[Any]:
    return [value for (value,) in db.execute(query, parameters)]
