import cv2
import numpy as np
import pytest

from demo import orl
from models.alignment import TEMPLATE, align
from models.cascade import Cascade
from models.landmarks import LandmarkFinder
from models.quality import assess, is_covered

# The rows of an aligned crop that each hides.
COVERS = {"nothing": slice(0), "scarf": slice(62, 112), "goggles": slice(42, 66), "hat": slice(0, 43)}


@pytest.fixture(scope="module")
def faces():
    """One framed photo of each person whom the cascade finds, with its landmarks."""
    photos = (cv2.copyMakeBorder(own[0], 30, 30, 30, 30, cv2.BORDER_REPLICATE) for own in orl.people())
    found = ((photo, Cascade().detect(photo)) for photo in photos)
    return [(photo, LandmarkFinder().find(photo, boxes[0].box).landmarks) for photo, boxes in found if boxes]


@pytest.mark.parametrize("gain", [1.0, 0.35])
@pytest.mark.parametrize("cover", COVERS)
def test_cloth_over_part_of_a_face_is_a_cover_in_any_light(faces, cover, gain):
    verdicts = []
    for seed, (photo, landmarks) in enumerate(faces):
        crop = align(photo, landmarks)
        cloth = cv2.resize(np.random.default_rng(seed).integers(15, 70, (12, 12), np.uint8), crop.shape)
        crop[COVERS[cover]] = cloth[COVERS[cover]]
        crop = cv2.convertScaleAbs(crop, alpha=gain)
        fit = LandmarkFinder().refine(crop, TEMPLATE)
        verdicts.append(is_covered(crop, assess(cv2.resize(crop, (32, 32)), TEMPLATE), fit.score))
    assert len(verdicts) > 10
    assert not any(verdicts) if cover == "nothing" else np.mean(verdicts) > 0.8
