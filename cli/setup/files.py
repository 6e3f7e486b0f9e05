"""Write the files of a configuration folder."""

import json
import shutil
import stat
from pathlib import Path

from formats.atomic import replacing
from models.catalog import ModelChoice

MODELS_FOLDER = "models"


def write(path: Path, text: str) -> None:
    with replacing(path) as stream:
        stream.write(text)
    _share(path)


def quoted(value: object) -> str:
    """A value as TOML spells it."""
    return json.dumps(value, ensure_ascii=False)


def place_models(choice: ModelChoice, folder: Path) -> str:
    """Copy neural weights beside a site.toml, so that no box needs the internet. Return the `models` setting."""
    if choice.neural is None:
        return choice.setting
    target, settings = folder / MODELS_FOLDER, choice.neural.settings
    target.mkdir(mode=0o750, exist_ok=True)
    neural = choice.neural
    for source, name in (
        (neural.detector, "detector.onnx"),
        (neural.embedder, "embedder.onnx"),
        (neural.body, "body.onnx"),
    ):
        if source and source != (target / name).resolve():
            _share(Path(shutil.copyfile(source, target / name)))
    write(
        target / "models.toml",
        '[detector]\nfile = "detector.onnx"\n\n[embedder]\nfile = "embedder.onnx"\n'
        f"channels = {quoted(settings.channels)}\nmean = {settings.mean}\nscale = {settings.scale}\n"
        + ('\n[body]\nfile = "body.onnx"\n' if neural.body else ""),
    )
    return MODELS_FOLDER


def _share(path: Path) -> None:
    """The installer's folders hand their daemon's group down to new files. Only there may the group read them."""
    path.chmod(0o640 if path.parent.stat().st_mode & stat.S_ISGID else 0o600)
