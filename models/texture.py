"""The built-in vector: the correlation filter's channels, the head's outline and LSED, through a trained projection.

Each part is added to its mirror image, which cancels much of a sideways turn or light and halves the weights.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from models.alignment import grey_squares, inner_faces
from models.arrays import Floats, Pixels, unit
from models.lsed import BLOCK_PX, STEP_PX, Dictionary, block_textures, shipped_dictionary
from models.orientation import folded, orientation_channels, tents
from models.shipped import shipped

FILTER_CELLS = 16
LSED_PX, LSED_REGIONS = 64, 8
# Weights beside the filter's channels at 1. Raising the outline's trusts hair, and the background around it, more.
OUTLINE_WEIGHT, LSED_WEIGHT = 0.4, 0.04

_HALF_PX = (LSED_PX + BLOCK_PX) // 2
_DOWN, _ACROSS = ((side_px - BLOCK_PX) // STEP_PX + 1 for side_px in (LSED_PX, _HALF_PX))
# Overlapping regions over the blocks of a left half and then of a mirrored right half.
_SHARES = np.tile(np.kron(tents(_DOWN, LSED_REGIONS), tents(_ACROSS, LSED_REGIONS // 2)), 2)


def texture_vector(crops: Sequence[Pixels], channels: Floats) -> Floats:
    """One person's unit vector, from aligned crops and their `filter_channels`."""
    projection = shipped("projection")
    features = texture_features(crops, channels, shipped_dictionary("dictionary"), projection["word_axes"])
    return _projected(features, projection)


def filter_vector(channels: Floats) -> Floats:
    """The same from the filter's channels alone, to stand beside a neural embedding."""
    return _projected(filter_features(channels), shipped("filter-projection"))


def texture_features(crops: Sequence[Pixels], channels: Floats, dictionary: Dictionary, word_axes: Floats) -> Floats:
    """(crops, features). `word_axes` is (words, fewer), and shortens each region's histogram."""
    outline = filter_features(orientation_channels(grey_squares(crops, 34), 8))
    lsed = (folded_lsed(crops, dictionary) @ word_axes).reshape(len(crops), -1)
    return np.hstack([filter_features(channels), OUTLINE_WEIGHT * outline, LSED_WEIGHT * lsed])


def filter_features(channels: Floats) -> Floats:
    return unit(folded(channels).reshape(len(channels), -1))


def filter_channels(crops: Sequence[Pixels]) -> Floats:
    """(crops, 8, 16, 16): what a track's correlation filter is synthesized from."""
    return orientation_channels(inner_faces(crops, 80), FILTER_CELLS)


def folded_lsed(crops: Sequence[Pixels], dictionary: Dictionary) -> Floats:
    """(crops, regions, words) square roots of histograms."""
    return np.sqrt([dictionary.pooled(_half_textures(face), _SHARES) for face in inner_faces(crops, LSED_PX)])


def _half_textures(face: Pixels) -> Floats:
    return np.vstack([block_textures(view[:, :_HALF_PX]) for view in (face, face[:, ::-1])])


def _projected(features: Floats, projection: Mapping[str, Floats]) -> Floats:
    return unit(unit((features - projection["mean"]) @ projection["axes"]).sum(0))
