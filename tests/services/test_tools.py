"""inspect, record, replay, backup and restore against running services."""

import json
import stat
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import pytest
from msgspec.structs import replace

from central.operations.backup import restore_backup
from central.operations.corrections import Claim, correct
from central.store.database import open_store
from central.store.events import store_events
from cli.audited import open_audited
from edge.uplink import Uplink
from protocol.codec import encode
from protocol.connection import Connection, Message
from protocol.errors import InputError
from protocol.messages import VECTOR_DTYPE, Descriptor, Track
from protocol.receipts import Doubt, Receipt
from protocol.topics import topic
from replay.recording import create_recording, write_messages
from tests.brokers import wait_until
from tests.parcels import message, swipe, track
from tests.services.processes import ROOT, CentralService, Service, doorsight


def deliver(central, events):
    with Uplink("lobby", central.broker, central.folder / "outbox") as uplink:
        uplink.send("feed", events)
        uplink.drain()


def renewed(event):
    """The event as another model would describe it, with vectors of another length."""
    if not isinstance(event, Track) or not event.descriptor:
        return event
    vector = np.pad(np.frombuffer(event.descriptor.vector, VECTOR_DTYPE)[::-1], (8, 0))
    return replace(event, descriptor=Descriptor("renewed", vector.tobytes(), b""))


def test_inspect_decodes_filters_and_masks(central):
    command = [sys.executable, "-m", "cli", "inspect", "--config", central.config, "--json", "--box", "lobby"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert "Watching" in process.stderr.readline()
        with Connection(central.broker) as other:
            wait_until(lambda: other.publish(topic("garage", "signal"), encode(swipe(9)), confirm=True))
        deliver(central, [swipe(1, badge="card-4711"), track(2)])
        process.terminate()
        output = process.stdout.read()
    lines = [json.loads(line) for line in output.splitlines()]
    assert {(line["box"], line["kind"]) for line in lines} == {
        ("lobby", kind) for kind in ("signal", "track", "summary")
    }
    assert "card-4711" not in output and process.returncode == 0


def test_a_recording_gives_the_same_result_at_any_speed(tmp_path, central, launch, month):
    file = tmp_path / "traffic"
    recorder = launch(Service(tmp_path, "cli", "record", "--config", central.config, "--out", file))
    wait_until(lambda: "holds faces" in recorder.log)
    deliver(central, month.events)
    assert (recorder.stop(), central.stop(), stat.S_IMODE(file.stat().st_mode)) == (0, 0, 0o600)
    for speed in (0, 3):
        scratch = launch(CentralService(tmp_path / f"scratch-{speed}", central.broker))
        assert doorsight("replay", file, "--config", scratch.config, "--speed", speed).returncode == 0
        assert scratch.stop() == 0
        month.check_conclusions(scratch)


def test_replay_plays_doubts_and_all_of_a_cut_recording(tmp_path, central):
    file, verdict = tmp_path / "traffic", Receipt(session="", clock_s=0, doubts=(Doubt(100, 200),))
    messages = [
        Message(topic("lobby", "receipt"), encode(verdict), False, time.time()),
        *map(message, map(swipe, (1, 2))),
    ]
    with create_recording(file) as stream:
        write_messages(stream, messages, file)
        stream.truncate(stream.tell() - 5)
    result = doorsight("replay", file, "--config", central.config)
    assert (result.returncode, "cut off" in result.stderr) == (2, True)
    assert (central.names(), central.rows("SELECT box FROM doubts")) == (["s1"], [("lobby",)])


def test_restore_brings_back_all_but_those_erased_since(tmp_path, central, month):
    file, badge = tmp_path / "backup.db", min(month.links.values())
    deliver(central, month.events)
    central.conclusions()
    faces = central.rows("SELECT vector FROM vectors JOIN track_verdicts USING (track) WHERE badge = ?", badge)
    assert doorsight("backup", "--config", central.config, "--out", file).returncode == 0
    assert stat.S_IMODE(file.stat().st_mode) == 0o600 and faces[0][0] in file.read_bytes()
    assert doorsight("erase", badge, "--config", central.config).returncode == 0
    survivors = central.names()
    deliver(central, [swipe(1)])
    assert "in use" in doorsight("restore", file, "--config", central.config, "--replace").stderr
    central.kill()
    assert "--replace" in doorsight("restore", file, "--config", central.config).stderr
    assert "erasures applied: 1" in doorsight("restore", file, "--config", central.config, "--replace").stderr
    kept = b"".join(path.read_bytes() for path in central.state.rglob("*") if path.is_file())
    assert not any(vector in kept for (vector,) in faces)
    central.start()
    deliver(central, month.events)
    assert central.names() == survivors
    assert set(central.conclusions()[0].values()) == set(month.links.values()) - {badge}


@pytest.mark.parametrize("damage", [lambda whole: b"", lambda whole: b"text", lambda whole: whole[: len(whole) // 2]])
def test_restore_of_a_damaged_file_leaves_the_store_alone(tmp_path, damage):
    with closing(open_store(tmp_path / "state")) as db:
        store_events(db, "lobby", [swipe(1)], 0)
    whole = (tmp_path / "state" / "central.db").read_bytes()
    (tmp_path / "backup.db").write_bytes(damage(whole))
    with pytest.raises(InputError, match="damaged"):
        restore_backup(tmp_path / "backup.db", tmp_path / "state")
    assert (tmp_path / "state" / "central.db").read_bytes() == whole


def test_a_change_of_models_keeps_links_and_corrections_and_relearns(central, month):
    before, after = month.parts(2)
    deliver(central, before)
    links, _ = central.conclusions()
    denied = min(links)
    with open_audited(central.config) as context:
        correct(context, Claim("is-not", denied, links.pop(denied)))
    deliver(central, [renewed(event) for event in after])
    later, _ = central.conclusions()
    assert links.items() <= later.items() and denied not in later
    relearned = {name: badge for name, badge in later.items() if name in {event.name for event in after}}
    assert len(relearned.items() & month.links.items()) > 0.9 * max(len(relearned), len(month.links) / 2)
