import threading

import pytest

from demo.broker import free_port
from edge import agent
from edge.agent import Box, run_agent
from protocol.errors import InputError
from protocol.health import SourceHealth
from protocol.settings import Broker


class MuteCamera:
    """Claims to run, gives nothing, and then fails if given an error."""

    endless = True

    def __init__(self, error=None):
        self.error = error

    def batches(self, stop, bookmarks):
        if self.error:
            raise self.error
        stop.wait()
        yield from ()

    def health(self):
        return SourceHealth(name="north", role="camera", state="running")


def box(tmp_path, *sources):
    return Box(name="lobby", broker=Broker(url=f"mqtt://127.0.0.1:{free_port()}"), state=tmp_path, sources=sources)


def test_a_mute_camera_is_not_progress(monkeypatch):
    runner = agent.SourceRunner(MuteCamera(), lambda *_: None)
    runner.thread = threading.current_thread()
    assert runner.progressing()
    monkeypatch.setattr(agent, "STALL_S", 0)
    assert not runner.progressing()


def test_bad_input_to_the_only_source_ends_the_agent_with_its_message(tmp_path):
    with pytest.raises(InputError, match="row 3"):
        run_agent(box(tmp_path, MuteCamera(InputError("row 3"))), threading.Event())


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_crashed_source_ends_the_agent_so_that_it_is_restarted(tmp_path):
    with pytest.raises(RuntimeError, match="north has crashed"):
        run_agent(box(tmp_path, MuteCamera(), MuteCamera(KeyError())), threading.Event())
