import cv2
import numpy as np
import pytest
from onnx import helper, numpy_helper

from models.anchors import STRIDES
from models.cascade import Cascade
from models.detection import Face
from models.quality import MIN_QUALITY, assess
from models.yunet import MAX_OVERLAP, MIN_SCORE, YuNet
from tests.models.folders import save
from tests.scenes import Walk, draw_frame

HEADS = {"cls": 1, "obj": 1, "bbox": 4, "kps": 10}


def random_yunet(path):
    """YuNet's inputs and outputs at 640×640, with one random convolution behind each."""
    random, nodes, weights, outputs = np.random.default_rng(0), [], [], {}
    for stride in STRIDES:
        for head, values in HEADS.items():
            name, scored = f"{head}_{stride}", values == 1
            kernel = random.normal(0, 1 / (200 * stride), (values, 3, stride, stride))
            given = {"k": (kernel - kernel.mean((1, 2, 3), keepdims=True)).astype("f4"), "s": np.array([1, -1, values])}
            given["b"] = np.full(values, -1.0 if scored else 0.3, "f4")
            weights += [numpy_helper.from_array(array, key + name) for key, array in given.items()]
            nodes += [
                helper.make_node(
                    "Conv",
                    ["input", "k" + name, "b" + name],
                    ["c" + name],
                    strides=[stride] * 2,
                    kernel_shape=[stride] * 2,
                ),
                helper.make_node("Transpose", ["c" + name], ["t" + name], perm=[0, 2, 3, 1]),
                helper.make_node("Reshape", ["t" + name, "s" + name], ["r" + name]),
                helper.make_node("Sigmoid" if scored else "Identity", ["r" + name], [name]),
            ]
            outputs[name] = [1, (640 // stride) ** 2, values]
    return save(path, nodes, {"input": [1, 3, 640, 640]}, outputs, weights)


@pytest.mark.parametrize("size", [(640, 640), (320, 192), (333, 250)])
def test_yunet_agrees_with_opencv_at_any_size(tmp_path, size):
    path = random_yunet(tmp_path / "yunet.onnx")
    image = np.random.default_rng(1).integers(0, 256, (*size[::-1], 3), np.uint8)
    expected = cv2.FaceDetectorYN.create(str(path), "", size, MIN_SCORE, MAX_OVERLAP).detect(image)[1]
    rows = [[*face.box, *face.landmarks.ravel(), face.score] for face in YuNet(path).detect(image)]
    assert len(rows) > 3
    np.testing.assert_allclose(rows, expected, atol=0.01)


def test_yunet_takes_grey_and_finds_nothing_in_a_blank(tmp_path):
    assert YuNet(random_yunet(tmp_path / "yunet.onnx")).detect(np.zeros((5, 70), np.uint8)) == []


@pytest.mark.parametrize("search", [Cascade.detect, Cascade.propose])
def test_the_cascade_finds_a_face_and_nothing_in_a_blank(search):
    walk = Walk(0, 0, lane=0.3)
    x, y, height = walk.head(1)
    assert search(Cascade(), draw_frame([walk], 1))[0].centre == pytest.approx((x, y), abs=height / 5)
    assert search(Cascade(), np.zeros((60, 60), np.uint8)) == []


def test_a_placed_face_moves_its_box_and_landmarks_alike():
    face = Face((1, 2, 3, 4), 0.5, np.full((5, 2), (1, 2), np.float32)).placed(2, 10, 20)
    assert (face.box, face.landmarks[0].tolist()) == ((12, 24, 6, 8), [12, 24])


def test_quality_falls_with_blur_darkness_smallness_and_turning():
    patch = cv2.resize(cv2.cvtColor(draw_frame([Walk(0, 0)], 1)[105:185, 280:360], cv2.COLOR_BGR2GRAY), (32, 32))
    points = np.array([[38, 52], [74, 52], [56, 72], [42, 92], [71, 92]], np.float32)
    profile = points + np.outer([0, 0, 1, 0, 0], [30, 0])
    assert assess(patch, points).overall > 0.8
    assert assess(cv2.GaussianBlur(patch, (0, 0), 3), points).overall < 0.7
    assert assess(patch // 10, points).overall < 0.7
    assert max(assess(patch, points / 5).overall, assess(patch, profile).overall) < MIN_QUALITY
