import pytest

from benchmarks.receivers import mail_server, web_service
from tests.notify.outside import Outside


@pytest.fixture
def outside(tmp_path):
    outside = Outside(tmp_path / "state")
    yield outside
    outside.lobby.db.close()


@pytest.fixture
def web():
    with web_service() as server:
        yield server


@pytest.fixture
def mailbox():
    with mail_server() as server:
        yield server
