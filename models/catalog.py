"""Which models to use (`resolve_models`, once) and loading them (`load_models`, in each process or thread)."""

import hashlib
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from models.cascade import Cascade
from models.descriptor import Describer
from models.detection import BodyDetector, Detector
from models.errors import ModelError
from models.manifest import EmbedderFile, ModelFile, read_manifest
from models.shipped import FOLDER, sha256

# Part of every model name. Raise it with any change to how pixels become a vector or a filter.
PREPROCESSING = 1
FACES_ONLY = "Only people who show a face are counted"


@dataclass(frozen=True)
class NeuralFiles:
    detector: Path
    embedder: Path
    settings: EmbedderFile
    body: Path | None = None


@dataclass(frozen=True)
class ModelChoice:
    name: str  # differs whenever descriptors would not be comparable
    setting: str  # what to write in site.toml to get this choice again
    explanation: str
    neural: NeuralFiles | None = None

    @property
    def counts_bodies(self) -> bool:
        return bool(self.neural and self.neural.body)


@dataclass(frozen=True)
class Models:
    name: str
    detector: Detector
    describer: Describer
    body_detector: BodyDetector | None = None  # None: only people who show a face are counted


def resolve_models(choice: str) -> ModelChoice:
    """Take auto, builtin, neural or a folder. Only auto and neural may use the network."""
    if choice == "builtin":
        name = _name("builtin", "dictionary", "projection", facts=())
        return ModelChoice(name, choice, f"Using the built-in models. {FACES_ONLY}.")
    if choice == "auto":
        return _best_available()
    if choice != "neural":
        return _from_folder(Path(choice).expanduser())
    try:
        return _published(may_download=True)
    except ModelError as error:
        raise ModelError(f"{error}. Choose builtin, or a folder with the files and a models.toml.") from error


def load_models(choice: ModelChoice) -> Models:
    if choice.neural is None:
        return Models(choice.name, Cascade(), Describer())
    from models.embedder import Embedder
    from models.runtime import blamed_on
    from models.yolox import Yolox
    from models.yunet import YuNet

    with blamed_on(choice.neural.detector, "a YuNet detector in ONNX form"):
        detector = YuNet(choice.neural.detector)
        detector.detect(np.zeros((32, 32), np.uint8))
    with blamed_on(choice.neural.embedder, "an ONNX embedder of 1×3×112×112 crops"):
        embedder = Embedder(choice.neural.embedder, choice.neural.settings)
    body_detector = None
    if choice.neural.body:
        with blamed_on(choice.neural.body, "a YOLOX detector in ONNX form"):
            body_detector = Yolox(choice.neural.body)
            body_detector.detect(np.zeros((32, 64), np.uint8))
    return Models(choice.name, detector, Describer(embedder), body_detector)


@cache
def shared_models(choice: ModelChoice) -> Models:
    """Loaded once in a process. For work on one thread only."""
    return load_models(choice)


def _best_available() -> ModelChoice:
    from models import hub

    try:
        return _published(may_download=not hub.failed_lately())
    except ModelError as error:
        advice = "The neural ones are more accurate, and count people who show no face; --models neural retries."
        return replace(resolve_models("builtin"), explanation=f"Using the built-in models: {error}. {advice}")


def _published(*, may_download: bool) -> ModelChoice:
    from models import hub
    from models.release import fetch_release

    models = hub.PUBLISHED.detector, hub.PUBLISHED.embedder
    detector, embedder = (hub.fetch(model, may_download=may_download) for model in models)
    try:
        body = fetch_release(hub.PUBLISHED.body, may_download=may_download) if hub.PUBLISHED.body else None
        explanation = "Using the neural models, YuNet, SFace and YOLOX, from the Hugging Face cache."
    except ModelError as error:
        body = None
        explanation = f"Using the neural face models, YuNet and SFace. {FACES_ONLY}: {error}. --models neural retries."
    files = NeuralFiles(detector, embedder, hub.PUBLISHED.embedder, body)
    name = _neural_name([str(model.sha256) for model in models], files.settings)
    return ModelChoice(name, "neural", explanation, files)


def _from_folder(folder: Path) -> ModelChoice:
    manifest = read_manifest(folder)
    name = _neural_name([_digest(folder, model) for model in (manifest.detector, manifest.embedder)], manifest.embedder)
    whole = folder.resolve()
    files = NeuralFiles(whole / manifest.detector.file, whole / manifest.embedder.file, manifest.embedder)
    explanation = f"Using the neural models in {folder}."
    if manifest.body is None:
        return ModelChoice(name, str(whole), f"{explanation} {FACES_ONLY}, since its models.toml has no [body].", files)
    _digest(folder, manifest.body)
    return ModelChoice(name, str(whole), explanation, replace(files, body=whole / manifest.body.file))


def _digest(folder: Path, model: ModelFile) -> str:
    path = folder / model.file
    try:
        digest = sha256(path)
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}. Correct `file` in {folder / 'models.toml'}.") from error
    if model.sha256 and model.sha256.lower() != digest:
        raise ModelError(f"{path}: its SHA-256 is {digest}, not the one in models.toml. Copy the file again.")
    return digest


def _neural_name(digests: list[str], settings: EmbedderFile) -> str:
    """The body detector is left out, since it has no part in a descriptor."""
    return _name("neural", "filter-projection", facts=(digests, settings.is_rgb, settings.mean, settings.scale))


def _name(family: str, *weights: str, facts: object) -> str:
    digests = [sha256(FOLDER / f"{name}.npz") for name in ("landmarks-coarse", "landmarks-fine", *weights)]
    return f"{family}-{hashlib.sha256(repr((PREPROCESSING, digests, facts)).encode()).hexdigest()[:10]}"
