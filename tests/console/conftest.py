import pytest
from argon2 import PasswordHasher
from argon2.profiles import CHEAPEST

from central.console.app import create_app
from central.operations import accounts
from tests.console.staged import Staged
from tests.privacy.lobby import Lobby


@pytest.fixture(autouse=True)
def quick_hashes(monkeypatch):
    monkeypatch.setattr(accounts, "_hasher", PasswordHasher.from_parameters(CHEAPEST))


@pytest.fixture
def lobby(tmp_path):
    lobby = Lobby(tmp_path / "state", learn="listed")
    yield lobby
    lobby.db.close()


@pytest.fixture
def app(lobby):
    return create_app(lobby.folder, lobby.policy, metrics=lambda: b"doorsight_up 1")


@pytest.fixture
def staged(tmp_path):
    staged = Staged(tmp_path / "state")
    yield staged
    staged.db.close()
