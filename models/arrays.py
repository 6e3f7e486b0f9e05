"""Array types, and the one normalisation that everything here shares."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# OpenCV's stubs do not carry element types, so these names say what is meant and the docstrings give shapes.
Pixels = NDArray[Any]  # uint8: (height, width) grey or (height, width, 3) BGR
Floats = NDArray[Any]  # float32
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
Spectra = NDArray[Any]  # complex64, as a real two-dimensional transform lays them out


def unit(vectors: Floats) -> Floats:
    """Scale the last axis to length 1. Zero stays zero."""
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    return np.asarray(vectors / np.maximum(lengths, 1e-12)[..., None])
