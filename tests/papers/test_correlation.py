import numpy as np
import pytest

from demo import orl
from evaluation.tracks import equal_error_rate, identification_rates
from models.alignment import grey_squares
from papers.correlation import (
    DESIGNS,
    descriptor_scores,
    identification_scores,
    match_vector,
    representative_subset,
)
from papers.correlation_baseline import C1, C2, lbp_images, ssim


def faces(person):
    return grey_squares(orl.people()[person], 32)


def test_a_subset_has_one_face_of_each_look_and_no_junk():
    junk = np.random.default_rng(0).integers(256, size=(32, 32), dtype=np.uint8)
    first, second = faces(0)[0], faces(0)[0][::-1]
    subset = representative_subset(np.stack([first] * 4 + [junk] + [second] * 4))
    np.testing.assert_array_equal(subset, [first, second])
    assert len(representative_subset(np.zeros((1, 32, 32), np.uint8))) == 1


@pytest.mark.parametrize("design", DESIGNS)
def test_each_filter_identifies_most_people_from_a_gallery(design):
    scores = identification_scores([faces(n)[:5] for n in range(10)], [faces(n)[5:] for n in range(10)], design)
    assert np.mean(scores.argmax(1) == range(10)) >= 0.6


def test_the_match_vector_breaks_where_the_person_changes():
    scores = descriptor_scores([faces(0)[:6], faces(0)[2:8], faces(0)[4:], faces(1)])
    assert match_vector(scores, [0, 1, 2, 3], threshold=8).tolist() == [True, True, False]


def test_lbp_sets_a_bit_for_each_neighbour_at_least_as_bright():
    assert lbp_images(np.array([[[6, 5, 2], [7, 6, 1], [9, 8, 7]]], np.uint8))[0, 1, 1] == 0b10001111


def test_ssim_equals_its_definition_window_by_window():
    def window(x, y):
        (x_variance, covariance), (_, y_variance) = np.cov(x.ravel(), y.ravel(), bias=True)
        above = (2 * x.mean() * y.mean() + C1) * (2 * covariance + C2)
        return above / ((x.mean() ** 2 + y.mean() ** 2 + C1) * (x_variance + y_variance + C2))

    a, b = faces(0)[:2]
    tiles = [np.s_[y : y + 8, x : x + 8] for y in range(0, 32, 8) for x in range(0, 32, 8)]
    expected = np.mean([window(a[tile], b[tile]) for tile in tiles])
    np.testing.assert_allclose(ssim(a[None], np.stack([a, b])), [[1, expected]], atol=1e-4)


def test_rates_on_a_worked_example():
    # The first probe is verified and first; the second is second; the third is first but under the impostor's 6.
    scores = np.array([[9, 1, 2], [6, 5, 1], [1, 2, 4]], np.float32)
    own = np.eye(3, dtype=bool)
    assert identification_rates(scores, own, ~own) == pytest.approx((1 / 3, 1 / 3, 2.5 / 3))


def test_equal_error_rate_of_apart_overlapping_and_tied_scores():
    assert equal_error_rate(np.arange(10, 20), np.arange(10)) == 0
    assert equal_error_rate(np.arange(6, 16), np.arange(10)) == pytest.approx(0.2)
    assert equal_error_rate(np.ones(5), np.ones(5)) == 1
