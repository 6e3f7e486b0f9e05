import pytest

from tests.privacy.lobby import Lobby


@pytest.fixture
def lobby(tmp_path):
    lobby = Lobby(tmp_path / "state", learn="listed")
    yield lobby
    lobby.db.close()
