"""The correlation paper's re-identification as published: 32×32 grey faces, one filter a track, PSR as the score."""

from collections.abc import Callable, Sequence

import numpy as np

from models.arrays import Floats, Mask, Pixels, Spectra
from models.correlation import FilterSums, face_spectra, mach, match, sdf, uotsdf

SIDE_PX = 32
# A face stands for those that it correlates with at this PSR. Raising it keeps more faces of a track.
COVER_PSR = 12.0
# A face is junk if it is this much less like the rest than the median one. Raising it also drops turned faces.
JUNK_SHARE = 0.5

DESIGNS: dict[str, Callable[[Spectra], Spectra]] = {
    "uotsdf": lambda spectra: uotsdf(FilterSums.of(spectra)),
    "mach": lambda spectra: mach(FilterSums.of(spectra)),
    "sdf": sdf,
}


def representative_subset(faces: Pixels) -> Pixels:
    """The paper cites its selection without describing it. This drops junk, then covers the rest greedily by PSR."""
    spectra = _spectra(faces)
    ratios = np.stack([match(DESIGNS["uotsdf"](face[None]), spectra) for face in spectra])
    itself = np.eye(len(faces), dtype=bool)
    likeness = np.where(itself, 0, ratios).sum(1).clip(0)
    sound = likeness >= JUNK_SHARE * np.median(likeness)
    return faces[_greedy_cover(((ratios >= COVER_PSR) | itself) & sound & sound[:, None])]


def descriptor_scores(subsets: Sequence[Pixels], design: str = "uotsdf") -> Floats:
    """Section 4.4: (tracks, tracks), the PSR between the tracks' filters."""
    filters = np.stack([DESIGNS[design](_spectra(faces)) for faces in subsets])
    scores = np.zeros((len(filters), len(filters)), np.float32)
    for row, template in enumerate(filters):
        scores[row, row:] = scores[row:, row] = match(template, filters[row:])
    return scores


def identification_scores(gallery: Sequence[Pixels], probes: Sequence[Pixels], design: str = "uotsdf") -> Floats:
    """Section 4.2: (probes, gallery), the mean PSR of each probe's faces against each template."""
    spectra = _spectra(np.concatenate(probes))
    ratios = np.stack([match(DESIGNS[design](_spectra(faces)), spectra) for faces in gallery], 1)
    return track_means(ratios, probes)


def match_vector(scores: Floats, path: Sequence[int], threshold: float) -> Mask:
    """Algorithm 1's c: whether each track along a path through the cameras matches the one before it."""
    return np.asarray(scores[path[:-1], path[1:]] >= threshold)


def track_means(rows: Floats, tracks: Sequence[Pixels]) -> Floats:
    """Turn a row for each face into a row for each track."""
    counts = np.array([len(faces) for faces in tracks])
    return np.asarray(np.add.reduceat(rows, counts.cumsum() - counts) / counts[:, None], np.float32)


def _greedy_cover(covers: Mask) -> list[int]:
    chosen = []
    while covers.any():
        chosen.append(int(covers.sum(1).argmax()))
        covers = covers & ~covers[chosen[-1]]
    return sorted(chosen)


def _spectra(faces: Pixels) -> Spectra:
    return face_spectra(faces[:, None].astype(np.float32))
