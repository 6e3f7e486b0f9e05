"""The correlation paper's measures, for each of its methods and the default one, with impostors counted."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from evaluation.compare import Stills, vector_scores
from formats.tables.header import Columns
from formats.tables.table import read_table
from models.arrays import Floats, Indices, Mask, Pixels
from offline.workers import Progress
from papers.correlation import DESIGNS, descriptor_scores, identification_scores, match_vector
from papers.correlation_baseline import baseline_scores
from protocol.errors import InputError

TRUTH = Columns({"track": ("track", "folder"), "person": ("person",), "recording": ("recording",)}, ("track", "person"))
FALSE_ACCEPTS = 0.01
GALLERIES = 10  # the paper averages ten runs
Identify = Callable[[Indices], Floats]  # scores every track against a gallery of these tracks


@dataclass(frozen=True)
class Truth:
    names: list[str]
    people: Indices  # (tracks,) a number for each
    recordings: Indices  # likewise. Tracks of one recording show the same walk, and are not compared.

    def paths(self) -> list[list[int]]:
        """Each person's tracks, in the table's order."""
        paths = defaultdict(list)
        for index, person in enumerate(self.people.tolist()):
            paths[person].append(index)
        return list(paths.values())

    def split(self, columns: Indices) -> tuple[Mask, Mask]:
        """Masks of the genuine and the impostor pairs of every track with those in `columns`."""
        counted = self.recordings[:, None] != self.recordings[columns]
        same = self.people[:, None] == self.people[columns]
        return counted & same, counted & ~same


def measure_tracks(
    stills: Stills, labels: Mapping[str, tuple[str, str]], progress: Progress
) -> list[dict[str, object]]:
    vectors = stills.vectors(lambda share: progress(0.5 * share))
    subsets = stills.subsets(lambda share: progress(0.5 + 0.2 * share))
    truth = _truth({name: label for name, label in labels.items() if name in vectors and name in subsets})
    random = np.random.default_rng(0)
    galleries = np.array([random.choice(path, GALLERIES) for path in truth.paths()]).T
    methods = _methods(np.stack([vectors[name] for name in truth.names]), [subsets[name] for name in truth.names])
    return [
        {"method": name, **_identification(identify, galleries, truth), **_matching(scores, truth)}
        for name, scores, identify in methods
    ]


def read_labels(path: Path, tracks: Mapping[str, object]) -> dict[str, tuple[str, str]]:
    """Each listed track's person and recording."""
    labels: dict[str, tuple[str, str]] = {}
    for row in read_table(path, TRUTH):
        if row["track"] not in tracks:
            raise InputError(f"{row.place}: no subfolder is named {row['track']!r}. Correct or remove the row.")
        label = row["person"], row["recording"] or f"/{row['track']}"
        if not row["person"] or labels.setdefault(row["track"], label) != label:
            raise InputError(f"{row.place}: {row['track']!r} needs one person. Correct or remove the row.")
    _truth(labels, f"{path}: ")
    return labels


def equal_error_rate(genuine: Floats, impostor: Floats) -> float:
    thresholds = np.append(np.sort(genuine), np.inf)
    missed = np.searchsorted(thresholds, thresholds) / len(genuine)
    accepted = 1 - np.searchsorted(np.sort(impostor), thresholds) / len(impostor)
    return float(np.maximum(missed, accepted).min())


def identification_rates(scores: Floats, genuine: Mask, impostor: Mask) -> tuple[float, float, float]:
    """DIR, VR and MRR of (probes, gallery) scores. A probe is verified if it passes, and identified if also first."""
    probes = genuine.any(1)
    own = scores[genuine]
    ranks = 1 + ((scores[probes] >= own[:, None]) & impostor[probes]).sum(1)
    verified = own >= _threshold(scores[impostor])
    return float((verified & (ranks == 1)).mean()), float(verified.mean()), float((1 / ranks).mean())


def _truth(labels: Mapping[str, tuple[str, str]], place: str = "") -> Truth:
    people, recordings = (
        np.unique([pair[side] for pair in labels.values()], return_inverse=True)[1] for side in (0, 1)
    )
    truth = Truth(list(labels), people, recordings)
    if not all(pairs.any() for pairs in truth.split(np.arange(len(labels)))):
        raise InputError(f"{place}two people are needed, one with faces in two recordings. Add tracks.")
    return truth


def _methods(vectors: Floats, subsets: Sequence[Pixels]) -> Iterator[tuple[str, Floats, Identify]]:
    """Each method's name, its (tracks, tracks) scores, and how it identifies."""

    def by_mean_psr(design: str, gallery: Indices) -> Floats:
        return identification_scores([subsets[index] for index in gallery], subsets, design)

    for name, scores in (("default", vector_scores(vectors)), ("lbp-ssim", baseline_scores(subsets, subsets))):
        yield name, scores, partial(np.take, scores, axis=1)
    for design in DESIGNS:
        yield design, descriptor_scores(subsets, design), partial(by_mean_psr, design)


def _identification(identify: Identify, galleries: Indices, truth: Truth) -> dict[str, float | None]:
    splits = [(gallery, *truth.split(gallery)) for gallery in galleries]
    rates = [identification_rates(identify(g), own, other) for g, own, other in splits if own.any() and other.any()]
    means = np.mean(rates, 0).round(3).tolist() if rates else [None] * 3
    return dict(zip(("dir", "vr", "mrr"), means, strict=True))


def _matching(scores: Floats, truth: Truth) -> dict[str, float]:
    genuine, impostor = truth.split(np.arange(len(scores)))
    threshold = _threshold(scores[impostor])
    walks = [list({truth.recordings[index]: index for index in path}.values()) for path in truth.paths()]
    matches = np.concatenate([match_vector(scores, walk, threshold) for walk in walks])
    rate = equal_error_rate(scores[genuine], scores[impostor])
    return {"matched": round(float(matches.mean()), 3), "equal_error_rate": round(rate, 3)}


def _threshold(impostor: Floats) -> float:
    """The least score that lets no more than FALSE_ACCEPTS of impostors through."""
    return float(np.nextafter(np.quantile(impostor, 1 - FALSE_ACCEPTS, method="higher"), np.float32(np.inf)))
