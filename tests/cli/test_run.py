import csv
import shutil
from datetime import datetime

import pytest

from models.catalog import FACES_ONLY
from tests.scenes import START, small_site
from tests.services.processes import doorsight

FILES = ["alerts.csv", "identities.csv", "report.html", "tracks.csv"]
PEOPLE = (0, 1, 2, 3, 4) * 2


def table(path):
    with path.open(newline="") as stream:
        return list(csv.DictReader(stream))


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture(scope="module")
def staged(tmp_path_factory):
    return small_site(tmp_path_factory.mktemp("site"), PEOPLE, days=2)


@pytest.fixture(scope="module")
def results(staged, tmp_path_factory):
    out = tmp_path_factory.mktemp("results") / "out"
    finished = doorsight("run", staged, "--out", out)
    assert finished.returncode == 0
    assert finished.stderr == f"doorsight: front: {FACES_ONLY}, since these models have no body detector.\n"
    return out


@pytest.fixture
def site(staged, tmp_path):
    return shutil.copytree(staged, tmp_path / "site")


@pytest.fixture
def short_site(tmp_path):
    return small_site(tmp_path / "site")


def test_faces_are_linked_to_the_badges_that_they_swiped(results):
    tracks = table(results / "tracks.csv")
    assert [track["id"] for track in tracks] == [f"{100 + person:05}" for person in PEOPLE * 2]
    assert 2 <= (datetime.fromisoformat(tracks[0]["time"]) - START).total_seconds() <= 4
    assert {row["state"] for row in table(results / "identities.csv")} == {"linked"}
    assert table(results / "alerts.csv") == []


def test_only_the_four_files_are_left_and_only_for_their_owner(results):
    assert {file.name: file.stat().st_mode & 0o777 for file in results.iterdir()} == dict.fromkeys(FILES, 0o600)
    assert results.stat().st_mode & 0o777 == 0o700


def test_bad_clips_are_named_and_the_rest_give_the_same_tables_as_before(site, results):
    whole = next((site / "front").iterdir()).read_bytes()
    bad = {"empty": b"", "not a video": b"time,id\n" * 99, "truncated": whole[: len(whole) // 2]}
    for day, content in enumerate(bad.values()):
        (site / "front" / f"2026-04-0{day + 1}_08-00-00.mp4").write_bytes(content)
    finished = doorsight("run", site, "--out", site / "out")
    assert finished.returncode == 2
    _, *faults = finished.stderr.splitlines()  # the first says that only faces are counted
    assert [cause in line for cause, line in zip(bad, faults, strict=True)] == [True] * 3
    assert "2026-04-02_08-00-00.mp4" in (site / "out" / "report.html").read_text()
    for name in ("tracks.csv", "identities.csv", "alerts.csv"):
        assert (site / "out" / name).read_bytes() == (results / name).read_bytes()


def test_only_ids_on_the_consent_list_are_learned(site):
    edit(site / "site.toml", "everyone", "listed")
    (site / "consents.csv").write_text("id,consent\n00100,yes\n00101,yes\n00102,no\n")
    assert doorsight("run", site, "--out", site / "out", "--consents", site / "consents.csv").returncode == 0
    assert {track["id"] for track in table(site / "out" / "tracks.csv")} == {"00100", "00101", ""}


def test_with_no_consent_list_it_says_why_nothing_is_learned(short_site):
    edit(short_site / "site.toml", "everyone", "listed")
    finished = doorsight("run", short_site, "--out", short_site / "out")
    assert finished.returncode == 0 and "--consents" in finished.stderr
    assert {row["state"] for row in table(short_site / "out" / "identities.csv")} == {"unlisted"}


def test_a_site_with_no_log_has_tracks_and_no_alerts(short_site):
    edit(short_site / "site.toml", '[[signals]]\nsource = "badges.csv"', "")
    assert doorsight("run", short_site, "--out", short_site / "out").returncode == 0
    assert [len(table(short_site / "out" / name)) for name in ("tracks.csv", "alerts.csv")] == [3, 0]


def test_the_papers_method_links_even_what_was_seen_twice(tmp_path):
    site = small_site(tmp_path, (0, 1, 0, 2))
    assert doorsight("run", site, "--out", site / "out", "--method", "paper").returncode == 0
    assert [track["id"] for track in table(site / "out" / "tracks.csv")] == ["00100", "", "00100", ""]


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("site.toml", 'source = "front"', 'source = "gone.mp4"', "gone.mp4: No such file"),
        ("site.toml", "capture", "captrue", "captrue"),
        ("site.toml", '"badges.csv"', '"gone.csv"', "gone.csv"),
        ("badges.csv", "front", "Main door", "'Main door'"),
        ("badges.csv", " 08:", " 10:", "2 h earlier"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(short_site, file, old, new, cause):
    edit(short_site / file, old, new)
    finished = doorsight("run", short_site, "--out", short_site / "out")
    assert finished.returncode == 2
    assert cause in finished.stderr and finished.stderr.count("\n") == 1
    assert not (short_site / "out").exists()
