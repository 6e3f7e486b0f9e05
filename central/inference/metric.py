"""The site's own metric: whiten how one person's face varies between doors, days and lights."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.sparse import csr_array

from central.inference.arrays import Floats, Ints, spread_out, totals
from central.inference.scene import Faces, Grouping

# A face is scored by a metric fitted without its fold, so that a wrong label cannot confirm itself.
FOLDS = 8
MAX_FITTED_FACES = 24_000
# Added to the variation's mean eigenvalue, the first always and the second in step with dimensions over faces.
# Raising them keeps the descriptor's own metric for longer; lowering them fits noise.
RIDGE, RIDGE_FOR_FEW = 0.3, 0.5
CHUNK = 16_384


@dataclass(frozen=True)
class Metric:
    mean: Floats  # (dimensions,)
    whitener: Floats  # (dimensions, dimensions)

    def project(self, vectors: Floats) -> Floats:
        return (vectors.astype(np.float32) - self.mean) @ self.whitener


def plain_metric(faces: Faces) -> Metric:
    """Centring alone, for when no faces are grouped yet."""
    sample = faces.vectors[spread_out(np.flatnonzero(faces.usable), MAX_FITTED_FACES)]
    return Metric(sample.mean(axis=0, dtype=np.float32), np.eye(sample.shape[1], dtype=np.float32))


def fit_metrics(faces: Faces, grouping: Grouping, mean: Floats) -> tuple[Metric, list[Metric]]:
    """The metric of all grouped faces, and for each fold the metric of the faces outside it."""
    fitted = _sample(grouping)
    persons, person = np.unique(grouping.person[fitted], return_inverse=True)
    vectors, weight = faces.vectors[fitted].astype(np.float32) - mean, grouping.weight[fitted].astype(np.float32)
    folds = [
        _Moments.of(vectors[part], person[part], weight[part], len(persons))
        for part in (fitted % FOLDS == fold for fold in range(FOLDS))
    ]
    whole = _Moments.of(vectors, person, weight, len(persons))
    return Metric(mean, whole.whitener()), [Metric(mean, (whole - fold).whitener()) for fold in folds]


def weighted_sums(vectors: Floats, person: Ints, weight: Floats, count: int) -> Floats:
    """(count, dimensions). Vectors are widened a chunk at a time: a large site's do not fit twice in memory."""
    sums = np.zeros((count, vectors.shape[1]), np.float32)
    for first in range(0, len(vectors), CHUNK):
        rows = np.flatnonzero(person[first : first + CHUNK] >= 0)
        chosen = first + rows
        places = (person[chosen], np.arange(len(rows)))
        sums += csr_array((weight[chosen].astype(np.float32), places), shape=(count, len(rows))) @ vectors[
            chosen
        ].astype(np.float32)
    return sums


def _sample(grouping: Grouping) -> Ints:
    """Grouped faces. On a large site, those of every nth person, since variation shows only within a person."""
    grouped = np.flatnonzero(grouping.person >= 0)
    stride = min(1 + len(grouped) // MAX_FITTED_FACES, 1 + grouping.count // 500)
    return spread_out(grouped[grouping.person[grouped] % stride == 0], MAX_FITTED_FACES)


@dataclass(frozen=True)
class _Moments:
    products: Floats  # (dimensions, dimensions)
    sums: Floats  # (persons, dimensions)
    sizes: Floats  # (persons,)

    @staticmethod
    def of(vectors: Floats, person: Ints, weight: Floats, count: int) -> "_Moments":
        scaled = vectors * np.sqrt(weight)[:, None]
        return _Moments(scaled.T @ scaled, weighted_sums(vectors, person, weight, count), totals(person, weight, count))

    def __sub__(self, other: "_Moments") -> "_Moments":
        return _Moments(self.products - other.products, self.sums - other.sums, self.sizes - other.sizes)

    def whitener(self) -> Floats:
        present = self.sizes > 1e-3
        scaled = self.sums[present] / np.sqrt(self.sizes[present, None]).astype(np.float32)
        within = self.products - scaled.T @ scaled
        identity = np.eye(len(within), dtype=np.float32)
        freedom = np.maximum(self.sizes - 1, 0).sum()
        if freedom < 1 or np.trace(within) <= 1e-3 * np.trace(self.products):
            return identity
        ridge = RIDGE + RIDGE_FOR_FEW * len(within) / freedom
        covariance = (within * len(within) / np.trace(within) + ridge * identity).astype(np.float32)
        whitener: Floats = solve_triangular(cholesky(covariance), identity)
        return whitener
