"""Score every pair of tracks, each a folder of stills."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from formats.atomic import replacing
from formats.csv_output import csv_cell, write_rows
from models.arrays import Floats, Pixels, unit
from models.catalog import ModelChoice
from offline.stills import Skipped, describe_stills, grey_faces
from offline.workers import Progress
from papers.correlation import SIDE_PX, descriptor_scores, representative_subset
from protocol.errors import InputError

# The tracks' mean is taken out as if this many more were at zero. Raising it adapts less to a small set.
PRIOR_TRACKS = 20
# A track is pooled with its nearest ones, each weighted by this power of its likeness. Raising the power helps
# where people have few tracks each, and gains less where they have many.
NEIGHBOURS, LIKENESS_POWER = 10, 4
# Every pair is a row, so this many make a table of 200 million.
MAX_TRACKS = 20_000


@dataclass(frozen=True)
class Stills:
    """Tracks by name, and how to read them."""

    tracks: Mapping[str, Sequence[Path]]
    choice: ModelChoice
    cropped: bool
    skipped: Skipped

    def __post_init__(self) -> None:
        if len(self.tracks) > MAX_TRACKS:
            raise InputError(f"{len(self.tracks):,} tracks are more than the limit of {MAX_TRACKS:,}. Split them up.")

    def vectors(self, progress: Progress) -> dict[str, Floats]:
        groups = list(self.tracks.values())
        return self._with_faces(describe_stills(groups, self.choice, self.cropped, progress, self.skipped))

    def subsets(self, progress: Progress) -> dict[str, Pixels]:
        """Each track's representative faces, for the paper's method."""
        groups = list(self.tracks.values())
        found = self._with_faces(grey_faces(groups, self.choice, self.cropped, SIDE_PX, progress, self.skipped))
        return {name: representative_subset(faces) for name, faces in found.items()}

    def _with_faces(self, results: Sequence[Floats | None]) -> dict[str, Floats]:
        found = {name: result for name, result in zip(self.tracks, results, strict=True) if result is not None}
        if len(found) < 2:
            fix = "Use upright images of faces, and give --cropped only if each is a tight crop."
            raise InputError(f"A face was found in {len(found)} of {len(results)} tracks, and two are needed. {fix}")
        for name in self.tracks:
            if name not in found:
                self.skipped(f"{name}: no face was found, so this track is left out.")
        return found


def score_tracks(stills: Stills, progress: Progress, *, as_published: bool) -> tuple[list[str], Floats]:
    """The names of the tracks that show a face, and their (tracks, tracks) scores."""
    found = stills.subsets(progress) if as_published else stills.vectors(progress)
    values = list(found.values())
    return list(found), descriptor_scores(values) if as_published else vector_scores(np.stack(values))


def vector_scores(vectors: Floats) -> Floats:
    """Cosines, after taking out what these tracks share (the camera, the light) and pooling near neighbours."""
    centred = unit(vectors - vectors.sum(0) / (len(vectors) + PRIOR_TRACKS))
    pooled = unit(np.concatenate([_pooled(part, centred) for part in np.array_split(centred, len(centred) // 500 + 1)]))
    return np.asarray(pooled @ pooled.T)


def write_scores(path: Path, names: Sequence[str], scores: Floats) -> None:
    """Names are made safe once each, which is several times faster than once a row."""
    cells = [csv_cell(name.encode(errors="backslashreplace").decode()) for name in names]
    with replacing(path) as stream:
        write_rows(stream, ("a", "b", "score"), ())
        for row, first in enumerate(cells, 1):
            pairs = zip(cells[row:], scores[row - 1, row:].tolist(), strict=True)
            stream.write("".join([f"{first},{second},{score:.4f}\r\n" for second, score in pairs]))


def _pooled(part: Floats, vectors: Floats) -> Floats:
    likeness = part @ vectors.T
    count = min(NEIGHBOURS + 1, len(vectors))  # a track is its own nearest neighbour
    nearest = np.argpartition(likeness, -count, axis=1)[:, -count:]
    weights = np.take_along_axis(likeness, nearest, 1).clip(0) ** LIKENESS_POWER
    return np.asarray(np.einsum("tn,tnv->tv", weights, vectors[nearest]))
