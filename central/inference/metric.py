"""The site's own metric, and how much each view of a face is worth under it."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve, cholesky, solve_triangular
from scipy.sparse import csr_array

from central.inference.arrays import NOBODY, Bools, Floats, Ints, batches, members, spread_out, take, unit
from central.inference.parameters import Limit
from central.inference.scene import Faces, Grouping

# A person's faces are judged by a fit to the other folds of people, so that a wrong label cannot confirm itself.
FOLDS = 8
# Added to the variation's mean eigenvalue, the first always and the second in step with dimensions over faces.
# Raising them keeps the descriptor's own metric for longer; lowering them fits noise.
RIDGE, RIDGE_FOR_FEW = 0.3, 0.5
VIEW_RIDGE = 4.0  # likewise, for what a view is worth
COVERED_PART = 0.15  # raising it lets everyone in a cap resemble the holder who usually wears one
COVERED_LOSS = 0.35  # the share of its reliability that a covered face loses, until the site has seen some
COHORT = 128  # templates that stand for faces at large
RELIABILITY_RANGE = (0.1, 0.97)


@dataclass(frozen=True)
class Metric:
    """Whitens how one person's face varies between doors, days and lights."""

    mean: Floats  # (dimensions,)
    whitener: Floats  # (dimensions, dimensions)

    def project(self, vectors: Floats) -> Floats:
        return (vectors.astype(np.float32) - self.mean) @ self.whitener


class Views:
    """Each face's unit vector under the metric, as a byte a value: a large site's would not fit in memory otherwise."""

    def __init__(self, covered: Bools, dimensions: int) -> None:
        faces = len(covered)
        self.part: Floats = np.where(covered, COVERED_PART, 1)  # what each counts for in a template
        self._codes, self._step = np.zeros((faces, dimensions), np.int8), np.zeros((faces, 1), np.float32)
        self.reliability: Floats = np.zeros(faces)  # the cosine to expect with a perfect template of the same person

    @staticmethod
    def of(vectors: Floats, reliability: Floats, covered: Bools | None = None) -> "Views":
        views = Views(np.zeros(len(vectors), bool) if covered is None else covered, vectors.shape[1])
        views.put(np.arange(len(vectors)), vectors, reliability)
        return views

    def put(self, faces: Ints, vectors: Floats, reliability: Floats) -> None:
        step = np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-9) / 127
        self._codes[faces], self._step[faces], self.reliability[faces] = np.rint(vectors / step), step, reliability

    def __getitem__(self, faces: Ints | int) -> Floats:
        return np.multiply(self._codes[faces], self._step[faces], dtype=np.float32)


@dataclass(frozen=True)
class ViewModel:
    """Reliability is linear in a vector and its cues, so the site learns for itself which views are poor."""

    metric: Metric
    cohort: Floats  # (people, dimensions) some templates
    coefficients: Floats  # for the centred vector, the four cues, and 1

    def view(self, vectors: Floats, hints: Floats) -> tuple[Floats, Floats]:
        """Unit vectors under the metric, and their reliabilities."""
        centred = vectors.astype(np.float32) - self.metric.mean
        whitened = _normalised(centred @ self.metric.whitener)
        on_vector, on_cues, base = np.split(self.coefficients, [-5, -1])
        reliability = centred @ on_vector + _cues(centred, whitened, hints, self.cohort) @ on_cues + base
        return whitened, reliability.clip(*RELIABILITY_RANGE)


def plain_metric(faces: Faces) -> Metric:
    """Centring alone, for when no faces are grouped yet."""
    sample = faces.vectors[spread_out(np.flatnonzero(faces.usable), Limit.fitted_faces)]
    return Metric(sample.mean(axis=0, dtype=np.float32), np.eye(sample.shape[1], dtype=np.float32))


