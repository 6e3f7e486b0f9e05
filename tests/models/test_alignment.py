import cv2
import numpy as np
import pytest

from demo import orl
from models.alignment import TEMPLATE, align, frontalness, moved, similarity
from models.cascade import Cascade
from models.landmarks import LandmarkFinder
from models.orientation import folded, orientation_channels
from models.stills import central_face, cropped_face

BOX = (4, 22, 84, 84)


def test_similarity_is_the_least_squares_fit():
    points = TEMPLATE[::-1] * 2 + np.random.default_rng(0).normal(0, 3, (5, 2))
    equations = np.array([row for x, y in points for row in ([x, -y, 1, 0], [y, x, 0, 1])])
    a, b, right, down = np.linalg.lstsq(equations, TEMPLATE.ravel())[0]
    np.testing.assert_allclose(similarity(points, TEMPLATE), [[a, -b, right], [b, a, down]], atol=1e-3)


@pytest.mark.parametrize("scale", [1, 2, 5])
def test_align_undoes_a_turn_and_a_scaling(scale):
    crop = cv2.GaussianBlur(cv2.resize(orl.people()[0][0], (112, 112)), (0, 0), 1.5)
    pose = cv2.getRotationMatrix2D((0, 0), 20, scale) + np.array([[0, 0, 10], [0, 0, 50 * scale]])
    restored = align(cv2.warpAffine(crop, pose, (200 * scale, 200 * scale)), moved(TEMPLATE, pose))
    assert cv2.absdiff(restored, crop)[4:-4, 4:-4].mean() < 1


def test_frontalness_falls_as_the_nose_moves_aside():
    turned = [TEMPLATE + np.outer([0, 0, 1, 0, 0], (shift, 0)) for shift in (0, 8, -20)]
    straight, slight, strong = map(frontalness, turned)
    assert straight > 0.99 > slight > 0.6 > strong


def test_an_edge_lands_in_the_channel_of_its_direction():
    y, x = np.mgrid[:34, :34]
    ramps = np.stack([128 + 2 * (x * np.cos(angle) + y * np.sin(angle)) for angle in np.arange(8) * np.pi / 4])
    assert orientation_channels(ramps, 4).mean((2, 3)).argmax(1).tolist() == list(range(8))


def test_folding_forgets_which_way_round_a_face_is():
    face = orl.people()[0][:1, :80, :80]
    plain, mirrored = (folded(orientation_channels(view, 16)) for view in (face, face[..., ::-1]))
    np.testing.assert_allclose(plain, mirrored, atol=1e-2)


def test_landmarks_follow_a_face_that_is_turned_dimmed_and_loosely_boxed():
    finder, pose = LandmarkFinder(), cv2.getRotationMatrix2D((46, 60), 12, 1.1)
    errors = []
    for album in orl.people():
        dim = cv2.warpAffine(album[0], pose, (100, 120), borderMode=cv2.BORDER_REPLICATE) // 4
        fit = finder.find(dim, (12, 14, 84, 84))
        errors.append(np.abs(fit.landmarks - moved(finder.find(album[0], BOX).landmarks, pose)).mean())
        assert fit.score > 0.9
    assert np.mean(errors) < 1.2


def test_blotches_and_blanks_are_not_faces():
    random, finder = np.random.default_rng(0), LandmarkFinder()
    blotches = [cv2.resize(random.integers(256, size=(n, n), dtype=np.uint8), (92, 112)) for n in range(3, 43)]
    assert np.mean([finder.find(image, BOX).score > 0.5 for image in blotches]) <= 0.05
    assert cropped_face(np.zeros((1, 1), np.uint8), finder) is None


def test_a_crop_from_brow_to_lip_gives_the_whole_head_s_landmarks():
    finder = LandmarkFinder()
    errors = [
        cropped_face(album[0, 36:100, 16:76], finder).landmarks
        + np.array([16, 36])
        - finder.find(album[0], BOX).landmarks
        for album in orl.people()[:12]
    ]
    assert np.abs(errors).mean() < 2


def test_the_central_face_wins_over_a_larger_one():
    scene = np.full((400, 640), 90, np.uint8)
    scene[:336, :276] = cv2.resize(orl.people()[1][0], None, fx=3, fy=3)
    scene[144:256, 290:382] = orl.people()[0][0]
    centre = central_face(scene, Cascade(), LandmarkFinder()).landmarks.mean(0)
    assert np.abs(centre - (336, 212)).max() < 12
