from contextlib import closing
from datetime import date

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


def test_a_period_limits_the_tables_and_gives_the_managers_report(config, tmp_path):
    world = World(noise=0.4).routine()
    world.now_s += 86_400
    (theft,) = world.enter(50, cards={50: badge(1)})
    with closing(open_store(tmp_path / "state")) as db:
        world.store(db)
    export_results(config, tmp_path / "after.html", since=date(2026, 9, 22))
    export_results(config, tmp_path / "out", since=date(2026, 9, 22))
    export_results(config, tmp_path / "before.html", until=date(2026, 9, 21))
    for name in ("tracks.csv", "alerts.csv"):
        assert [row["track"] for row in table(tmp_path / "out" / name)] == [theft.name]
    page = (tmp_path / "out" / "report.html").read_text()
    assert "1 entry at 2 doors raised 1 alert" in page and badge(1) not in page
    assert page == (tmp_path / "after.html").read_text()
    assert "72 entries at 2 doors raised no alert" in (tmp_path / "before.html").read_text()
    with pytest.raises(InputError, match="before it begins"):
        export_results(config, tmp_path / "out", date(2026, 9, 22), date(2026, 9, 21))


def test_a_missing_store_is_reported_and_not_created(config, tmp_path):
    with pytest.raises(InputError, match="no store"):
        export_results(config, tmp_path / "out")
    assert list(tmp_path.iterdir()) == [config]
