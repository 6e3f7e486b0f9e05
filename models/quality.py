"""How much a view of a face is worth for telling who it is."""

from dataclasses import dataclass

import cv2
import numpy as np

from models.alignment import frontalness, grey
from models.arrays import Floats, Pixels

# From here on, more pixels between the eyes and the mouth add nothing.
AMPLE_SPAN_PX = 36
# Fewer tell nobody apart. Raising it keeps poor faces out of profiles, and leaves more passers undescribed.
MIN_SPAN_PX = 10
# Below this a face is a smudge or a profile, and those resemble each other. Raising it trades as MIN_SPAN_PX does.
MIN_QUALITY = 0.1
# A face less frontal than this is worth nothing. Raising it trades likewise.
PROFILE = 0.25
# The distance between the eyes, in spans, that even a narrow face has from the front.
AMPLE_BREADTH = 0.75
# The standard deviation of grey levels, and the share of it in fine detail, from which more adds nothing.
AMPLE_CONTRAST, AMPLE_SHARPNESS = 12.0, 0.5
# A cover is judged only on a face this frontal and this large, since a turn or a blur misleads both cues.
COVER_FRONTAL, COVER_SPAN_PX = 0.6, 14
# The landmark networks know only bare faces, and score nearly all of them higher. Raising it takes beards for masks.
BARE_FIT = 0.85
# A part under this share of the skin's brightness is hidden. Raising it takes shadows for covers.
HIDDEN_LEVEL = 0.5
# Rows and columns in the left half of an aligned crop. The cheek is above any beard.
FOREHEAD, EYE, CHEEK = np.s_[26:40, 30:46], np.s_[46:62, 27:49], np.s_[72:84, 28:46]


@dataclass(frozen=True)
class Quality:
    span_px: float  # from between the eyes to the middle of the mouth; about 0.45 of a face's width
    frontal: float  # 0 to 1
    brightness: float  # mean grey level
    contrast: float
    sharpness: float

    @property
    def overall(self) -> float:
        """0 to 1; any one failing pulls it down."""
        size = min(1.0, self.span_px / AMPLE_SPAN_PX) if self.span_px >= MIN_SPAN_PX else 0.0
        clarity = min(1.0, self.contrast / AMPLE_CONTRAST) * min(1.0, self.sharpness / AMPLE_SHARPNESS)
        return float(size * max(0.0, self.frontal - PROFILE) / (1 - PROFILE) * clarity**0.5)


def assess(patch: Pixels, landmarks: Floats) -> Quality:
    """`patch` is the face in grey, about 32 pixels wide; `landmarks` are in the source's pixels."""
    brightness, contrast = (float(value[0, 0]) for value in cv2.meanStdDev(patch))
    detail = float(cv2.meanStdDev(cv2.Laplacian(patch, cv2.CV_16S))[1][0, 0])
    span_px = float(np.hypot(*(landmarks[0] + landmarks[1] - landmarks[3] - landmarks[4]))) / 2
    # A detector's landmarks crowd together on a profile, with the nose still between the eyes.
    breadth = float(np.hypot(*(landmarks[0] - landmarks[1]))) / max(AMPLE_BREADTH * span_px, 1.0)
    return Quality(span_px, min(frontalness(landmarks), breadth**2), brightness, contrast, detail / max(contrast, 1.0))


def is_covered(crop: Pixels, quality: Quality, fit_score: float) -> bool:
    """Whether something hides part of an aligned face, such as a mask, a scarf, dark glasses or a low cap.

    Either the landmark networks do not find the features that the detector expects, or one part is far darker than
    the skin beside it. That is a ratio, so skin tone does not count, and both halves must show it, so light from one
    side does not either.
    """
    if quality.frontal < COVER_FRONTAL or quality.span_px < COVER_SPAN_PX:
        return False
    levels = grey(crop) + 4.0
    halves = np.stack([levels, levels[:, ::-1]])
    forehead, eye, cheek = (np.quantile(halves[:, *part], (0.5, 0.75), axis=(1, 2)) for part in (FOREHEAD, EYE, CHEEK))
    pairs = (eye, cheek), (forehead, cheek), (cheek, forehead)
    return fit_score < BARE_FIT or any((part[1] < HIDDEN_LEVEL * skin[0]).all() for part, skin in pairs)
