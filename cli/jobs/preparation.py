"""What the one-off commands settle before their long work."""

from pathlib import Path

from cli.terminal import note
from formats.atomic import private_folder
from models.catalog import ModelChoice, resolve_models


def choose_models(wanted: str | None) -> ModelChoice:
    """Where the user left the choice open, say which models it fell on and why."""
    choice = resolve_models(wanted or "auto")
    if wanted in (None, "auto"):
        note(choice.explanation)
    return choice


def make_room(out: Path) -> None:
    """A file that exists may be a device such as /dev/stdout, whose folder takes no files."""
    if not out.exists():
        private_folder(out.parent)
