"""The correlation paper's baseline: local binary pattern (LBP) images, compared by structural similarity (SSIM)."""

from collections.abc import Sequence

import numpy as np

from models.arrays import Floats, Pixels
from papers.correlation import track_means

WINDOW_PX = 8
NEIGHBOURS = ((0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0))  # clockwise from the top left
C1, C2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2


def lbp_images(faces: Pixels) -> Pixels:
    """Each pixel of (faces, side, side) becomes eight bits: which of its neighbours are at least as bright."""
    side, padded = faces.shape[-1], np.pad(faces, ((0, 0), (1, 1), (1, 1)), "edge")
    bits = [padded[:, top : top + side, left : left + side] >= faces for top, left in NEIGHBOURS]
    return np.packbits(bits, axis=0).squeeze(0)


def ssim(first: Pixels, second: Pixels) -> Floats:
    """(first, second): SSIM for every pair of images, averaged over 8×8 windows that tile them."""
    (means, offsets), (other_means, other_offsets) = _windows(first), _windows(second)
    variances, other_variances = (offsets**2).mean(2), (other_offsets**2).mean(2)
    covariances = offsets @ other_offsets.transpose(0, 2, 1) / WINDOW_PX**2
    means, other_means = means[:, :, None], other_means[:, None]
    brightness = (2 * means * other_means + C1) / (means**2 + other_means**2 + C1)
    structure = (2 * covariances + C2) / (variances[:, :, None] + other_variances[:, None] + C2)
    return np.asarray((brightness * structure).mean(0))


def baseline_scores(gallery: Sequence[Pixels], probes: Sequence[Pixels]) -> Floats:
    """(probes, gallery): the mean SSIM over all pairs of two tracks' faces, since LBP images cannot be merged."""
    known = lbp_images(np.concatenate(gallery))
    rows = np.stack([ssim(lbp_images(faces), known).mean(0) for faces in probes])
    return track_means(rows.T, gallery).T


def _windows(images: Pixels) -> tuple[Floats, Floats]:
    """Each window's mean, (windows, images), and its pixels less that mean, (windows, images, 64)."""
    across = images.shape[-1] // WINDOW_PX
    tiles = images.reshape(-1, across, WINDOW_PX, across, WINDOW_PX).transpose(1, 3, 0, 2, 4)
    pixels = tiles.reshape(across**2, len(images), -1).astype(np.float32)
    return pixels.mean(2), pixels - pixels.mean(2, keepdims=True)
