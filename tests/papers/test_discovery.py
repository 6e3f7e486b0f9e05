import numpy as np
import pytest

from papers.discovery import (
    DominantSet,
    Features,
    PaperObservation,
    dominant_sets,
    salient_observations,
    similarity,
)


def test_weights_follow_equations_2_and_3_written_out():
    rng = np.random.default_rng(0)
    faces, cohort = rng.random((4, 3, 6)), rng.random((5, 3, 6))

    def raw(a, b):
        return sum(np.linalg.norm(a[region] - b[region]) for region in range(3))

    def weight(a, b):
        return 1 / (raw(a, b) / (sum(raw(a, c) for c in cohort) + sum(raw(b, c) for c in cohort)))

    expected = [[0 if i == j else weight(faces[i], faces[j]) for j in range(4)] for i in range(4)]
    np.testing.assert_allclose(similarity(faces, cohort), expected)


def test_two_copies_of_one_photo_have_a_finite_weight():
    weights = similarity(np.ones((2, 1, 3)), np.zeros((1, 1, 3)))
    assert 0 < weights[0, 1] < np.inf


def test_ids_seen_once_or_never_apart_are_not_observable():
    bags = [("a", "pair-1", "pair-2"), ("a", "once"), ("pair-1", "pair-2", "b"), ("b",)]
    assert salient_observations([PaperObservation(ids, ()) for ids in bags]) == {"a": [0, 1], "b": [2, 3]}


@pytest.mark.parametrize(("selector", "chosen"), [("top", [0, 3]), ("threshold", [0, 1]), ("fusion", [0, 1, 3])])
def test_selectors(selector, chosen):
    found = DominantSet("a", np.arange(4), np.array([7, 7, 9, 9]), np.array([0.6, 0.39, 0.001, 0.009]))
    assert np.flatnonzero(found.select(selector, tau=0.01)).tolist() == chosen


def test_the_face_that_recurs_is_found_in_every_bag():
    rng = np.random.default_rng(1)
    faces = rng.normal(size=(24, 2, 30))
    faces[::4] = faces[0] + 0.3 * rng.normal(size=(6, 2, 30))
    bags = [PaperObservation(["owner", f"stranger-{bag}"], range(4 * bag, 4 * bag + 4)) for bag in range(6)]
    (found,) = dominant_sets(bags, Features(faces, rng.normal(size=(32, 2, 30))))
    assert found.id == "owner"
    assert found.faces[found.select("top")].tolist() == [0, 4, 8, 12, 16, 20]
    assert found.participation.sum() == pytest.approx(1)
