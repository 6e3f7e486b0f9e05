"""The built-in vector: LSED and the correlation filter's orientation channels, through a trained projection."""

from collections.abc import Sequence

import numpy as np

from models.alignment import inner_face
from models.arrays import Floats, Pixels, unit
from models.lsed import Dictionary, region_histograms, shipped_dictionary
from models.orientation import orientation_channels
from models.shipped import shipped


class TextureEmbedder:
    colour = False
    most_faces = 6

    def __init__(self) -> None:
        self._dictionary, self._projection = shipped_dictionary(), shipped("projection")

    def embed(self, crops: Sequence[Pixels]) -> Floats:
        features = texture_features(crops, self._dictionary)
        return unit((features - self._projection["mean"]) @ self._projection["axes"])


def texture_features(crops: Sequence[Pixels], dictionary: Dictionary) -> Floats:
    faces = np.stack([inner_face(crop) for crop in crops])
    lsed = np.sqrt(np.mean([region_histograms(face, dictionary, 4) for face in faces], 0))
    return np.concatenate([unit(lsed.ravel()), unit(orientation_channels(faces, 16).mean(0).ravel())])
