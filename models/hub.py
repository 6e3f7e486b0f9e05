"""The published neural models, kept in the Hugging Face cache."""

import time
from contextlib import suppress
from pathlib import Path

from huggingface_hub import constants

from models.errors import ModelError
from models.manifest import EmbedderFile, Manifest, ModelFile
from models.shipped import sha256

PUBLISHED = Manifest(
    ModelFile(
        file="face_detection_yunet_2023mar.onnx",
        sha256="8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
    ),
    # SFace scales its own input: OpenCV's FaceRecognizerSF gives it plain RGB values.
    EmbedderFile(
        file="face_recognition_sface_2021dec.onnx",
        sha256="0ba9fbfa01b5270c96627c4ef784da859931e02f04419c829e83484087c34e79",
        channels="rgb",
        mean=0.0,
        scale=1.0,
    ),
    body=ModelFile(file="yolox_nano.onnx", sha256="c789161ed43c8269fcd4e67c67eeeb4e80c622da2eb296a20bc6007bd18a0b7d"),
)
REPOSITORIES = {
    PUBLISHED.detector.file: "opencv/face_detection_yunet",
    PUBLISHED.embedder.file: "opencv/face_recognition_sface",
}
# Raising it suits slower links, and makes the first run behind a silent firewall wait longer.
ANSWER_WITHIN_S = 4.0
# Raising it spares offline machines that wait, and is slower to notice that the hub is back.
RETRY_AFTER_S = 86_400


def fetch(model: ModelFile, *, may_download: bool) -> Path:
    """The file's place in the cache, its hash checked."""
    if path := _cached(model):
        return path
    if not may_download:
        raise ModelError(f"{REPOSITORIES[model.file]} could not be downloaded when last tried")
    return _download(model)


def _cached(model: ModelFile) -> Path | None:
    """Looks in the cache's documented layout, because importing the hub's client takes longer than loading a model."""
    repository = "models--" + REPOSITORIES[model.file].replace("/", "--")
    copies = Path(constants.HF_HUB_CACHE, repository).glob(f"snapshots/*/{model.file}")
    return next((path for path in copies if path.is_file() and sha256(path) == model.sha256), None)


def _download(model: ModelFile) -> Path:
    from huggingface_hub import get_hf_file_metadata, get_session, hf_hub_download, hf_hub_url
    from huggingface_hub.utils import httpx  # type: ignore[attr-defined]

    constants.HF_HUB_DISABLE_TELEMETRY = True  # else the client makes a request of its own, and reports on this machine
    constants.HF_HUB_DISABLE_XET = True  # it uses further hosts, and retries them for minutes
    repository = REPOSITORIES[model.file]
    try:
        # The download retries for minutes on a network that drops packets; this asks the hub and its storage once.
        location = get_hf_file_metadata(hf_hub_url(repository, model.file), timeout=ANSWER_WITHIN_S).location
        with get_session().stream("GET", location, timeout=ANSWER_WITHIN_S) as reply:
            reply.raise_for_status()
            next(reply.iter_raw(), None)
        path = Path(hf_hub_download(repository, model.file, force_download=True))
    except (OSError, RuntimeError, ValueError, httpx.HTTPError) as error:
        raise failure(f"{repository} could not be downloaded ({type(error).__name__})") from error
    if sha256(path) != model.sha256:
        raise failure(f"{model.file} from {repository} does not have the published SHA-256")
    return path


def failed_lately() -> bool:
    try:
        return 0 <= time.time() - _failure_mark().stat().st_mtime < RETRY_AFTER_S
    except OSError:
        return False


def failure(reason: str) -> ModelError:
    with suppress(OSError):
        _failure_mark().parent.mkdir(parents=True, exist_ok=True)
        _failure_mark().touch()
    return ModelError(reason)


def _failure_mark() -> Path:
    return Path(constants.HF_ASSETS_CACHE, "doorsight", "download-failed")
