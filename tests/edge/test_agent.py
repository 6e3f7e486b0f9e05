import threading
from dataclasses import replace

import pytest

from cli.service.box import open_box
from cli.site import load_site
from demo.broker import free_port
from edge import agent
from edge.agent import Box, run_agent
from protocol.errors import InputError
from protocol.health import SourceHealth
from protocol.settings import Broker


class MuteCamera:
    """Claims to run, gives nothing, and then fails if given an error."""

    endless = True

    def __init__(self, error=None, state="running"):
        self.error = error
        self.state = state
        self.runs = 0
        self.stopped = False

    def batches(self, stop, bookmarks):
        self.runs += 1
        if self.error:
            raise self.error
        self.stopped = stop.wait()
        yield from ()

    def health(self):
        return SourceHealth(name="north", role="camera", state=self.state)


def box(tmp_path, *sources):
    return Box(name="lobby", broker=Broker(url=f"mqtt://127.0.0.1:{free_port()}"), state=tmp_path, sources=sources)


@pytest.mark.parametrize("state", ["running", "failing"])
def test_a_mute_camera_is_not_progress(monkeypatch, state):
    runner = agent.SourceRunner(MuteCamera(state=state), lambda *_: None)
    assert runner.progressing()
    monkeypatch.setattr(agent, "STALL_S", 0)
    assert not runner.progressing()


def test_bad_input_to_the_only_source_ends_the_agent_with_its_message(tmp_path):
    with pytest.raises(InputError, match="row 3"):
        run_agent(box(tmp_path, MuteCamera(InputError("row 3"))), threading.Event())


def test_sources_that_cannot_be_opened_do_not_stop_the_box(tmp_path, caplog):
    (tmp_path / "site.toml").write_text(f"""
        timezone = "UTC"
        box = "lobby"
        state = "state"
        models = "builtin"
        privacy.learn = "everyone"
        mqtt.url = "mqtt://127.0.0.1:{free_port()}"
        camera = [{{ name = "north", zone = "north", source = "absent", capture = "always" }}]
        [[signals]]
        source = "sql://"
        name = "panel"
        url_file = "absent"
        query = "SELECT id, time, card FROM events WHERE id > :after ORDER BY id"
    """)
    opened, healthy, stop = open_box(load_site(tmp_path), tmp_path, follow=True), MuteCamera(), threading.Event()

    def stop_once_both_are_reported():
        assert not healthy.stopped
        if "north has stopped" in caplog.text and "panel has stopped" in caplog.text:
            stop.set()

    with pytest.raises(InputError, match="absent"):
        run_agent(replace(opened, sources=[*opened.sources, healthy]), stop, alive=stop_once_both_are_reported)
    assert healthy.stopped


def test_a_crashed_source_is_reported_and_run_again_while_the_others_go_on(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(agent, "FIRST_PAUSE_S", 0.01)
    healthy, crashing, stop = MuteCamera(), MuteCamera(KeyError("secret")), threading.Event()

    def stop_at_the_third_run():
        assert not healthy.stopped
        if crashing.runs >= 3:
            stop.set()

    run_agent(box(tmp_path, healthy, crashing), stop, alive=stop_at_the_third_run)
    assert healthy.runs == 1
    assert "north has crashed with KeyError at agent.py" in caplog.text
    assert "secret" not in caplog.text
