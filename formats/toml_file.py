"""Read a TOML file that a person typed into a struct, or say in plain words where it is wrong and how to mend it."""

import re
import tomllib
from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

Table = TypeVar("Table")

BACKSLASH_FIX = "Write a path with / in place of \\, and put a pattern in single quotes"
# What to do about a line that is not TOML, by what is in the parser's complaint or in the line. The first fit wins.
_SYNTAX_FIXES = {
    "[“”„‘’«»]": 'Replace the curly quotation marks with straight ones, "like these"',
    "\xa0": "Retype the line, which holds a no-break space",
    r"^Cannot.*\n\s*\[": "This table is given twice. If it repeats, head each with double brackets, [[like_this]]",
    "^Cannot": "This key is given twice in its table. Remove one, or add the heading that is missing above it",
    r'"[^"]*\\': BACKSLASH_FIX,
    r"\n\s*\[": "Write a table's heading alone on its line, with its brackets closed",
    "": 'Write key = value, with text in quotes: key = "text". A remark begins with #',
}


class TomlError(ValueError):
    """The message names the file, the place and the fix."""


def read_toml(path: Path, kind: type[Table], convert: Callable[[type, Any], Any] | None = None) -> Table:
    """`convert` makes the types that TOML lacks. An `OSError` is left to the caller, who knows what was meant."""
    try:
        return msgspec.convert(parse_toml(path), kind, dec_hook=convert)
    except msgspec.ValidationError as error:
        raise TomlError(f"{path}{explain_setting(error, kind)}.") from error


def parse_toml(path: Path) -> dict[str, Any]:
    try:
        text = path.read_text("utf-8-sig")
        return tomllib.loads(text)
    except UnicodeDecodeError as error:
        raise TomlError(f"{path}: not UTF-8 text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise TomlError(f"{path}, {_explain_syntax(str(error), text)}.") from error


def explain_setting(error: msgspec.ValidationError, kind: type, top: type | None = None) -> str:
    """The table, if any, then a colon, the key and the fix. `top` is the whole file's type, if `kind` is not."""
    complaint, _, where = str(error).partition(" - at `")
    table, key, wanted = _follow(inspect.type_info(kind), where)
    if match := re.fullmatch(r"Object contains unknown field `(.*)`", complaint, re.DOTALL):
        return f"{table}: {_unknown(match[1], wanted, inspect.type_info(top or kind))}"
    if match := re.fullmatch(r"Object missing required field `(.*)`", complaint):
        return f"{table}: {_missing(match[1], _fields(wanted)[match[1]])}"
    if complaint.startswith(("Expected", "Invalid", "Number", "Integer")):
        # A bad item is explained by what its whole list must be.
        table, key, wanted = _follow(inspect.type_info(kind), re.sub(r"(\[\d+\])+`$", "", where))
        return f"{table}: `{key}` must be {_describe(key, wanted)}"
    return f"{table}: `{key}`: {complaint}" if key and not _fields(wanted) else f"{table}: {complaint}"


def _explain_syntax(complaint: str, text: str) -> str:
    """The line is never quoted, as it may hold a camera's password."""
    lines = text.split("\n")
    number = int(match[1]) if (match := re.search(r"at line (\d+)", complaint)) else len(lines)
    evidence = f"{complaint.partition(' ')[0]}\n{lines[number - 1]}"
    fix = next(fix for sign, fix in _SYNTAX_FIXES.items() if re.search(sign, evidence))
    return f"line {number}: not valid TOML. {fix}"


def _follow(kind: inspect.Type, where: str) -> tuple[str, str, inspect.Type]:
    """The heading of the table that a path such as `$.camera[0].zone` leads to, the last key, and its type."""
    table = key = ""
    for name, index in re.findall(r"\.(\w+)|\[(\d+|\.\.\.)\]", where):
        if name:
            table = table or (f", in [{key}]" if key else "")
            key, kind = name, _fields(kind)[name]
        elif isinstance(kind, inspect.VarTupleType) and _fields(kind.item_type):
            table, kind = f", in [[{key}]] number {int(index) + 1}", kind.item_type
    if _fields(kind) and key:
        table = table or f", in [{key}]"
    return table, key, kind


def _fields(kind: inspect.Type) -> dict[str, inspect.Type]:
    return {field.encode_name: field.type for field in kind.fields} if isinstance(kind, inspect.StructType) else {}


def _unknown(key: str, table: inspect.Type, top: inspect.Type) -> str:
    if key in _fields(top):
        return f"`{key}` does not belong in this table. Move it to the top of the file, above the first heading"
    if close := get_close_matches(key.lower(), _fields(table), 1, 0.75):
        return f"there is no setting `{key}`. Write `{close[0]}`, if that is what you meant"
    return f"there is no setting `{key}`. The settings here are {', '.join(_fields(table))}"


def _missing(key: str, kind: inspect.Type) -> str:
    if isinstance(kind, inspect.StructType):
        needed = ", ".join(f"`{field.encode_name}`" for field in kind.fields if field.required)
        return f"the table [{key}] is missing. Add it, with {needed}"
    return f"`{key}` is missing. Add it as {_describe(key, kind)}"


def _describe(key: str, kind: inspect.Type) -> str:
    match kind:
        case inspect.Metadata(extra_json_schema={"description": str(description)}):
            return description
        case inspect.Metadata():
            return _describe(key, kind.type)
        case inspect.UnionType():
            return " or ".join(_describe(key, each) for each in kind.types if not isinstance(each, inspect.NoneType))
        case inspect.LiteralType():
            return " or ".join(msgspec.json.encode(value).decode() for value in kind.values)
        case inspect.StructType():
            return f"a table headed [{key}], with single brackets"
        case inspect.VarTupleType() if _fields(kind.item_type):
            return f"a table headed [[{key}]], with double brackets"
        case inspect.VarTupleType():
            return f"a list in square brackets, each item {_describe(key, kind.item_type)}"
        case inspect.TupleType():
            return f"a list of {len(kind.item_types)} in square brackets, each {_describe(key, kind.item_types[0])}"
        case inspect.DictType():
            keys, values = _describe(key, kind.key_type), _describe(key, kind.value_type)
            return f"{{ key = value, … }}, where a key is {keys}, and a value is {values}"
        case _:
            return _describe_value(kind)


def _describe_value(kind: inspect.Type) -> str:
    match kind:
        case inspect.IntType() | inspect.FloatType():
            bounds = {"above": kind.gt, "at least": kind.ge, "at most": kind.le}
            limits = "".join(f", {words} {bound:,.10g}" for words, bound in bounds.items() if bound is not None)
            return f"a {'whole ' * isinstance(kind, inspect.IntType)}number with no quotes{limits}"
        case inspect.BoolType():
            return "true or false, with no quotes"
        case inspect.DateTimeType():
            return "a date and time such as 2026-11-02T08:00:00"
        case inspect.StrType(max_length=int(most)):
            return f"text in quotes, of 1 to {most} characters"
        case _:
            return "text in quotes"
