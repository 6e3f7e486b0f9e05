"""One correlation filter against 10,000 by PSR, beside batched `scipy.fft`.

Both sides get the same stored single-precision spectra and the same PSR code, on one thread.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import scipy.fft

from benchmarks.harness import Bench, Figure, cpu_s
from models.arrays import Floats, Spectra
from models.correlation import face_spectra, match, peak_to_sidelobe

SHAPES = {"32×32 grey": (1, 32, 32), "8 channels of 16×16": (8, 16, 16)}
FILTERS, REPEATS = 10_000, 9


def measure(bench: Bench) -> Iterator[Figure]:
    for name, shape in SHAPES.items():
        gallery = face_spectra(np.random.default_rng(0).standard_normal((FILTERS, *shape), np.float32))
        ours = partial(match, gallery[0], gallery)
        for baseline, batch in (("scipy.fft, one batch", FILTERS), ("scipy.fft, cache-sized batches", 128)):
            theirs = partial(_with_scipy, gallery[0], gallery, batch)
            np.testing.assert_allclose(ours(), theirs(), rtol=1e-3)
            ours_ms, theirs_ms = (1000 * cpu_s(work, REPEATS) for work in (ours, theirs))
            yield Figure(f"one filter against {FILTERS:,}, {name}", ours_ms, "CPU ms", baseline, theirs_ms)


def _with_scipy(template: Spectra, gallery: Spectra, batch: int) -> Floats:
    ratios = []
    for start in range(0, len(gallery), batch):
        products = gallery[start : start + batch] * template.conj()
        summed = products[:, 0] if len(template) == 1 else products.sum(1)
        ratios.append(peak_to_sidelobe(scipy.fft.irfft2(summed, overwrite_x=True)))
    return np.concatenate(ratios)
