"""Turn cosines into likelihood ratios, from the site's own genuine and impostor scores."""

from dataclasses import dataclass

import numpy as np

from central.inference.arrays import Floats, spread_out, unit
from central.inference.metric import Metric
from central.inference.scene import Faces

# Degrees of freedom of the two Student distributions. Lower means heavier tails: look-alikes and bad views
# surprise less, and more evidence is needed for a link or an alert.
IMPOSTOR_FREEDOM, GENUINE_FREEDOM = 20, 10
# So many imagined scores, of a wide spread, keep a young site from trusting its first few.
PRIOR_SCORES, PRIOR_SPREAD = 3, 0.2
MIN_SIZE = 0.05
# Until a site has grouped some faces, one person's are taken to agree by this many impostor spreads.
GUESSED_SEPARATION = 4.5


@dataclass(frozen=True)
class Calibration:
    impostor_mean: float
    impostor_spread: float
    agreement: float  # the mean cosine of two faces of one person
    genuine_spread: float

    def genuine_mean(self, size: Floats) -> Floats:
        """A template of more faces lies nearer to its person, and so to that person's next face."""
        return _genuine_mean(self.agreement, size)

    def log_ratio(self, cosine: Floats, size: Floats) -> Floats:
        """log p(cosine | same person) - log p(cosine | different people), for templates of `size` faces."""
        mean = np.maximum(self.genuine_mean(size), self.impostor_mean)
        # Beyond these bounds the ratio of the tails would turn back.
        cosine = cosine.clip(self.impostor_mean - self.impostor_spread, mean + 2 * self.genuine_spread)
        genuine = _log_student(cosine - mean, self.genuine_spread, GENUINE_FREEDOM)
        impostor = _log_student(cosine - self.impostor_mean, self.impostor_spread, IMPOSTOR_FREEDOM)
        return np.where(size < MIN_SIZE, 0, genuine - impostor)


def guess_calibration(faces: Faces, metric: Metric) -> Calibration:
    """From arbitrary pairs of faces, nearly all of which are different people's."""
    vectors = unit(metric.project(faces.vectors[spread_out(np.flatnonzero(faces.usable), 300)]))
    low, middle, high = np.quantile(vectors @ vectors.T, (0.16, 0.5, 0.84)).tolist()
    # The upper side is the one that matters, but among few people it holds their own pairs too.
    spread = max(middle - low, min(high - middle, 1.5 * (middle - low)), 1 / np.sqrt(vectors.shape[1]).item())
    return Calibration(middle, spread, min(max(middle, 0) + GUESSED_SEPARATION * spread, 0.9), spread)


def fit_calibration(impostor: Floats, genuine: Floats, size: Floats, weight: Floats) -> Calibration:
    """From impostor cosines, and cosines that are genuine with chance `weight`, against templates of `size`."""
    impostor_mean = float(impostor.sum() / (len(impostor) + PRIOR_SCORES))
    weight = np.where(size < MIN_SIZE, 0, weight)
    low, high = 0.0, 1.0
    for _ in range(14):  # bisect for the agreement at which the residuals sum to nothing
        agreement = (low + high) / 2
        residual = genuine - _genuine_mean(agreement, size)
        low, high = (agreement, high) if weight @ residual > 0 else (low, agreement)
    impostor_spread = _spread(impostor - impostor_mean, np.ones(len(impostor)))
    return Calibration(impostor_mean, impostor_spread, agreement, max(_spread(residual, weight), impostor_spread))


def _genuine_mean(agreement: float, size: Floats) -> Floats:
    return agreement / np.sqrt(agreement + (1 - agreement) / np.maximum(size, MIN_SIZE))


def _spread(residual: Floats, weight: Floats) -> float:
    return float(np.sqrt((weight @ residual**2 + PRIOR_SCORES * PRIOR_SPREAD**2) / (weight.sum() + PRIOR_SCORES)))


def _log_student(residual: Floats, spread: float, freedom: int) -> Floats:
    density: Floats = -(freedom + 1) / 2 * np.log1p((residual / spread) ** 2 / (freedom - 2)) - np.log(spread)
    return density
