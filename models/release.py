"""The body detector, from its maker's release. It is kept in the Hugging Face cache beside the face models."""

import hashlib
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from huggingface_hub import constants

from formats.atomic import replacing_bytes
from models import hub
from models.errors import ModelError
from models.manifest import ModelFile
from models.shipped import sha256
from protocol.errors import InputError

RELEASE_URL = "https://github.com/Megvii-BaseDetection/YOLOX/releases/download/0.1.1rc0"
# The file has 3.7 MB. Whatever else answers at that address is not read without end.
MAX_BYTES = 2**23


def fetch_release(model: ModelFile, *, may_download: bool) -> Path:
    """The file's place in the cache, its hash checked."""
    path = Path(constants.HF_ASSETS_CACHE, "doorsight", model.file)
    if path.is_file() and sha256(path) == model.sha256:
        return path
    if constants.HF_HUB_OFFLINE:
        raise ModelError(f"{model.file} is not in the cache, and HF_HUB_OFFLINE is set")
    if not may_download:
        raise ModelError(f"{model.file} could not be downloaded when last tried")
    try:
        with urlopen(f"{RELEASE_URL}/{model.file}", timeout=hub.ANSWER_WITHIN_S) as response:
            content = response.read(MAX_BYTES)
        if hashlib.sha256(content).hexdigest() != model.sha256:
            raise hub.failure(f"the downloaded {model.file} does not have the published SHA-256")
        with replacing_bytes(path) as stream:
            stream.write(content)
    except (OSError, HTTPException, InputError) as error:
        raise hub.failure(f"{model.file} could not be downloaded ({error})") from error
    return path
