"""Trains the projection: whiten how one person's photos vary, then keep the axes along which people differ most."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import eigh

from models.arrays import Floats, Pixels
from models.lsed import Dictionary
from models.texture import filter_channels, filter_features, folded_lsed, texture_features

WORD_AXES, VALUES, FILTER_VALUES = 48, 256, 128
# As a share of the mean variance. Raising it suits a smaller training set and removes less of pose and light.
RIDGE = 0.35


def train_projection(crops: Sequence[Pixels], people: Sequence[str], dictionary: Dictionary) -> dict[str, Floats]:
    histograms = folded_lsed(crops[::5], dictionary)
    scatter = np.cov((histograms - histograms.mean(0)).reshape(-1, histograms.shape[2]).T)
    word_axes = eigh(scatter)[1][:, -WORD_AXES:].astype(np.float32)
    features = np.vstack([texture_features([crop], filter_channels([crop]), dictionary, word_axes) for crop in crops])
    return {"word_axes": word_axes, "mean": features.mean(0), "axes": discriminant_axes(features, people, VALUES)}


def train_filter_projection(crops: Sequence[Pixels], people: Sequence[str]) -> dict[str, Floats]:
    features = np.vstack([filter_features(filter_channels([crop])) for crop in crops])
    return {"mean": features.mean(0), "axes": discriminant_axes(features, people, FILTER_VALUES)}


def discriminant_axes(features: Floats, people: Sequence[str], count: int) -> Floats:
    """(features, count), each axis weighted by the root of the share of its variance that lies between people."""
    labels = np.unique(people, return_inverse=True)[1]
    centres = np.stack([features[labels == label].mean(0) for label in range(labels.max() + 1)])
    within = np.cov((features - centres[labels]).T)
    ratios, axes = eigh(np.cov(centres.T), within + RIDGE * within.diagonal().mean() * np.eye(len(within)))
    return np.asarray(axes[:, -count:] * np.sqrt(ratios[-count:] / (1 + ratios[-count:])), np.float32)
