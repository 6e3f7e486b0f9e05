"""Copy every row that can be read from a damaged SQLite file into a new one with the same schema."""

import sqlite3
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from formats.salvage.pages import PageFile, Record

PYTHON_TYPES: dict[str, tuple[type, ...]] = {"INTEGER": (int,), "REAL": (int, float), "TEXT": (str,), "BLOB": (bytes,)}


class Field(NamedTuple):
    """One value of a stored record."""

    name: str
    types: tuple[type, ...]
    optional: bool  # a row from before ALTER TABLE added the column lacks it


@dataclass(frozen=True)
class Layout:
    """How the records of a table or an index are stored."""

    fields: list[Field]
    has_rowid: bool

    def fits(self, record: Record) -> bool:
        return (
            self.has_rowid == (record.rowid is not None)
            and len(record.values) <= len(self.fields)
            and all(isinstance(value, field.types) for value, field in zip(record.values, self.fields, strict=False))
            and all(field.optional for field in self.fields[len(record.values) :])
        )


class DamagedFile:
    def __init__(self, pages: PageFile) -> None:
        self._pages = pages
        self._subtrees: dict[str, list[int]] = {}
        self._orphans = self._find_orphans()
        self.roots = {name: root for orphan in self._orphans for name, root in self._schema_rows(orphan)}
        self.damaged: set[str] = set()  # tables and indexes that may have lost records; known once they are read

    def copy_into(self, db: sqlite3.Connection) -> set[str]:
        """Return the tables that may have lost rows. Foreign keys must be off."""
        trees = db.execute("SELECT name, tbl_name FROM sqlite_schema WHERE rootpage AND name != 'sqlite_sequence'")
        tables = dict(trees)
        layouts = {name: _layout(db, name, table) for name, table in tables.items()}
        self._adopt_orphans(layouts)
        for table in set(tables.values()):
            self._copy_table(db, table, layouts[table])
        return self.damaged & set(tables.values())

    def lost_entries(self, db: sqlite3.Connection, table: str, index: str) -> Iterator[Record]:
        """After `copy_into`, what an index still knows of rows that were lost: its columns, then the rowid."""
        for record in self._records(index) if table in self.damaged else ():
            if not db.execute(f"SELECT 1 FROM {table} WHERE rowid = ?", record.values[-1:]).fetchone():
                yield record

    def _find_orphans(self) -> set[int]:
        """The pages that no page points to: every root, and whatever hung below a bad page."""
        numbers = range(1, self._pages.page_count + 1)
        children = {number: page.children for number in numbers if (page := self._pages.page(number))}
        return children.keys() - {child for each in children.values() for child in each}

    def _schema_rows(self, orphan: int) -> Iterator[tuple[str, int]]:
        for record in filter(None, self._pages.records(orphan)):
            match record.values:
                case ["table" | "index" | "view" | "trigger", str(name), str(), int(root), str() | None]:
                    yield name, root
                case _:
                    return

    def _adopt_orphans(self, layouts: Mapping[str, Layout]) -> None:
        """A stray subtree belongs to a broken tree. Where only one of those could hold its records, it is that one."""
        self._subtrees = {name: [self.roots.get(name, 0)] for name in layouts}
        broken = [name for name, (root,) in self._subtrees.items() if not all(self._pages.pages(root))]
        for orphan in sorted(self._orphans - {1, *self.roots.values()}):
            record = next(filter(None, self._pages.records(orphan)), None)
            owners = [name for name in broken if record and layouts[name].fits(record)]
            if len(owners) == 1:
                self._subtrees[owners[0]].append(orphan)

    def _records(self, name: str) -> Iterator[Record]:
        for root in self._subtrees[name]:
            for record in self._pages.records(root):
                if record:
                    yield record
                else:
                    self.damaged.add(name)

    def _copy_table(self, db: sqlite3.Connection, table: str, layout: Layout) -> None:
        # A column that stands for the rowid is stored as NULL. Of two names for one column, SQLite takes the last.
        for rowid, values in self._records(table):
            names = [f'"{field.name}"' for field in layout.fields[: len(values)]] + ["rowid"] * layout.has_rowid
            statement = f"INSERT OR REPLACE INTO {table} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})"
            try:
                db.execute(statement, [*values, rowid] if layout.has_rowid else values)
            except (sqlite3.IntegrityError, sqlite3.ProgrammingError):  # a record of garbage
                self.damaged.add(table)


def drop_dangling_rows(db: sqlite3.Connection) -> set[str]:
    """Turn foreign keys on, and do what they say for each lost row. Return the tables that pointed to one."""
    db.execute("PRAGMA foreign_keys = ON")
    keys = db.execute(
        """SELECT child.name, "table", on_delete, group_concat("from"), coalesce(group_concat("to"), (
               SELECT group_concat(name) FROM (SELECT name FROM pragma_table_info("table") WHERE pk ORDER BY pk)))
           FROM sqlite_schema AS child, pragma_foreign_key_list(child.name) WHERE type = 'table' GROUP BY 1, id"""
    )
    changed = set()
    for child, parent, on_delete, columns, parent_columns in keys.fetchall():
        change = f"UPDATE {child} SET {columns} = NULL" if on_delete == "SET NULL" else f"DELETE FROM {child}"
        dangling = f"({columns}) NOT IN (SELECT {parent_columns} FROM {parent})"
        if db.execute(f"{change} WHERE coalesce({columns}, NULL) NOT NULL AND {dangling}").rowcount:
            changed.add(child)
    return changed


def _layout(db: sqlite3.Connection, name: str, table: str) -> Layout:
    columns = {}
    for number, column, declared, required, default, _ in db.execute(f"PRAGMA table_info({table})"):
        types = PYTHON_TYPES.get(declared, (object,)) + (() if required else (type(None),))
        columns[number] = Field(column, types, default is not None or not required)
    # Only an index, or a table WITHOUT ROWID, has these: the order in which its columns are stored.
    if order := [row[1] for row in db.execute(f"PRAGMA index_xinfo({name})")]:
        fields = [columns.get(number, Field("rowid", (object,), False)) for number in order]
        return Layout(fields, has_rowid=False)
    return Layout(list(columns.values()), has_rowid=True)
