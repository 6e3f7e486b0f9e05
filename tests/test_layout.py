"""Rules of the layout that import-linter cannot state."""

import ast
import re
import tomllib
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["root_packages"]
STORES = ("central/store/", "edge/outbox_", "formats/salvage/")
STATEMENT = re.compile(
    r"\b(SELECT\b.*\bFROM|(INSERT|REPLACE)\b.*\bINTO|DELETE FROM|UPDATE \w+ SET|PRAGMA|VACUUM)\b", re.S
)


@pytest.fixture(scope="module")
def modules():
    files = (file for package in PACKAGES for file in (ROOT / package).rglob("*.py"))
    return {file.relative_to(ROOT).as_posix(): ast.parse(file.read_text(encoding="utf-8")) for file in files}


def has_sql(module):
    """A text that a message quotes as an example is not run, so look for a call that runs one too."""
    nodes = list(ast.walk(module))
    runs = any(isinstance(node, ast.Attribute) and node.attr in ("execute", "executemany") for node in nodes)
    texts = [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    named = any(isinstance(node, ast.Name) and node.id.endswith("_SQL") for node in nodes)
    return named or (runs and any(map(STATEMENT.search, texts)))


def test_only_the_stores_hold_sql(modules):
    with_sql = {name for name, module in modules.items() if has_sql(module)}
    assert "central/store/events.py" in with_sql
    assert {name for name in with_sql if not name.startswith(STORES)} == set()


def test_no_public_class_name_has_two_meanings(modules):
    classes = (node for module in modules.values() for node in module.body if isinstance(node, ast.ClassDef))
    uses = Counter(node.name for node in classes if not node.name.startswith("_"))
    assert uses["Track"] == 1
    assert [name for name, count in uses.items() if count > 1] == []
