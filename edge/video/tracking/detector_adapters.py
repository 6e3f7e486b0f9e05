"""Each detector's cheapest way to search a region for new faces and to find a known face again."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from edge.video.picture import Picture, around, brightened
from edge.video.tracking.face_tracklet import FaceTracklet
from models.alignment import align, similarity
from models.cascade import Cascade
from models.detection import Box, Detector, Face
from models.landmarks import BOX_TEMPLATE, LandmarkFinder


@dataclass(frozen=True)
class SearchPass:
    """One recurring search, of the picture scaled to `lines` along its shorter side."""

    lines: int
    # When the whole picture moves; less in proportion when part does. Raising it saves time and finds faces later.
    interval_s: float
    max_side: int = 0  # of a face in the scaled picture; 0 for any


class DetectorAdapter(Protocol):
    passes: Sequence[SearchPass]
    # Someone's best score must reach this. Raising it drops backs of heads and patterns, and dim or turned faces.
    sure_score: float

    def search(self, picture: Picture, region: Box, search_pass: SearchPass) -> list[Face]:
        """Rough boxes, for `confirm` to check."""

    def confirm(self, picture: Picture, expected: Face) -> list[Face]:
        """The faces close to where one is expected, with landmarks."""

    def accepts(self, tracklet: FaceTracklet) -> bool:
        """Whether a finished tracklet followed a real face."""


def adapter_for(detector: Detector) -> DetectorAdapter:
    return CascadeAdapter(detector) if isinstance(detector, Cascade) else NeuralAdapter(detector)


class NeuralAdapter:
    passes: Sequence[SearchPass] = (SearchPass(320, 0.4),)
    sure_score = 0.8
    # From here on no second opinion is asked. Raising it drops more profiles.
    CERTAIN_SCORE = 0.86
    # Enough for a covered face seen from the front. Raising it loses masks; backs of heads reach about 0.7.
    COVERED_SCORE = 0.76
    WINDOW_PX, WINDOW_SIDES = 96, 1.8

    def __init__(self, detector: Detector) -> None:
        self._detector = detector

    def search(self, picture: Picture, region: Box, search_pass: SearchPass) -> list[Face]:
        return self._detect(picture, region, search_pass.lines / picture.lines)

    def confirm(self, picture: Picture, expected: Face) -> list[Face]:
        region = around(expected, self.WINDOW_SIDES)
        # Cutting may add up to three pixels, which must not spill into another 32-pixel cell.
        return self._detect(picture, region, self.WINDOW_PX / (region[2] + 3))

    def accepts(self, tracklet: FaceTracklet) -> bool:
        """A head's back or side also gets a middling score, so the landmarks must then fit, unless it is covered."""
        score = tracklet.top_scores[0]
        return (
            score >= self.CERTAIN_SCORE
            or (score >= self.sure_score and any(shot.fit.score > 0.5 for shot in tracklet.shots))
            or (score >= self.COVERED_SCORE and tracklet.best_shots()[0].covered)
        )

    def _detect(self, picture: Picture, region: Box, zoom: float) -> list[Face]:
        window = picture.window(region, zoom, colour=True)
        return [window.to_picture(face) for face in self._detector.detect(window.image)]


class CascadeAdapter:
    """The cascade proposes; the landmark networks confirm and follow, since they cost less and bear turns."""

    passes: Sequence[SearchPass] = (SearchPass(200, 0.25), SearchPass(400, 1.0, max_side=42))
    sure_score = 0.95
    # Raising it lets go sooner of a face that is hidden or turns away.
    MIN_SCORE = 0.25
    # Windows of the cascade that must accept one aligned shot. Raising it drops folds of cloth, and turned faces.
    MIN_VOTES = 2
    WINDOW_PX, WINDOW_SIDES = 120, 2.0

    def __init__(self, cascade: Cascade) -> None:
        self._cascade, self._landmarks = cascade, LandmarkFinder()

    def search(self, picture: Picture, region: Box, search_pass: SearchPass) -> list[Face]:
        window = picture.window(region, search_pass.lines / picture.lines)
        # OpenCV passes over any window whose grey levels deviate by less than 10.
        return [
            window.to_picture(face) for face in self._cascade.propose(brightened(window.image), search_pass.max_side)
        ]

    def confirm(self, picture: Picture, expected: Face) -> list[Face]:
        window = picture.window(around(expected, self.WINDOW_SIDES), self.WINDOW_PX / self.WINDOW_SIDES / expected.side)
        fit = self._landmarks.find(window.image, window.to_window(expected).box)
        if fit.score < self.MIN_SCORE:
            return []
        placing = similarity(BOX_TEMPLATE - 0.5, fit.landmarks)
        side, (x, y) = float(np.hypot(*placing[0, :2])), placing[:, 2].tolist()
        return [window.to_picture(Face((x - side / 2, y - side / 2, side, side), fit.score, fit.landmarks))]

    def accepts(self, tracklet: FaceTracklet) -> bool:
        """The networks and the cascade are fooled by different things, so both must agree."""
        crops = (align(shot.surroundings, shot.landmarks) for shot in tracklet.shots)
        sure = tracklet.top_scores[0] >= self.sure_score
        return sure and any(self._cascade.votes(brightened(crop)) >= self.MIN_VOTES for crop in crops)
