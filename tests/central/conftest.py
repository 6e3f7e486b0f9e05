from contextlib import closing

import pytest

from central.store.database import open_store


@pytest.fixture
def db(tmp_path):
    with closing(open_store(tmp_path / "state")) as connection:
        connection.execute("PRAGMA synchronous = OFF")
        yield connection
