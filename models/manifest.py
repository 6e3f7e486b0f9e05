"""models.toml, which describes a folder of neural models."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec

from formats.toml_file import TomlError, read_toml
from models.errors import ModelError

Sha256 = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-fA-F]{64}\Z", description="64 hex digits in quotes")]


class ModelFile(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    file: str
    sha256: Sha256 | None = None


class EmbedderFile(ModelFile, frozen=True, kw_only=True):
    """Pixels enter as (value − mean) / scale. A wrong guess would quietly spoil every match, so none has a default."""

    channels: Literal["rgb", "bgr", "RGB", "BGR"]
    mean: Annotated[float, msgspec.Meta(ge=0, le=255)]
    scale: Annotated[float, msgspec.Meta(gt=0, le=1024)]

    @property
    def is_rgb(self) -> bool:
        return self.channels.lower() == "rgb"


class Manifest(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    detector: ModelFile
    embedder: EmbedderFile
    body: ModelFile | None = None


def read_manifest(folder: Path) -> Manifest:
    path = folder / "models.toml"
    try:
        return read_toml(path, Manifest)
    except OSError as error:
        fix = "Choose auto, builtin, neural, or a folder that holds a models.toml."
        raise ModelError(f"{path}: {error.strerror}. {fix}") from error
    except TomlError as error:
        raise ModelError(f"{error} See docs/models.md.") from error
