import csv
import json

import cv2
import numpy as np
import pytest

from demo import orl
from evaluation.compare import vector_scores
from evaluation.tracks import equal_error_rate
from tests.services.processes import doorsight

PEOPLE = 8


def write_track(folder, images):
    folder.mkdir(parents=True)
    for number, image in enumerate(images):
        cv2.imwrite(str(folder / f"{number}.png"), image)


def read_scores(path):
    with path.open(newline="", encoding="utf-8") as file:
        return {(row["a"], row["b"]): float(row["score"]) for row in csv.DictReader(file)}


@pytest.fixture
def tracks(tmp_path):
    for person, part in np.ndindex(PEOPLE, 3):
        write_track(tmp_path / "tracks" / f"{person}-{part}", orl.people()[person][part::3])
    return tmp_path / "tracks"


@pytest.mark.parametrize(
    ("options", "most"), [([], 0.02), (["--cropped"], 0.02), (["--cropped", "--method=paper"], 0.3)]
)
def test_compare_tells_people_apart(tracks, tmp_path, options, most):
    result = doorsight("compare", tracks, "--models", "builtin", "--out", tmp_path / "scores.csv", *options)
    assert result.returncode == 0, result.stderr
    scores = read_scores(tmp_path / "scores.csv")
    same, other = ([score for (a, b), score in scores.items() if (a[0] == b[0]) == alike] for alike in (True, False))
    assert (len(same), len(other)) == (24, 252)
    assert equal_error_rate(np.array(same), np.array(other)) <= most


@pytest.mark.parametrize(("cosine", "low", "high"), [(0.7, 0.7, 0.9), (0.1, 0, 0.1)])
def test_two_tracks_alone_keep_a_meaningful_score(cosine, low, high):
    vectors = np.array([[1, 0], [cosine, (1 - cosine**2) ** 0.5]], np.float32)
    assert low < vector_scores(vectors)[0, 1] < high


def test_what_cannot_be_used_is_named_and_costs_no_other_result(tmp_path):
    tracks = tmp_path / "tracks"
    write_track(tracks / "=first, é", orl.people()[0][:2])
    write_track(tracks / "second", orl.people()[0][2:4])
    write_track(tracks / "wall", [np.full((96, 96), 200, np.uint8)])
    (tracks / "second" / "broken.jpg").write_text("not a picture")
    result = doorsight("compare", tracks, "--models", "builtin", "--out", tmp_path / "scores.csv")
    assert "broken.jpg: not an image" in result.stderr
    assert "wall: no face" in result.stderr
    assert list(read_scores(tmp_path / "scores.csv")) == [("'=first, é", "second")]


def test_a_folder_of_loose_images_is_refused_and_old_results_stay(tmp_path):
    write_track(tmp_path / "loose", orl.people()[0])
    (tmp_path / "scores.csv").write_text("earlier")
    result = doorsight("compare", tmp_path / "loose", "--models", "builtin", "--out", tmp_path / "scores.csv")
    assert (result.returncode, (tmp_path / "scores.csv").read_text()) == (2, "earlier")
    assert "two subfolders of images are needed" in result.stderr


def test_evaluate_sets_the_paper_s_methods_beside_the_default(tracks, tmp_path):
    (tmp_path / "truth.csv").write_text("track,person\n" + "".join(f"{t.name},{t.name[0]}\n" for t in tracks.iterdir()))
    result = doorsight("evaluate", "tracks", tracks, tmp_path / "truth.csv", "--cropped", "--models=builtin", "--json")
    rows = {row["method"]: row for row in json.loads(result.stdout)}
    assert set(rows) == {"default", "uotsdf", "mach", "sdf", "lbp-ssim"}
    assert rows["default"]["dir"] >= 0.95
    assert all(row["dir"] <= row["vr"] and row["mrr"] > 0.6 for row in rows.values())


def test_evaluate_names_the_row_of_an_unknown_track(tracks, tmp_path):
    (tmp_path / "truth.csv").write_text("track,person\n0-0,A\nabsent,B\n")
    result = doorsight("evaluate", "tracks", tracks, tmp_path / "truth.csv", "--models=builtin")
    assert result.returncode == 2
    assert "line 3: no subfolder is named 'absent'" in result.stderr
