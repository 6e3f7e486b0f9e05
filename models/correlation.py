"""Correlation filters and their peak-to-sidelobe ratio (PSR). Equation numbers are the correlation paper's.

A face is (channels, side, side) planes: one channel of grey pixels in the paper, eight of orientation by default.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from models.arrays import Floats, Spectra, unit
from models.fourier import plans_for, transform

SIDELOBE_PX, PEAK_PX = 21, 5
# Raising it towards 1 sharpens the peak and makes the filter less tolerant of noise and pose.
UOTSDF_ALPHA = 0.9


def face_spectra(faces: Floats) -> Spectra:
    """Transform (faces, channels, side, side) planes, each face at zero mean and unit norm."""
    centred = faces - faces.mean((2, 3), keepdims=True, dtype=np.float32)
    return transform(unit(centred.reshape(len(faces), -1)).reshape(faces.shape))


@dataclass(frozen=True)
class FilterSums:
    """All that UOTSDF and MACH need of a set of faces. Adding two gives the sums of both sets."""

    count: int
    spectrum: Spectra  # ΣX, (channels, side, side / 2 + 1)
    power: Floats  # Σ|X|² over faces and channels, (side, side / 2 + 1)

    @classmethod
    def of(cls, spectra: Spectra) -> "FilterSums":
        return cls(len(spectra), spectra.sum(0), _power(spectra).sum((0, 1)))

    def __add__(self, other: "FilterSums") -> "FilterSums":
        return FilterSums(self.count + other.count, self.spectrum + other.spectrum, self.power + other.power)


def uotsdf(sums: FilterSums, alpha: float = UOTSDF_ALPHA) -> Spectra:
    """Equation 4, which is garbled in print: m / (αD + √(1 − α²)·C), with white noise for C and D at mean 1."""
    return np.asarray(sums.spectrum / sums.count / (alpha * sums.power / _mean_power(sums) + (1 - alpha**2) ** 0.5))


def mach(sums: FilterSums) -> Spectra:
    """Equations 5 and 6: m / (S + C), where S = D − |m|² is on the scale that puts D at mean 1."""
    scatter = sums.power - _power(sums.spectrum).sum(0) / sums.count
    return np.asarray(sums.spectrum / sums.count / (scatter / _mean_power(sums) + 1))


def sdf(spectra: Spectra, ridge: float = 1e-3) -> Spectra:
    """Equation 3 with every u at 1. Neighbouring frames make X⁺X nearly singular, hence the ridge."""
    side = spectra.shape[-2]
    weighted = (spectra * _multiplicity(side)).reshape(len(spectra), -1)
    gram = (weighted.conj() @ spectra.reshape(len(spectra), -1).T).real / side**2
    weights = np.linalg.solve(gram + ridge * np.eye(len(spectra)), np.ones(len(spectra)))
    return np.tensordot(weights.astype(np.float32), spectra, 1)


def match(template: Spectra, probes: Spectra) -> Floats:
    """Equations 1 and 2: the PSR of one filter against each of (probes, channels, side, side / 2 + 1) spectra."""
    plans, conjugate = plans_for(template.shape[-2], len(probes)), template.conj()
    ratios, batch = np.empty(len(probes), np.float32), len(plans.spectra)
    for start in range(0, len(probes), batch):
        part = probes[start : start + batch]
        _sum_products(part, conjugate, plans.spectra[: len(part)])
        plans.spectra[len(part) :] = 0
        plans.backward.execute()
        ratios[start : start + batch] = peak_to_sidelobe(plans.planes[: len(part)])
    return ratios


def peak_to_sidelobe(planes: Floats) -> Floats:
    """Equation 2 for (planes, side, side). The sidelobe is a window round the peak, less its centre, and wraps."""
    flat = planes.reshape(len(planes), -1)
    peaks = flat.argmax(1)
    masks = _sidelobe_masks(planes.shape[-1])
    sidelobes, size = masks[peaks], masks[0].sum()
    sidelobes *= flat
    mean = np.einsum("ij->i", sidelobes) / size
    variance = np.vecdot(sidelobes, sidelobes) / size - mean * mean
    return np.asarray((flat[np.arange(len(flat)), peaks] - mean) / np.sqrt(np.maximum(variance, 1e-20)))


@cache
def _sidelobe_masks(side: int) -> Floats:
    """(side², side²): for each place of the peak, 1 on its sidelobe."""
    apart = np.abs(np.subtract.outer(np.arange(side), np.arange(side)))
    apart = np.minimum(apart, side - apart)
    window, centre = (np.kron(apart <= width // 2, apart <= width // 2) for width in (SIDELOBE_PX, PEAK_PX))
    return np.asarray(window & ~centre, np.float32)


def _sum_products(probes: Spectra, conjugate: Spectra, out: Spectra) -> None:
    if len(conjugate) == 1:
        np.multiply(probes[:, 0], conjugate[0], out=out)
        return
    # A matrix product adds the channels up faster than `sum` does.
    products = np.multiply(probes, conjugate, dtype=np.complex64).reshape(len(probes), len(conjugate), -1)
    totals = out.reshape(len(probes), -1).view(np.float32)
    np.matmul(np.ones(len(conjugate), np.float32), products.view(np.float32), out=totals)


def _power(spectra: Spectra) -> Floats:
    return np.asarray(spectra.real**2 + spectra.imag**2)


def _mean_power(sums: FilterSums) -> float:
    side = len(sums.power)
    return max(float((sums.power * _multiplicity(side)).sum()) / side**2, 1e-12)


def _multiplicity(side: int) -> Floats:
    """How many columns of the full spectrum each stored column stands for."""
    return np.array([1, *[2] * (side // 2 - 1), 1], np.float32)
