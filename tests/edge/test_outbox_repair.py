import random
import shutil
from contextlib import closing

import pytest

from edge.outbox import Outbox
from formats.salvage.pages import PAGE_BYTES
from protocol.codec import times_of
from protocol.messages import Coverage
from protocol.receipts import Doubt
from tests.edge.test_outbox import opened
from tests.parcels import coverage, swipe, track

SWIPES = [swipe(10 * number) for number in range(1, 150)]
TRACKS = [track(300 * number, thumbnail=random.Random(number).randbytes(9000)) for number in range(1, 5)]


def overwrite(file, page, content=bytes(PAGE_BYTES)):
    with file.open("r+b") as stream:
        stream.seek((page - 1) * PAGE_BYTES)
        stream.write(content)


def fill(outbox):
    outbox.add("camera", [*TRACKS, coverage(1500, source="north", role="camera")], None, live=False)
    outbox.add("reader", [*SWIPES, coverage(1500)], ("reader", "end"), live=False)


def drain(outbox):
    """Return the lost events, having checked that none was vouched for before central had a doubt about it."""
    arrived = []
    while rows := outbox.due(500, ()):
        arrived += map(opened, rows)
        outbox.settle([row.digest for row in rows], ())
    lost = []
    for role, events in (("swipe", SWIPES), ("camera", TRACKS)):
        vouching = [place for place, each in enumerate(arrived) if isinstance(each, Coverage) and each.role == role]
        earlier = arrived[: min(vouching, default=len(arrived))]
        doubts = [each for each in earlier if isinstance(each, Doubt)]
        for event in set(events).difference(earlier):
            assert not vouching or any(doubt.since_s <= times_of(event)[0] <= doubt.until_s for doubt in doubts)
            lost.append(event)
    return lost


@pytest.fixture
def full(tmp_path):
    with closing(Outbox(tmp_path / "full")) as outbox:
        fill(outbox)
    return tmp_path / "full" / "outbox.db"


@pytest.mark.parametrize("content", [bytes(PAGE_BYTES), random.Random(0).randbytes(PAGE_BYTES)], ids=["zeros", "noise"])
def test_any_one_bad_page_loses_only_its_own_events_and_doubts_them(full, tmp_path, content):
    losses = []
    for page in range(1, full.stat().st_size // PAGE_BYTES + 1):
        folder = shutil.copytree(full.parent, tmp_path / str(page))
        overwrite(folder / "outbox.db", page, content)
        with closing(Outbox(folder)) as outbox:
            losses.append(len(drain(outbox)))
            outbox.add("reader", [swipe(2000)], ("reader", "later"), live=False)
            assert outbox.health().waiting == 1
        assert [file.name for file in folder.iterdir()] == ["outbox.db"]
    assert losses[:3] == [0, 0, 0]  # the schema, and the root of the table of parcels
    assert 0 < max(losses) < 40


def test_with_half_of_the_file_gone_nothing_lost_is_vouched_for(full):
    pages = full.stat().st_size // PAGE_BYTES
    for page in [*range(2, pages // 2), pages - 3]:
        overwrite(full, page)
    with closing(Outbox(full.parent)) as outbox:
        assert 0 < len(drain(outbox)) < len(SWIPES)


def test_damage_under_a_running_box_keeps_what_was_still_in_the_log(full, caplog):
    with closing(Outbox(full.parent)) as outbox:
        outbox.add("other", [swipe(9000)], None, live=True)
        overwrite(full, full.stat().st_size // PAGE_BYTES - 4)
        assert swipe(9000) in map(opened, outbox.due(500, ()))
        assert len(drain(outbox)) == outbox.health().damaged > 0
    assert "Check this box's disk" in caplog.text
