import onnx
import pytest

from models.graph import prepared_graph


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    onnx.save(onnx.ModelProto(domain="first"), tmp_path / "model.onnx")
    return tmp_path / "model.onnx"


def load(path):
    """The prepared model's domain, and whether it had to be prepared."""
    calls = []

    def shout(model):
        calls.append(model)
        model.domain = model.domain.upper()

    return onnx.load_model_from_string(prepared_graph(path, shout)).domain, bool(calls)


def test_a_graph_is_prepared_once_and_again_when_its_file_changes(model):
    assert [load(model), load(model)] == [("FIRST", True), ("FIRST", False)]
    onnx.save(onnx.ModelProto(domain="second"), model)
    assert load(model) == ("SECOND", True)


def test_a_damaged_cache_is_made_again(model):
    load(model)
    (cached,) = model.parent.glob("cache/doorsight/graphs/*")
    cached.write_bytes(cached.read_bytes()[:-1])
    assert [load(model), load(model)] == [("FIRST", True), ("FIRST", False)]


def test_a_cache_that_cannot_be_written_is_done_without(model):
    (model.parent / "cache").touch()
    assert [load(model), load(model)] == [("FIRST", True)] * 2
