"""Read site.toml."""

import os
import tomllib
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Annotated, TypeVar
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec

from central.daemon_settings import CentralSettings
from central.settings import Hop, Policy, Privacy, Zone
from edge.signals.settings import SignalSource
from edge.video.settings import Camera
from protocol.errors import InputError
from protocol.messages import Name
from protocol.settings import Broker, Settings

MODEL_CHOICES = ("auto", "builtin", "neural")
Sourced = TypeVar("Sourced", Camera, SignalSource)


class Site(Settings, frozen=True, kw_only=True):
    timezone: ZoneInfo
    privacy: Privacy
    models: str | None = None
    box: Name | None = None
    state: Path | None = None
    outbox_megabytes: Annotated[float, msgspec.Meta(ge=1, le=1e6)] = 1000
    roster: Path | None = None
    mqtt: Broker = Broker()
    central: CentralSettings = CentralSettings()
    cameras: tuple[Camera, ...] = msgspec.field(default=(), name="camera")
    signals: tuple[SignalSource, ...] = ()
    zones: tuple[Zone, ...] = msgspec.field(default=(), name="zone")
    hops: tuple[Hop, ...] = msgspec.field(default=(), name="hop")

    def __post_init__(self) -> None:
        for name, count in Counter(camera.name for camera in self.cameras).items():
            if count > 1:
                raise ValueError(f"{count} cameras are named {name!r}; give each its own name")

    @property
    def policy(self) -> Policy:
        return Policy(self.timezone, self.privacy, self.zones, self.hops)


def load_site(path: Path) -> Site:
    """Read a site.toml, or the one in a folder, with every path in it made absolute."""
    file = path / "site.toml" if path.is_dir() else path
    folder = file.absolute().parent
    try:
        table = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        site = msgspec.convert(table, Site, dec_hook=partial(_convert, folder))
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}. Give a site.toml or the folder that holds one.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{file}: not UTF-8 text. Save it as UTF-8.") from error
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise InputError(f"{file}: {str(error).replace('`$.', '`')}. See docs/configuration.md.") from error
    return msgspec.structs.replace(
        site,
        models=site.models if site.models is None or site.models in MODEL_CHOICES else str(folder / site.models),
        cameras=tuple(_anchored(camera, folder) for camera in site.cameras),
        signals=tuple(_anchored(source, folder) for source in site.signals),
    )


def state_folder(site: Site, file: Path) -> Path:
    if site.state is None:
        raise InputError(f'{file}: `state` is missing. Add state = "state", a folder for this daemon alone.')
    return site.state


def parse_timezone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise InputError(f"{name!r} is not a time zone; use a name such as 'Europe/Berlin' or 'UTC'") from error


def _convert(folder: Path, kind: type, value: object) -> Path | ZoneInfo:
    if not isinstance(value, str):
        raise TypeError("Expected text in quotes")
    if kind is Path:
        # Variables are expanded so that a unit can pass $CREDENTIALS_DIRECTORY and $STATE_DIRECTORY.
        return folder / Path(os.path.expandvars(value)).expanduser()
    try:
        return parse_timezone(value)
    except InputError as error:
        raise ValueError(error) from error


def _anchored(table: Sourced, folder: Path) -> Sourced:
    if "://" in table.source:
        return table
    return msgspec.structs.replace(table, source=str(folder / Path(table.source).expanduser()))
