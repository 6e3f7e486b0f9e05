import numpy as np
import pytest
from scipy.fft import dctn
from scipy.special import softmax
from scipy.stats import norm

from demo import orl
from models.lsed import PAPER_LAYOUTS, VARIANCE_FLOOR, cohort_histograms, region_histograms, shipped_dictionary


def posterior(block, dictionary):
    texture = dctn((block - block.mean()) / np.sqrt(block.var() + VARIANCE_FLOOR), norm="ortho")[:4, :4].ravel()[1:]
    densities = norm.logpdf(texture, dictionary.means, np.sqrt(dictionary.variances)).sum(1)
    return softmax(np.log(dictionary.weights) + densities)


def test_histograms_equal_equation_1_block_by_block():
    face, dictionary = orl.people()[0][0, 40:64, 20:44], shipped_dictionary("dictionary")
    regions = [[] for _ in range(9)]
    for y, x in 2 * np.argwhere(np.ones((9, 9))):
        regions[(y + 4) // 8 * 3 + (x + 4) // 8].append(posterior(face[y : y + 8, x : x + 8] / 1.0, dictionary))
    np.testing.assert_allclose(region_histograms(face, dictionary), [np.mean(r, 0) for r in regions], atol=1e-4)


def test_a_blank_face_gives_proper_histograms():
    histograms = region_histograms(np.zeros((64, 64), np.uint8), shipped_dictionary("dictionary"), 5)
    np.testing.assert_allclose(histograms.sum(1), 1, atol=1e-4)


@pytest.mark.parametrize(("side_px", "regions"), PAPER_LAYOUTS)
def test_the_cohort_is_comparable_with_a_published_descriptor(side_px, regions):
    face = np.resize(orl.people()[0][0], (side_px, side_px))
    histograms = region_histograms(face, shipped_dictionary("paper-dictionary"), regions)
    assert cohort_histograms(side_px, regions).shape == (32, *histograms.shape) == (32, regions**2, 1024)
    np.testing.assert_allclose(cohort_histograms(side_px, regions).sum(2), 1, atol=1e-4)