def fit_views(faces: Faces, grouping: Grouping, mean: Floats, out: Views) -> ViewModel:
    """Fill `out` with every face's view, and return the model for new faces. `mean` is that of all faces."""
    stride = 1 + int((grouping.person != NOBODY).sum()) // Limit.fitted_faces  # whole people: variation is within them
    chosen = (grouping.person != NOBODY) & (grouping.person % stride == 0)
    fitted = spread_out(np.flatnonzero(chosen), 2 * Limit.fitted_faces)
    sample = Grouping(grouping.person[fitted] // stride, grouping.weight[fitted].astype(np.float32))
    models = _fit_folds(faces.vectors[fitted].astype(np.float32), faces.hints(fitted), sample, mean)
    fold = np.full(len(faces), FOLDS)
    fold[fitted] = sample.person % FOLDS
    for model, own in zip(models, members(np.where(faces.usable, fold, NOBODY), FOLDS + 1), strict=True):
        for rows in batches(own, Limit.rows_at_once):
            out.put(rows, *model.view(faces.vectors[rows], faces.hints(rows)))
    return models[FOLDS]


def weighted_sums(vectors: Floats | Views, grouping: Grouping) -> Floats:
    """(people, dimensions)"""
    order = np.argsort(grouping.person, kind="stable")[np.count_nonzero(grouping.person == NOBODY) :]
    sums = np.zeros((grouping.count, vectors[order[:0]].shape[1]), np.float32)
    for faces in batches(order, Limit.rows_at_once):
        person = grouping.person[faces]
        weights = grouping.weight[faces].astype(np.float32), (person - person[0], np.arange(len(faces)))
        sums[person[0] : person[-1] + 1] += csr_array(weights) @ vectors[faces]
    return sums


def _fit_folds(vectors: Floats, hints: Floats, people: Grouping, mean: Floats) -> list[ViewModel]:
    """A model without each fold of people, and then one with them all."""
    size, fold = people.by_person(), people.person % FOLDS
    means = np.divide(weighted_sums(vectors, people), np.maximum(size, 1e-6)[:, None], dtype=np.float32)
    # The mean of people, not of faces: a guard in half of all frames would otherwise be the average face.
    mean = np.vstack([means[size > 0], mean]).mean(axis=0)
    variation = np.subtract(vectors, means[people.person])
    scatters = _products_without_each_fold(variation * np.sqrt(people.weight)[:, None], fold)
    freedom = np.maximum(size - 1, 0).sum()
    metrics = [Metric(mean, whitener) for whitener in _whiteners(scatters, freedom)]

    centred, whitened = vectors - mean, np.empty_like(vectors)
    for metric, own in zip(metrics, members(fold, FOLDS), strict=False):
        whitened[own] = _normalised(centred[own] @ metric.whitener)
    sums = weighted_sums(whitened, people)
    cohort = unit(sums[spread_out(np.flatnonzero(size > 0), COHORT)])
    cues = _cues(centred, whitened, hints, cohort)
    regressions = _regress_reliability(centred, cues, whitened, sums, people)
    return [ViewModel(metric, cohort, each) for metric, each in zip(metrics, regressions, strict=True)]


def _whiteners(scatters: list[Floats], freedom: float) -> list[Floats]:
    """Each is a small correction to the last, so that faces from different folds can be compared."""
    identity, whole = np.eye(len(scatters[-1]), dtype=np.float32), np.trace(scatters[-1])
    if freedom < 1 or whole < 1e-4 * freedom:
        return [identity] * len(scatters)
    ridge = float(RIDGE + RIDGE_FOR_FEW * len(identity) / freedom) * identity
    covariances = [scatter * (len(identity) / whole) + ridge for scatter in scatters]
    common = solve_triangular(cholesky(covariances[-1]), identity)
    return [solve_triangular(cholesky(common.T @ each @ common), common.T, trans="T").T for each in covariances]


def _cues(centred: Floats, whitened: Floats, hints: Floats, cohort: Floats) -> Floats:
    """(faces, 4): the box's two hints, the distance from the mean face, and the likeness to faces at large.

    A blurred or covered face is little like or unlike anyone. Only the unlike side counts, since a face's own
    template would set members apart from strangers.
    """
    unlike = np.minimum(whitened @ cohort.T, 0)
    at_large = np.sqrt(np.einsum("ij,ij->i", unlike, unlike) / max(len(cohort), 1))
    return np.column_stack([hints, np.sqrt(np.einsum("ij,ij->i", centred, centred)), at_large]).astype(np.float32)


def _regress_reliability(
    centred: Floats, cues: Floats, whitened: Floats, sums: Floats, people: Grouping
) -> list[Floats]:
    """Ridge regressions of each face's cosine with the rest of its person, scaled up for how few the rest are."""
    weight, others = people.weight, sums[people.person] - people.weight[:, None] * whitened
    size = np.maximum(take(people.by_person(), people.person, 0) - weight, 0)
    product = np.einsum("ij,ij->i", whitened, others)
    agreement = np.clip((weight @ product + 0.5) / (weight @ size + 1), 0.05, 0.95)  # of two faces of one person
    of_others = np.sqrt(size * agreement / (size * agreement + 1 - agreement))
    cosine = product / np.maximum(np.sqrt(np.einsum("ij,ij->i", others, others)), 1e-6)

    prior = np.array([0, -COVERED_LOSS * np.sqrt(agreement), 0, 0])
    count = len(cues) + 1e-9
    middle = cues.sum(axis=0) / count
    scale = 2 * np.sqrt(np.square(cues - middle).sum(axis=0) / count) + 1e-3
    # Among few people, the last two cues mostly say who helped to make the mean face, so they are held back.
    scale[2:] *= max(COHORT / max(people.count, 1), 1) ** 2
    residual = cosine - (np.sqrt(agreement) + cues @ prior) * of_others
    table = np.column_stack(
        [centred, np.column_stack([(cues - middle) / scale, np.ones(len(cues)), residual]).astype(np.float32)]
    )
    table[:, :-1] *= of_others[:, None]
    table *= np.sqrt(weight)[:, None]
    found = []
    for products in _products_without_each_fold(table, people.person % FOLDS):
        ridged = products[:-1, :-1] + VIEW_RIDGE * np.eye(len(products) - 1, dtype=np.float32)
        solved = cho_solve(cho_factor(ridged), products[:-1, -1])
        solved[-5:-1] /= scale
        solved[-1] += np.sqrt(agreement) - solved[-5:-1] @ middle
        solved[-5:-1] += prior
        found.append(solved.astype(np.float32))
    return found


def _products_without_each_fold(table: Floats, fold: Ints) -> list[Floats]:
    """tableᵀ table without each fold's rows in turn, and then with them all."""
    parts = [(rows := table[own]).T @ rows for own in members(fold, FOLDS)]
    whole = np.sum(parts, axis=0)
    return [*(whole - part for part in parts), whole]


def _normalised(vectors: Floats) -> Floats:
    vectors /= np.sqrt(np.maximum(np.einsum("ij,ij->i", vectors, vectors), 1e-18))[:, None]
    return vectors
