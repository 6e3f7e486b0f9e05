"""JSON objects as rows."""

from collections.abc import Mapping

import msgspec

_DECODER = msgspec.json.Decoder(dict[str, object], float_hook=str)


def read_members(text: str | bytes) -> dict[str, str]:
    """An object's values as text, under paths such as "card.number" and "doors.0"; none if it is no object."""
    try:
        return _flatten(_DECODER.decode(text), "")
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return {}


def _flatten(members: Mapping[str, object], prefix: str) -> dict[str, str]:
    flat: dict[str, str] = {}
    for name, value in members.items():
        if isinstance(value, str):
            flat[prefix + name] = value
        elif isinstance(value, dict):
            flat |= _flatten(value, f"{prefix}{name}.")
        elif isinstance(value, list):
            flat |= _flatten({str(index): item for index, item in enumerate(value)}, f"{prefix}{name}.")
        else:
            flat[prefix + name] = "" if value is None else str(value)
    return flat
