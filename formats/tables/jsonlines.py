"""JSON objects as rows."""

import codecs
from collections.abc import Mapping

import msgspec

_PATH_CHARACTERS = 256  # a longer path would be repeated for every value below it
_DECODER = msgspec.json.Decoder(dict[str, object], float_hook=str)
_LIST_DECODER = msgspec.json.Decoder(dict[str, object] | list[dict[str, object]], float_hook=str)


def read_members(text: str | bytes) -> dict[str, str]:
    """An object's values as text, under paths such as "card.number" and "doors.0"; none if it is no object."""
    try:
        return _flatten(_DECODER.decode(text), "")
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return {}


def read_objects(text: bytes) -> list[dict[str, str]] | None:
    """The members of one object, or of each in a list. None for anything else."""
    try:
        decoded = _LIST_DECODER.decode(text.removeprefix(codecs.BOM_UTF8))
        return [_flatten(members, "") for members in (decoded if isinstance(decoded, list) else [decoded])]
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None


def _flatten(members: Mapping[str, object], prefix: str) -> dict[str, str]:
    flat: dict[str, str] = {}
    for name, value in members.items():
        if len(prefix) + len(name) > _PATH_CHARACTERS:
            continue
        if isinstance(value, str):
            flat[prefix + name] = value
        elif isinstance(value, dict):
            flat |= _flatten(value, f"{prefix}{name}.")
        elif isinstance(value, list):
            flat |= _flatten({str(index): item for index, item in enumerate(value)}, f"{prefix}{name}.")
        else:
            flat[prefix + name] = "" if value is None else str(value)
    return flat
