"""Run a user's read-only query through SQLAlchemy. No message repeats the URL, which holds a password."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from sqlalchemy import URL, Engine, create_engine, make_url, text
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from edge.signals.settings import SqlSource
from protocol.errors import InputError
from protocol.secret_file import read_secret

PAGE_ROWS = 2_000
# So that a server that has vanished is noticed. libpq's own default is to wait for ever.
_POSTGRESQL_TIMEOUTS = {"connect_timeout": "10", "tcp_user_timeout": "15000", "keepalives_idle": "10"}
Page = list[tuple[Any, dict[str, str]]]  # each row's cursor, and its values as text


class QueryError(Exception):
    """A poll has failed, and the next may succeed."""


class EventQuery:
    def __init__(self, settings: SqlSource) -> None:
        self._settings, self._statement = settings, text(settings.query)
        self._engine = _create_engine(settings)

    def rows_after(self, after: Any) -> Iterator[Page]:
        """It asks until no more rows come, so a query may have a LIMIT. Nothing is ever committed."""
        try:
            with self._engine.connect() as connection:
                asked = None
                while asked != after:
                    asked, highest = after, []
                    result = connection.execute(self._statement, {"after": asked})
                    names = list(result.keys())
                    cursor = self._find_cursor(names)
                    for rows in result.partitions(PAGE_ROWS):
                        page = [(_comparable(row[cursor]), self._record(names, row, cursor)) for row in rows]
                        highest.append(max(value for value, _ in page))
                        yield page
                    after = max(highest, default=asked)
        except SQLAlchemyError as error:
            reason = str(getattr(error, "orig", None) or error).strip().partition("\n")[0]
            raise QueryError(
                f"{self._settings.label}: {reason[:300]}. Check the database, `query` and `after`."
            ) from error

    def close(self) -> None:
        self._engine.dispose()

    def _find_cursor(self, names: Sequence[str]) -> int:
        """The column that the query compares with :after, under its own name or the one that AS gives it."""
        query, folded = self._settings.query, [name.casefold() for name in names]
        compared = re.findall(r"""(\w+)["`\]]?\s*>=?\s*:after\b""", query)[:1]
        aliases = [alias for name in compared for alias in re.findall(rf"(?i)\b{name}\W?\s+AS\s+\W?(\w+)", query)]
        for name in [self._settings.cursor] if self._settings.cursor else aliases + compared:
            if name.casefold() in folded:
                return folded.index(name.casefold())
        raise InputError(
            f"{self._settings.label}: `query` must select the column that it compares with :after. If it does, name "
            f"it with `cursor`. The columns are {', '.join(names)}."
        )

    def _record(self, names: Sequence[str], row: Sequence[Any], cursor: int) -> dict[str, str]:
        """A cursor called "id" numbers the rows, so it is not offered as the card's ID."""
        return {
            name: "" if value is None else value.hex() if isinstance(value, bytes) else str(value)
            for at, (name, value) in enumerate(zip(names, row, strict=True))
            if at != cursor or name.casefold() != "id"
        }


def _comparable(value: Any) -> Any:
    return int(value) if isinstance(value, Decimal) else value


def _create_engine(settings: SqlSource) -> Engine:
    url = _read_url(settings)
    options: dict[str, Any] = {"stream_results": True}
    if url.get_backend_name() in ("postgresql", "postgres"):
        driver = url.drivername if "+" in url.drivername else "postgresql+psycopg"
        timeouts = _POSTGRESQL_TIMEOUTS if "psycopg" in driver else {}
        url = url.set(drivername=driver, query={**timeouts, **url.query})
        options["postgresql_readonly"] = True
    try:
        return create_engine(url, execution_options=options)
    except (ArgumentError, ImportError) as error:
        raise InputError(
            f"{settings.url_file}: no driver for {url.drivername!r} is installed, or the URL does not suit it. "
            "PostgreSQL's comes with doorsight[sql]; install any other beside Doorsight."
        ) from error


def _read_url(settings: SqlSource) -> URL:
    spelled = read_secret(settings.url_file, "[[signals]] `url_file`").strip()
    try:
        if spelled.count("@") > 1 or "\n" in spelled:  # the rest of a password would be taken for the host
            raise ValueError
        return make_url(spelled)
    except (ArgumentError, ValueError):
        raise InputError(
            f"{settings.url_file}: not a database's URL. Write one line, such as "
            "postgresql://USER:PASSWORD@HOST/DATABASE, with any @ in the password as %40."
        ) from None
