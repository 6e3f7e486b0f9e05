"""Fits LSED's Gaussian dictionary by expectation-maximisation."""

import numpy as np
from numpy.random import Generator

from models.arrays import Floats, Pixels
from models.lsed import Dictionary, block_textures

BLOCKS_A_FACE = 100


def train_dictionary(faces: Pixels, words: int, random: Generator, rounds: int = 20) -> Dictionary:
    textures = np.concatenate([random.choice(block_textures(face), BLOCKS_A_FACE, replace=False) for face in faces])
    variances = np.tile(textures.var(0) / 4, (words, 1))
    dictionary = Dictionary(np.full(words, 1 / words), random.choice(textures, words, replace=False), variances)
    for _ in range(rounds):
        dictionary = _refit(dictionary, textures)
    return dictionary


def _refit(dictionary: Dictionary, textures: Floats) -> Dictionary:
    moments = np.zeros((len(dictionary.weights), 1 + 2 * textures.shape[1]))
    for part in np.array_split(textures, len(textures) // 512 + 1):
        likelihoods = dictionary.likelihoods(part)
        moments += likelihoods.T @ (np.hstack([np.ones_like(part[:, :1]), part, part**2]) / likelihoods.sum(1)[:, None])
    mass = moments[:, 0] + 1e-3
    means, squares = np.hsplit(moments[:, 1:] / mass[:, None], 2)
    return Dictionary(mass / mass.sum(), means, np.maximum(squares - means**2, 0.02))
