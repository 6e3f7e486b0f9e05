"""Planned, batched two-dimensional real transforms of square planes, on pyFFTW."""

import threading
from functools import cache, cached_property
from typing import Any

import numpy as np
import pyfftw

from models.arrays import Floats, Spectra

# A batch's buffers stay in the processor's second-level cache at this size.
BATCH_VALUES = 65_536


class Plans:
    """One thread's plans for one size. Fill a buffer, execute, and read the other before the next call."""

    def __init__(self, side: int, batch: int) -> None:
        self.planes: Floats = pyfftw.zeros_aligned((batch, side, side), np.float32)
        self.spectra: Spectra = pyfftw.zeros_aligned((batch, side, side // 2 + 1), np.complex64)

    # Estimated plans, unlike measured ones, leave the buffers alone and round the same way in every run.
    @cached_property
    def forward(self) -> Any:
        return pyfftw.FFTW(self.planes, self.spectra, axes=(1, 2), flags=["FFTW_ESTIMATE"])

    @cached_property
    def backward(self) -> Any:
        """Not normalised: its planes come out side² times too large. It destroys `spectra`."""
        return pyfftw.FFTW(self.spectra, self.planes, axes=(1, 2), direction="FFTW_BACKWARD", flags=["FFTW_ESTIMATE"])


def plans_for(side: int, count: int) -> Plans:
    """Plans whose batch suits `count` planes. Batches are powers of two, so that few plans are ever made."""
    batch = min(1 << (count - 1).bit_length(), max(BATCH_VALUES // side**2, 1))
    return _plans(threading.get_ident(), side, batch)


@cache
def _plans(thread: int, side: int, batch: int) -> Plans:
    return Plans(side, batch)


def transform(planes: Floats) -> Spectra:
    """(..., side, side) to (..., side, side / 2 + 1). The side is even."""
    side = planes.shape[-1]
    plans = plans_for(side, planes.size // side**2)
    return _in_batches(plans.forward, planes)


def invert(spectra: Spectra) -> Floats:
    side = spectra.shape[-2]
    plans = plans_for(side, spectra[..., 0, 0].size)
    return np.asarray(_in_batches(plans.backward, spectra) / side**2)


def _in_batches(plan: Any, values: Floats) -> Floats:
    source, target = plan.input_array, plan.output_array
    flat = values.reshape(-1, *source.shape[1:])
    result = np.empty((len(flat), *target.shape[1:]), target.dtype)
    for start in range(0, len(flat), len(source)):
        part = flat[start : start + len(source)]
        source[: len(part)], source[len(part) :] = part, 0
        plan.execute()
        result[start : start + len(part)] = target[: len(part)]
    return result.reshape(*values.shape[:-2], *target.shape[1:])
