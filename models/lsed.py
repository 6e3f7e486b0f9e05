"""The Locally Sparse Encoded Descriptor (LSED). Equation numbers are the identity paper's."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from models.arrays import Floats, Pixels
from models.shipped import shipped

BLOCK_PX, STEP_PX, FREQUENCIES = 8, 2, 4
PAPER_LAYOUTS = ((64, 5), (96, 3))  # the side in pixels and in regions, for YaleB and for LFW
# In grey levels². Raising it keeps noise in flat blocks from being read as texture, and loses texture in shadow.
VARIANCE_FLOOR = 1.0


@dataclass(frozen=True)
class Dictionary:
    """A mixture of diagonal Gaussians over block textures."""

    weights: Floats  # (words,)
    means: Floats  # (words, 15)
    variances: Floats  # (words, 15)

    def likelihoods(self, textures: Floats) -> Floats:
        """w·p(y) for (blocks, 15) textures, as (blocks, words), up to a factor for each block."""
        logs = np.hstack([textures * textures, textures, np.ones_like(textures[:, :1])]) @ self._quadratic
        logs -= logs.max(1, keepdims=True)
        # Anything smaller would be a denormal number, which is many times slower to work with.
        return np.asarray(np.exp(np.maximum(logs, -30, out=logs), out=logs))

    def pooled(self, textures: Floats, shares: Floats) -> Floats:
        """Equation 1 for each block, averaged by (regions, blocks) shares: (regions, words)."""
        likelihoods = self.likelihoods(textures)
        return np.asarray((shares / np.einsum("ij->i", likelihoods)) @ likelihoods)

    @cached_property
    def _quadratic(self) -> Floats:
        constant = np.log(self.weights) - (self.means**2 / self.variances + np.log(self.variances)).sum(1) / 2
        return np.vstack([-0.5 / self.variances.T, (self.means / self.variances).T, constant]).astype(np.float32)


@cache
def shipped_dictionary(name: str) -> Dictionary:
    return Dictionary(**shipped(name))


def block_textures(face: Pixels) -> Floats:
    """(blocks, 15): the low DCT terms of each overlapping block of a grey image, at zero mean and unit variance."""
    windows = sliding_window_view(face.astype(np.float32), (BLOCK_PX, BLOCK_PX))[::STEP_PX, ::STEP_PX]
    terms = windows.reshape(-1, BLOCK_PX**2) @ _dct_basis()
    variance = np.vecdot(terms, terms) / BLOCK_PX**2
    return np.asarray(terms[:, : FREQUENCIES**2 - 1] / np.sqrt(variance + VARIANCE_FLOOR)[:, None])


def region_histograms(face: Pixels, dictionary: Dictionary, regions: int = 3) -> Floats:
    """The descriptor as published, over `regions` × `regions` parts of a grey square: (regions², words)."""
    return dictionary.pooled(block_textures(face), _region_shares(len(face), regions))


def cohort_histograms(side_px: int, regions: int) -> Floats:
    """(32, regions², 1024) for equation 3, in one of the PAPER_LAYOUTS. They are stored as scaled square roots."""
    histograms = shipped("paper-cohort")[f"{side_px}-{regions}"] ** 2
    return np.asarray(histograms / histograms.sum(2, keepdims=True))


@cache
def _dct_basis() -> Floats:
    """(64, 63) without the constant term, the 15 low terms first."""
    order = np.arange(BLOCK_PX)
    cosines = np.cos(np.pi * order[:, None] * (order + 0.5) / BLOCK_PX)
    cosines /= np.linalg.norm(cosines, axis=1, keepdims=True)
    high = np.maximum.outer(order, order).ravel() >= FREQUENCIES
    return np.asarray(np.kron(cosines, cosines)[np.argsort(high, kind="stable")[1:]].T, np.float32)


@cache
def _region_shares(side_px: int, regions: int) -> Floats:
    """(regions², blocks), each row summing to 1. A block belongs to the region that holds its centre."""
    centres = np.arange(0, side_px - BLOCK_PX + 1, STEP_PX) + BLOCK_PX / 2
    inside = centres * regions // side_px == np.arange(regions)[:, None]
    shares = inside / inside.sum(1, keepdims=True)
    return np.asarray(np.kron(shares, shares), np.float32)
