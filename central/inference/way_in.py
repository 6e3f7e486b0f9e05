"""Learn from a camera's swipes which paths through its picture lead in."""

from dataclasses import dataclass

import numpy as np

from central.inference.arrays import Floats, batches, spread_out
from central.inference.parameters import Limit

SAMPLE = 256
# How far two paths may differ and be alike, as shares of the frame: in their movement, and in where they end.
MOVE_SCALE, PLACE_SCALE = 0.1, 0.25
# A path like none before is judged by its direction, as if so many had gone that way.
PRIOR_PATHS = 4
# A path leads in if it comes with a swipe over the second share of the usual rate, and does not under the first.
SWIPE_RATE_RANGE = (0.15, 0.45)


@dataclass(frozen=True)
class WayIn:
    shapes: Floats  # (paths, 5) of a sample of the camera's tracks
    swiped: Floats  # (paths,) the chance that each made a swipe

    @staticmethod
    def of(paths: Floats, swiped: Floats) -> "WayIn | None":
        """None until a few who have a path have swiped."""
        sample = spread_out(np.flatnonzero(np.isfinite(paths[:, 0])), SAMPLE)
        return WayIn(_shapes(paths[sample]), swiped[sample]) if swiped[sample].sum() >= PRIOR_PATHS else None

    def chance(self, paths: Floats) -> Floats:
        """That each track came in: how often tracks like it swipe, against how often those like a swiper's do."""
        chance, (low, high) = np.ones(len(paths)), SWIPE_RATE_RANGE
        alike = self._alike(self.shapes)
        usual = np.average(alike @ self.swiped / alike.sum(axis=1), weights=self.swiped)
        inwards = np.average(self.shapes[:, :3], axis=0, weights=self.swiped)
        for rows in batches(np.flatnonzero(np.isfinite(paths[:, 0])), Limit.rows_at_once):
            shapes = _shapes(paths[rows])
            # Where those who swipe barely move in the picture, every direction counts as theirs.
            progress = (shapes[:, :3] @ inwards + 0.25) / (inwards @ inwards + 0.25)
            alike = self._alike(shapes)
            rate = (alike @ self.swiped / usual + PRIOR_PATHS * progress.clip(0, 1)) / (alike.sum(axis=1) + PRIOR_PATHS)
            chance[rows] = ((rate - low) / (high - low)).clip(0, 1)
        return chance

    def _alike(self, shapes: Floats) -> Floats:
        halves = [np.vecdot(each, each) / 2 for each in (shapes, self.shapes)]
        alike: Floats = np.exp(shapes @ self.shapes.T - halves[0][:, None] - halves[1])  # a Gaussian kernel
        return alike


def _shapes(paths: Floats) -> Floats:
    return np.column_stack([(paths[:, 3:] - paths[:, :3]) / MOVE_SCALE, paths[:, 3:5] / PLACE_SCALE]).astype(float)
