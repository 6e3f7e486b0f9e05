"""One descriptor for a track: a unit vector, and a correlation filter as its two running sums."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Protocol

import numpy as np

from models.arrays import Floats, Pixels, unit
from models.correlation import FilterSums, face_spectra, match, uotsdf
from models.errors import ModelError
from models.fourier import invert, transform
from models.orientation import DIRECTIONS
from models.texture import FILTER_CELLS, filter_channels, filter_vector, texture_vector

# Beside an embedding at 1. Raising it helps on small grey faces and hurts across years and large turns.
FILTER_WEIGHT = 0.5
# As a share of a track's best quality. Raising it keeps poor faces out, and leaves fewer to average.
USABLE_SHARE = 0.5
# ΣX travels as its inverse transform, which is real and needs only eight bits a value.
_PACKED = np.dtype(
    [
        ("count", "<u2"),
        ("step", "<f4"),
        ("planes", "i1", (DIRECTIONS, FILTER_CELLS, FILTER_CELLS)),
        ("power", "<f2", (FILTER_CELLS, FILTER_CELLS // 2 + 1)),
    ]
)


class Embeds(Protocol):
    def embed(self, crops: Sequence[Pixels]) -> Floats:
        """Aligned crops as (crops, values) unit vectors."""


@dataclass(frozen=True, eq=False)
class FaceDescription:
    vector: Floats
    filter: bytes


@dataclass(frozen=True)
class Describer:
    embedder: Embeds | None = None  # None: LSED stands beside the filter
    # Raising either steadies the vector a little, and costs time in proportion.
    most_faces: int = 8
    most_embedded: int = 3

    @property
    def colour(self) -> bool:
        return self.embedder is not None

    def describe(self, crops: Sequence[Pixels], qualities: Sequence[float]) -> FaceDescription:
        """Describe one person from aligned crops in time order, each with a quality that is higher for better."""
        faces = [crops[index] for index in representatives(qualities, self.most_faces)]
        channels = filter_channels(faces)
        if self.embedder is None:
            vector = texture_vector(faces, channels)
        else:
            embedded = self.embedder.embed([crops[index] for index in representatives(qualities, self.most_embedded)])
            vector = unit(np.concatenate([unit(embedded.sum(0)), FILTER_WEIGHT * filter_vector(channels)]))
        return FaceDescription(vector, pack_filter(FilterSums.of(face_spectra(channels))))


def representatives(qualities: Sequence[float], most: int) -> list[int]:
    """The best face of each of `most` stretches of a track, so that they differ in pose and light."""
    scores = np.asarray(qualities)
    usable = np.flatnonzero(scores >= USABLE_SHARE * scores.max())
    return [int(part[scores[part].argmax()]) for part in np.array_split(usable, min(most, len(usable)))]


def pack_filter(sums: FilterSums) -> bytes:
    planes = invert(sums.spectrum)
    step = max(np.abs(planes).max(), 1e-9) / 127
    return np.array((sums.count, step, np.rint(planes / step), sums.power / sums.count), _PACKED).tobytes()


def unpack_filters(filters: Sequence[bytes]) -> list[FilterSums]:
    if any(len(packed) != _PACKED.itemsize for packed in filters):
        raise ModelError(f"A packed filter has {_PACKED.itemsize} bytes. Run the same version on every box.")
    rows = np.frombuffer(b"".join(filters), _PACKED)
    spectra = transform(rows["planes"] * rows["step"][:, None, None, None])
    powers = rows["power"].astype(np.float32) * rows["count"][:, None, None]
    return [FilterSums(*parts) for parts in zip(rows["count"].tolist(), spectra, powers, strict=True)]


def filter_match(profile_filters: Sequence[bytes], probe_filters: Sequence[bytes]) -> Floats:
    """The PSR of each probe's filter against the one filter that all the profile's tracks make together."""
    template = uotsdf(reduce(add, unpack_filters(profile_filters)))
    return match(template, np.array([uotsdf(sums) for sums in unpack_filters(probe_filters)]))
