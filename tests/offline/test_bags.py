import csv

import cv2
import numpy as np
import pytest

from demo import orl
from offline.bags import Bag, discover, read_bags
from protocol.errors import InputError
from tests.services.processes import doorsight


def simulated(missing):
    """Sixty bags, each of three regulars and two people seen once."""
    rng = np.random.default_rng(0)
    looks, bags, shown = rng.normal(size=(200, 128)), [], []
    for number in range(60):
        people = [*rng.choice(20, 3, replace=False), 20 + 2 * number, 21 + 2 * number]
        shown.append([person for person in rng.permutation(people) if rng.random() >= missing])
        bags.append(Bag(str(number), tuple(map(str, people)), tuple(shown[-1])))
    vectors = [looks[person] + rng.normal(size=128) for people in shown for person in people]
    return bags, vectors, shown


@pytest.mark.parametrize(("missing", "complete"), [(0, True), (0.2, False)])
def test_regulars_are_linked_and_people_seen_once_are_not(missing, complete):
    bags, vectors, shown = simulated(missing)
    links = discover(bags, vectors, complete=complete)
    assert all(link.id == str(shown[link.bag][link.face]) for link in links)
    assert 0.95 <= len(links) / sum(person < 20 for people in shown for person in people) <= 1


def test_bags_with_no_usable_face_give_no_links():
    bags, vectors, _ = simulated(0)
    assert discover(bags, [None] * len(vectors), complete=True) == []


@pytest.mark.parametrize(
    ("row", "message"), [("1,A,a.png", "either an ID or an image"), ("1,,gone.png", "no image"), ("1,A,", "needs rows")]
)
def test_a_bad_row_is_named(tmp_path, row, message):
    (tmp_path / "bags.csv").write_text(f"observation,id,face\n{row}\n")
    with pytest.raises(InputError, match=message):
        read_bags(tmp_path / "bags.csv")


@pytest.mark.parametrize("method", ["default", "paper"])
def test_the_command_finds_the_face_that_is_in_every_bag(tmp_path, method):
    rows = ["observation,id,face"]
    for bag in range(6):
        for person in (0, 1 + 2 * bag, 2 + 2 * bag):
            cv2.imwrite(str(tmp_path / f"{person}-{bag}.png"), np.roll(orl.people()[person][0], bag, axis=1))
            rows += [f"{bag},id{person},", f"{bag},,{person}-{bag}.png"]
    (tmp_path / "bags.csv").write_text("\n".join(rows))
    options = ["--cropped", "--complete", "--models", "builtin", "--method", method, "--selector", "top"]
    doorsight("discover", tmp_path / "bags.csv", "--out", tmp_path / "links.csv", *options)
    with (tmp_path / "links.csv").open() as file:
        assert list(csv.reader(file))[1:] == [["id0", str(bag), f"0-{bag}.png"] for bag in range(6)]


def test_the_result_never_replaces_the_table(tmp_path):
    (tmp_path / "a.png").touch()
    (table := tmp_path / "bags.csv").write_text(text := "observation,id,face\n1,A,\n1,,a.png\n")
    finished = doorsight("discover", table, "--out", table, "--models", "builtin")
    assert (finished.returncode, table.read_text()) == (2, text) and "another name" in finished.stderr
