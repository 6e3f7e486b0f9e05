"""“Discovering Person Identity via Large-Scale Observations”, as published. Equation numbers are that paper's.

Where the paper is silent, the choice is this module's: the step limit T, and a floor under distances.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from central.inference.arrays import Bools, Ints
from central.inference.dominant import replicator
from central.inference.salience import salience
from models.arrays import Floats, Pixels
from models.catalog import ModelChoice
from models.lsed import PAPER_LAYOUTS, cohort_histograms, region_histograms, shipped_dictionary
from offline.stills import grey_faces
from offline.workers import Progress, map_over_cores

Selector = Literal["top", "threshold", "fusion"]
SELECTORS: tuple[Selector, ...] = ("top", "threshold", "fusion")
EPSILON, TAU = 1e-3, 1e-4  # section 5.2: the stopping criterion, and the threshold that gave the best F1
MAX_STEPS = 1000
# As a share of the cohort sum. It keeps two copies of one photo from having infinite weight.
DISTANCE_FLOOR = 1e-4
CROP_LAYOUT, PHOTO_LAYOUT = PAPER_LAYOUTS
FACES_A_JOB = 200


@dataclass(frozen=True)
class PaperObservation:
    ids: Collection[str]
    faces: Sequence[int]  # rows of the features


@dataclass(frozen=True)
class Features:
    faces: Floats  # (faces, regions, words)
    cohort: Floats  # (N_C, regions, words), of other people


@dataclass(frozen=True)
class DominantSet:
    """The faces of one ID's salient observations."""

    id: str
    faces: Ints
    observations: Ints  # of each face
    participation: Floats  # x_DS

    def select(self, selector: Selector, tau: float = TAU) -> Bools:
        """Section 4.3: which of the faces are taken for the ID's owner."""
        return self.strength(selector) > tau

    def strength(self, selector: Selector) -> Floats:
        """For each face, the τ below which it is selected."""
        order = np.argsort(-self.participation, kind="stable")
        top = np.zeros(len(order))
        top[order[np.unique(self.observations[order], return_index=True)[1]]] = np.inf
        # An observation with any face over τ has its top face among them, so fusion's fallback is a union.
        return {"top": top, "threshold": self.participation, "fusion": np.maximum(top, self.participation)}[selector]


def dominant_sets(
    observations: Sequence[PaperObservation], features: Features, only: Collection[str] | None = None
) -> Iterator[DominantSet]:
    """One for each observable ID that has a face to choose, or for each of `only` that does."""
    for name, salient in salient_observations(observations).items():
        members = [(face, number) for number in salient for face in observations[number].faces]
        if members and (only is None or name in only):
            faces, numbers = np.transpose(members)
            weights = similarity(features.faces[faces], features.cohort)
            yield DominantSet(name, faces, numbers, replicator(weights, EPSILON, MAX_STEPS))


def salient_observations(observations: Sequence[PaperObservation]) -> dict[str, list[int]]:
    """Section 4.1: the observations of each ID that is in two or more, and that no other ID shares them all with."""
    attended: dict[str, list[int]] = {}
    for number, observation in enumerate(observations):
        for name in sorted(set(observation.ids)):
            attended.setdefault(name, []).append(number)
    pairs = [(index, number) for index, numbers in enumerate(attended.values()) for number in numbers]
    if not pairs:
        return {}
    identity, seen_in = np.transpose(pairs)
    observable = salience(identity, seen_in, len(attended)).observable
    return {name: numbers for (name, numbers), kept in zip(attended.items(), observable, strict=True) if kept}


def similarity(faces: Floats, cohort: Floats) -> Floats:
    """Equations 2 and 3: weights (n, n) with no self-loops. The printed s_raw is d_raw."""
    to_cohort = raw_distances(faces, cohort).sum(1)
    normalised = raw_distances(faces, faces) / np.maximum(to_cohort[:, None] + to_cohort, 1e-12)
    weights: Floats = 1 / np.maximum(normalised, DISTANCE_FLOOR)
    np.fill_diagonal(weights, 0)
    return weights


def raw_distances(first: Floats, second: Floats) -> Floats:
    """d_raw (n, m): the Euclidean distance between corresponding regions, summed over regions."""
    a, b = (side.swapaxes(0, 1).astype(np.float64) for side in (first, second))
    squares = np.vecdot(a, a)[:, :, None] + np.vecdot(b, b)[:, None, :] - 2 * a @ b.swapaxes(1, 2)
    return np.asarray(np.sqrt(np.maximum(squares, 0)).sum(0))


def describe_as_published(
    paths: Sequence[Path], choice: ModelChoice, cropped: bool, progress: Progress
) -> tuple[Features, Bools]:
    """Section 4.2: each image's LSED, and whether it shows a face. `choice` serves only to find that face."""
    side_px, regions = CROP_LAYOUT if cropped else PHOTO_LAYOUT
    crops = grey_faces([[path] for path in paths], choice, cropped, side_px, lambda share: progress(share / 2))
    jobs = [crops[start : start + FACES_A_JOB] for start in range(0, len(crops), FACES_A_JOB)]
    cohort = cohort_histograms(side_px, regions)
    faces = np.zeros((len(paths), *cohort.shape[1:]), np.float32)
    parts = map_over_cores(partial(_histograms, regions), jobs, lambda share: progress((1 + share) / 2))
    for row, histograms in enumerate(histograms for part in parts for histograms in part):
        faces[row] = 0 if histograms is None else histograms
    return Features(faces, cohort), np.array([crop is not None for crop in crops], bool)


def _histograms(regions: int, crops: Sequence[Pixels | None], _: Progress) -> list[Floats | None]:
    dictionary = shipped_dictionary("paper-dictionary")
    return [None if crop is None else region_histograms(crop[0], dictionary, regions) for crop in crops]
