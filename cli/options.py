"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Config = Annotated[Path, typer.Option("--config", help="The site.toml to use.", show_default=False)]
Json = Annotated[bool, typer.Option("--json", help="Print JSON in place of a table.")]
Models = Annotated[
    str | None, typer.Option("--models", help="auto (the default), builtin, neural, or a folder with a models.toml.")
]
