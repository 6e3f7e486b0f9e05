import pickle
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest

from models.alignment import TEMPLATE, align
from models.arrays import unit
from models.catalog import load_models, resolve_models
from models.embedder import Embedder
from models.errors import ModelError
from models.hub import PUBLISHED
from tests.models.folders import MANIFEST, embedder, model_folder


def picture(side):
    return cv2.resize(np.random.default_rng(0).integers(256, size=(9, 9, 3), dtype=np.uint8), (side, side))


def test_sface_gets_the_crop_and_the_pixels_that_opencv_gives_it(tmp_path):
    path, image = embedder(tmp_path / "sface.onnx"), picture(300)
    landmarks = (TEMPLATE * 1.1 + 80 + np.random.default_rng(0).normal(0, 3, (5, 2))).astype(np.float32)
    reference = cv2.FaceRecognizerSF.create(str(path), "")
    crop = reference.alignCrop(image, np.r_[np.zeros(4), landmarks.ravel(), 1].astype(np.float32)[None])
    assert cv2.absdiff(align(image, landmarks), crop).max() <= 1
    ours = Embedder(path, PUBLISHED.embedder).embed([align(image, landmarks)])
    np.testing.assert_allclose(ours, unit(reference.feature(crop)), atol=2e-3)


@pytest.mark.parametrize(("channels", "order"), [("rgb", [2, 1, 0]), ("bgr", [0, 1, 2])])
def test_a_folder_s_embedder_gets_pixels_as_its_manifest_says(tmp_path, channels, order):
    (model_folder(tmp_path) / "models.toml").write_text(MANIFEST.replace("rgb", channels))
    describer = load_models(pickle.loads(pickle.dumps(resolve_models(str(tmp_path))))).describer
    network = cv2.dnn.readNet(str(tmp_path / "embedder.onnx"))
    network.setInput(((picture(112)[..., order] - 127.5) / 128).transpose(2, 0, 1)[None].astype(np.float32))
    vector = describer.describe([picture(112)], [1]).vector
    np.testing.assert_allclose(unit(vector[:16]), unit(network.forward()[0]), atol=1e-4)
    assert np.linalg.norm(vector) == pytest.approx(1, abs=1e-5)


def test_the_name_follows_the_weights_and_preprocessing_and_not_the_place(tmp_path):
    (tmp_path / "first").mkdir()
    first = resolve_models(str(model_folder(tmp_path / "first"))).name
    copy = shutil.copytree(tmp_path / "first", tmp_path / "copy")
    assert resolve_models(str(copy)).name == first
    (copy / "models.toml").write_text(MANIFEST.replace("127.5", "0"))
    embedder(tmp_path / "first" / "embedder.onnx", values=8)
    assert len({first, *(resolve_models(str(choice)).name for choice in (copy, tmp_path / "first", "builtin"))}) == 4


def test_a_manifest_saved_on_windows_reads_the_same(tmp_path):
    name = resolve_models(str(model_folder(tmp_path))).name
    (tmp_path / "models.toml").write_text(MANIFEST, "utf-8-sig", newline="\r\n")
    assert resolve_models(str(tmp_path)).name == name


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        ("mean = 127.5", "", "`mean` is missing"),
        ("scale", "scal", "no setting `scal`"),
        ("128", "0", "`scale` must be a number with no quotes, above 0"),
        ("[embedder]", "[embedder", "line 3"),
        ("embedder.onnx", "absent.onnx", "absent.onnx: No such file"),
        ("[embedder]", f'sha256 = "{"0" * 64}"\n[embedder]', "detector.onnx: its SHA-256"),
        ("detector.onnx", "embedder.onnx", "embedder.onnx: not a YuNet"),
        ("detector.onnx", "models.toml", "models.toml: not a YuNet"),
        ("embedder.onnx", "detector.onnx", "detector.onnx: not an ONNX embedder"),
        ("embedder.onnx", "small.onnx", "small.onnx: not an ONNX embedder"),
        ("embedder.onnx", "empty.onnx", "empty.onnx: not an ONNX embedder"),
    ],
)
def test_a_faulty_folder_is_refused_with_the_cause(tmp_path, before, after, message):
    (model_folder(tmp_path) / "models.toml").write_text(MANIFEST.replace(before, after))
    embedder(tmp_path / "small.onnx", side=96)
    (tmp_path / "empty.onnx").touch()
    with pytest.raises(ModelError, match=message):
        load_models(resolve_models(str(tmp_path)))


def test_a_mistyped_choice_lists_the_choices():
    with pytest.raises(ModelError, match="auto, builtin, neural"):
        resolve_models("nueral")


def test_the_runtime_leaves_no_device_id_behind(tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    load = f"from models.catalog import *; load_models(resolve_models({str(model_folder(tmp_path))!r}))"
    subprocess.run([sys.executable, "-c", load], env={"HOME": str(home)}, check=True)
    assert {path.parent for path in home.rglob("*") if path.is_file()} == {home / ".cache/doorsight/graphs"}
