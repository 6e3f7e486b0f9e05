from pathlib import Path

import pytest

from demo.folder import claim_folder, recording
from protocol.errors import InputError


@pytest.fixture
def used(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = claim_folder(None)
    with recording(folder):
        (folder / "front").mkdir()
        (folder / "front" / "clip.mp4").write_text("staged")
    return folder


def test_an_untouched_demo_folder_is_emptied_and_used_again(used):
    assert claim_folder(None) == used == Path("doorsight-demo")
    assert list(used.iterdir()) == []


@pytest.mark.parametrize("name", ["clip.mp4", "mine.mp4"])
def test_a_changed_or_added_file_is_never_deleted(used, name):
    (used / "front" / name).write_text("mine")
    assert claim_folder(None) == Path("doorsight-demo-2")
    with pytest.raises(InputError, match=name):
        claim_folder(used)
    assert (used / "front" / name).read_text() == "mine"


def test_a_folder_that_the_demo_never_wrote_is_refused(tmp_path):
    (tmp_path / "empty-but-mine").mkdir()
    with pytest.raises(InputError, match="did not write"):
        claim_folder(tmp_path)
