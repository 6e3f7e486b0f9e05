import csv
import json
from collections import Counter

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from cli.commands.evaluate import app
from demo import orl
from evaluation.outcomes import Outcome
from evaluation.trials import draw_trials, read_trial
from protocol.errors import InputError


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    folder = tmp_path_factory.mktemp("people")
    for person, photos in enumerate(orl.people()[:8]):
        (folder / f"p{person}").mkdir()
        for number, photo in enumerate(photos):
            cv2.imwrite(str(folder / f"p{person}" / f"{number}.png"), photo)
    return folder


@pytest.fixture
def tables(people):
    """p5 is in all ten bags, and nobody else ever comes without them."""
    others = (0, 1, 2, 3, 4, 6, 7) * 3
    seen = [(bag, f"p{person}") for bag in range(10) for person in (others[2 * bag], 5, others[2 * bag + 1])]
    rows = [f"{bag},{name},\n{bag},,{name}/{bag}.png\n" for bag, name in seen]
    (people / "bags.csv").write_text("observation,id,face\n" + "".join(rows))
    (people / "truth.csv").write_text("face,id\n" + "".join(f"{name}/{bag}.png,{name}\n" for bag, name in seen))
    return people / "bags.csv", people / "truth.csv"


def test_the_area_under_the_roc_is_the_chance_that_a_genuine_face_outranks_an_impostor():
    rng = np.random.default_rng(0)
    genuine = rng.random(200) < 0.3
    strength = np.round(genuine + rng.normal(size=200))
    gaps = strength[genuine, None] - strength[~genuine]
    assert Outcome(genuine, genuine, strength).area() == pytest.approx(np.mean(np.sign(gaps)) / 2 + 0.5, abs=1e-4)


def test_drawn_trials_have_the_noise_that_they_claim_and_no_photo_twice(people):
    trials = draw_trials(people, 3, seed=0)
    assert len(trials) == 12
    for trial in trials:
        ((target, noise),) = trial.scored.items()
        attendance = Counter(name for bag in trial.bags for name in bag.ids)
        assert attendance.pop(target) == len(trial.bags) == 10
        assert max(attendance.values()) == round(10 * noise)
        assert len(trial.people) == sum(len(bag.faces) for bag in trial.bags)


def test_given_bags_score_only_observable_ids(tables):
    assert read_trial(*tables).scored.keys() == {"p5"}


def test_truth_about_an_unknown_face_is_refused(tables):
    tables[1].write_text("face,id\nother.png,p0\n")
    with pytest.raises(InputError, match=r"line 2.*other\.png"):
        read_trial(*tables)


def test_every_method_is_scored_and_plotted(tables, tmp_path):
    options = ["--cropped", "--models", "builtin", "--json", "--out", str(tmp_path)]
    result = CliRunner().invoke(app, ["evaluate", "bags", *map(str, tables), *options], catch_exceptions=False)
    f1 = {row["method"]: row["f1"] for row in json.loads(result.stdout)}
    assert len(f1) == 5 and f1["paper, top"] == f1["default, complete"] == 1
    assert all(cv2.imread(str(tmp_path / name)).std() > 0 for name in ("scores.png", "roc.png"))
    with (tmp_path / "tau.csv").open() as stream:
        recalls = [float(row["recall"]) for row in csv.DictReader(stream) if row["method"] == "paper, threshold"]
    assert len(recalls) == 6 and recalls == sorted(recalls, reverse=True)
