"""Orientation channels: how much edge of each of eight signed directions lies in each cell of a face."""

from functools import cache

import numpy as np

from models.arrays import Floats, Pixels

DIRECTIONS = 8
_ANGLES = np.arange(DIRECTIONS) * 2 * np.pi / DIRECTIONS
# Applied to (dx, dy, magnitude), a row is positive only for gradients nearer its direction than the next one is.
_TUNING = np.stack([np.cos(_ANGLES), np.sin(_ANGLES), np.full(DIRECTIONS, -np.cos(_ANGLES[1]))], 1).astype(np.float32)
# A share of the face's mean contrast. Raising it mutes noise in flat skin and loses detail in shadow.
CONTRAST_FLOOR = 0.2


def orientation_channels(faces: Pixels, cells: int) -> Floats:
    """Turn (faces, side, side) grey pixels into (faces, 8, cells, cells), normalised for local contrast."""
    count, side = len(faces), faces.shape[-1] - 2
    pixels = faces.astype(np.float32)
    gradient = np.empty((count, 3, side, side), np.float32)
    across = np.subtract(pixels[:, 1:-1, 2:], pixels[:, 1:-1, :-2], out=gradient[:, 0])
    down = np.subtract(pixels[:, 2:, 1:-1], pixels[:, :-2, 1:-1], out=gradient[:, 1])
    np.sqrt(across * across + down * down, out=gradient[:, 2])
    edges = np.maximum(_TUNING @ gradient.reshape(count, 3, -1), 0).reshape(count, DIRECTIONS, side, side)
    pooled = _pool(edges, cells, reach_cells=1)
    contrast = _pool(pooled.sum(1, keepdims=True), cells, reach_cells=2)
    return np.asarray(np.sqrt(pooled / (contrast + CONTRAST_FLOOR * contrast.mean((2, 3), keepdims=True) + 1e-3)))


def folded(channels: Floats) -> Floats:
    """The left half of (..., 8, cells, cells) channels plus that of their mirror image."""
    mirrored = channels[..., (DIRECTIONS // 2 - np.arange(DIRECTIONS)) % DIRECTIONS, :, ::-1]
    return np.asarray((channels + mirrored)[..., : channels.shape[-1] // 2])


def _pool(planes: Floats, cells: int, reach_cells: int) -> Floats:
    weights = tents(planes.shape[-1], cells, reach_cells)
    return np.asarray(weights @ planes @ weights.T)


@cache
def tents(side: int, cells: int, reach_cells: int = 1) -> Floats:
    """(cells, side) triangular weights, each row summing to 1."""
    offsets = (np.arange(side) + 0.5) * cells / side - (np.arange(cells)[:, None] + 0.5)
    weights = np.maximum(reach_cells - np.abs(offsets), 0)
    return np.asarray(weights / weights.sum(1, keepdims=True), np.float32)
