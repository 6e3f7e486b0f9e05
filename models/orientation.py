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
    pooled = np.stack([_pool(_edges(face.astype(np.float32)), cells, reach_cells=1) for face in faces])
    contrast = _pool(pooled.sum(1, keepdims=True), cells, reach_cells=2)
    return np.asarray(np.sqrt(pooled / (contrast + CONTRAST_FLOOR * contrast.mean((2, 3), keepdims=True) + 1e-3)))


def folded(channels: Floats) -> Floats:
    """The left half of (..., 8, cells, cells) channels plus that of their mirror image."""
    mirrored = channels[..., (DIRECTIONS // 2 - np.arange(DIRECTIONS)) % DIRECTIONS, :, ::-1]
    return np.asarray((channels + mirrored)[..., : channels.shape[-1] // 2])


def _edges(face: Floats) -> Floats:
    """(8, side − 2, side − 2). One face at a time stays in the processor's cache."""
    across, down = face[1:-1, 2:] - face[1:-1, :-2], face[2:, 1:-1] - face[:-2, 1:-1]
    edges = _TUNING @ np.array([across, down, np.sqrt(across * across + down * down)]).reshape(3, -1)
    return np.asarray(np.maximum(edges, 0, out=edges).reshape(DIRECTIONS, *across.shape))


def _pool(planes: Floats, cells: int, reach_cells: int) -> Floats:
    weights = tents(planes.shape[-1], cells, reach_cells)
    return np.asarray(weights @ planes @ weights.T)


@cache
def tents(side: int, cells: int, reach_cells: int = 1) -> Floats:
    """(cells, side) triangular weights, each row summing to 1."""
    offsets = (np.arange(side) + 0.5) * cells / side - (np.arange(cells)[:, None] + 0.5)
    weights = np.maximum(reach_cells - np.abs(offsets), 0)
    return np.asarray(weights / weights.sum(1, keepdims=True), np.float32)
