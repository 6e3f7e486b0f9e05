"""Small ONNX graphs with the inputs and outputs of the real models."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from models.yunet import OUTPUTS

MANIFEST = """[detector]
file = "detector.onnx"
[embedder]
file = "embedder.onnx"
channels = "rgb"
mean = 127.5
scale = 128
"""


def save(path, nodes, inputs, outputs, weights=()):
    def declared(shapes):
        return [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in shapes.items()]

    graph = helper.make_graph(nodes, path.stem, declared(inputs), declared(outputs), weights)
    onnx.save(helper.make_model(graph, ir_version=6, opset_imports=[helper.make_opsetid("", 11)]), path)
    return path


def embedder(path, side=112, values=16):
    """Random projections of the pixels. As in older exports, the weights are listed among the inputs."""
    weights = np.random.default_rng(0).normal(0, 0.01, (values, 3, side, side)).astype(np.float32)
    nodes = [
        helper.make_node("Conv", ["data", "weights"], ["sums"], kernel_shape=[side, side]),
        helper.make_node("Flatten", ["sums"], ["vector"]),
    ]
    inputs = {"data": [1, 3, side, side], "weights": weights.shape}
    return save(path, nodes, inputs, {"vector": [1, values]}, [numpy_helper.from_array(weights, "weights")])


def blind_detector(path):
    nothing = numpy_helper.from_array(np.zeros((1, 1, 1), np.float32))
    nodes = [helper.make_node("Constant", [], [name], value=nothing) for name in OUTPUTS]
    return save(path, nodes, {"input": [1, 3, 640, 640]}, dict.fromkeys(OUTPUTS, (1, 1, 1)))


def model_folder(folder):
    embedder(folder / "embedder.onnx")
    blind_detector(folder / "detector.onnx")
    (folder / "models.toml").write_text(MANIFEST)
    return folder
