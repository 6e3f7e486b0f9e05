from contextlib import closing

import pytest

from central.store.database import open_store
from cli.jobs.export import export_results
from protocol.errors import InputError
from tests.central.world import World, badge
from tests.cli.test_run import table


@pytest.fixture
def config(tmp_path):
    (tmp_path / "site.toml").write_text('timezone = "UTC"\nstate = "state"\n[privacy]\nlearn = "everyone"\n')
    return tmp_path / "site.toml"


def test_events_since_the_last_rebuild_are_taken_in_and_the_export_is_audited(config, tmp_path):
    world = World(noise=0.4).routine()
    with closing(open_store(tmp_path / "state")) as db:
        world.conclude(db)
        (late,) = world.enter(3)
        world.store(db)
        export_results(config, tmp_path / "out")
        assert [action for (action,) in db.execute("SELECT action FROM audit")] == ["export"]
    last = table(tmp_path / "out" / "tracks.csv")[-1]
    assert (last["track"], last["id"]) == (late.name, badge(3))


def test_a_missing_store_is_reported_and_not_created(config, tmp_path):
    with pytest.raises(InputError, match="no store"):
        export_results(config, tmp_path / "out")
    assert list(tmp_path.iterdir()) == [config]
