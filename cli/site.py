"""Read site.toml."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec
from msgspec.structs import replace

from central.config.daemon import CentralSettings
from central.config.destination import Destination
from central.config.policy import Alerting, Hop, Policy, Privacy, Zone
from central.push.settings import API, PushSource
from edge.signals.settings import MQTT, SERIAL, SQL, LogSource, MqttReader, SerialReader, SqlSource
from edge.video.settings import Camera
from formats.access.settings import SignalSource
from formats.toml_file import BACKSLASH_FIX, Table, TomlError, explain_setting, parse_toml
from protocol.errors import InputError
from protocol.messages import Name
from protocol.settings import Broker, Settings

MODEL_CHOICES = ("auto", "builtin", "neural")
SOURCE_KINDS: dict[str, type[SignalSource]] = {MQTT: MqttReader, SERIAL: SerialReader, SQL: SqlSource, API: PushSource}
# A scheme with a slip in its ://, a user and password, or a password among a URL's parameters.
_LIKE_A_URL = re.compile(
    r"://|^\s*(rtsps?|rtmps?|https?|mqtts?|serial|sql|api)\s*([:;]|//)|:.*@|(pass\w*|pwd|token)=", re.IGNORECASE
)


class Site(Settings, frozen=True, kw_only=True):
    timezone: Annotated[ZoneInfo, msgspec.Meta(description='a name in quotes, such as "Europe/Berlin"')]
    privacy: Privacy
    models: str | None = None
    box: Annotated[Name, msgspec.Meta(description="up to 64 letters, digits, _, . and - in quotes")] | None = None
    state: Path | None = None
    outbox_megabytes: Annotated[float, msgspec.Meta(ge=1, le=1e6)] = 1000
    roster: Path | None = None
    alerts: Alerting = Alerting()
    mqtt: Broker = Broker()
    central: CentralSettings = CentralSettings()
    cameras: tuple[Camera, ...] = msgspec.field(default=(), name="camera")
    signals: tuple[SignalSource, ...] = ()
    zones: tuple[Zone, ...] = msgspec.field(default=(), name="zone")
    notify: tuple[Destination, ...] = ()
    hops: tuple[Hop, ...] = msgspec.field(default=(), name="hop")

    def __post_init__(self) -> None:
        _check_unique("camera", (camera.name for camera in self.cameras))
        _check_unique("zone", (zone.name for zone in self.zones))
        # A file with no cameras is central's, and a box's own cameras are only some of the site's.
        if self.cameras and self.box is None:
            for number, zone in enumerate(self.zones, 1):
                _check_known(f"[[zone]] number {number}", zone.name, "zone", [each.zone for each in self.cameras])
            for number, hop in enumerate(self.hops, 1):
                for name in hop.between:
                    _check_known(f"[[hop]] number {number}", name, "name", [each.name for each in self.cameras])

    @property
    def pushed(self) -> list[PushSource]:
        return [source for source in self.signals if isinstance(source, PushSource)]

    @property
    def policy(self) -> Policy:
        return Policy(self.timezone, self.privacy, self.zones, self.hops, alerts=self.alerts)


def load_site(path: Path) -> Site:
    """Read a site.toml, or the one in a folder, with every path in it made absolute."""
    file = path / "site.toml" if path.is_dir() else path
    try:
        document = parse_toml(file)
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}. Give a site.toml or the folder that holds one.") from error
    except TomlError as error:
        raise InputError(f"{error} See docs/configuration.md.") from error
    tables = document.get("signals")
    tables = document.pop("signals") if isinstance(tables, list) else []
    site = _read_table(file, "", document, Site)
    signals = tuple(_read_source(file, number, table) for number, table in enumerate(tables, 1))
    try:
        _check_unique("signals", (source.label for source in signals if isinstance(source, PushSource | SqlSource)))
    except ValueError as error:
        raise InputError(f"{file}: {error}.") from error
    return replace(
        site,
        models=site.models if site.models in (None, *MODEL_CHOICES) else _path(file, "`models`", str(site.models)),
        cameras=tuple(_anchor_camera(file, number, camera) for number, camera in enumerate(site.cameras, 1)),
        signals=signals,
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


def _check_unique(table: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"{count} [[{table}]] tables are named {name!r}. Give each its own name, or merge them")


def _check_known(place: str, name: str, key: str, known: Sequence[str]) -> None:
    if name not in known:
        choices = ", ".join(map(repr, dict.fromkeys(known)))
        raise ValueError(f"{place} names {name!r}, which is no camera's `{key}`. Write one of {choices}")


def _convert(folder: Path, kind: type, value: object) -> Path | ZoneInfo:
    if not isinstance(value, str):
        raise TypeError("Expected text")
    if kind is Path:
        return _absolute(folder, value)
    try:
        return parse_timezone(value)
    except InputError as error:
        raise ValueError(error) from error


def _read_table(file: Path, place: str, table: object, kind: type[Table]) -> Table:
    try:
        return msgspec.convert(table, kind, dec_hook=partial(_convert, file.absolute().parent))
    except msgspec.ValidationError as error:
        raise InputError(f"{file}{place}{explain_setting(error, kind, Site)}. See docs/configuration.md.") from error


def _read_source(file: Path, number: int, table: object) -> SignalSource:
    """The start of `source` decides which settings the table may have."""
    place = f"[[signals]] number {number}"
    if not isinstance(table, dict):
        raise InputError(f"{file}: `signals` must be a table headed [[signals]], with double brackets.")
    if (scheme := re.match(r"\w+://", str(table.get("source")))) is None:
        log = _read_table(file, f", in {place}", table, LogSource)
        return replace(log, source=_path(file, place, log.source))
    if scheme[0] not in SOURCE_KINDS:
        raise InputError(f"{file}, in {place}: `source` must be a file, or begin with {' or '.join(SOURCE_KINDS)}.")
    return _read_table(file, f", in {place}", table, SOURCE_KINDS[scheme[0]])


def _anchor_camera(file: Path, number: int, camera: Camera) -> Camera:
    sources = {"source": camera.source, "sub_source": camera.sub_source}
    paths = {key: text for key, text in sources.items() if text is not None and not re.match(r"\s*\w+://", text)}
    return replace(camera, **{key: _path(file, f"[[camera]] number {number}", text) for key, text in paths.items()})


def _path(file: Path, place: str, text: str) -> str:
    """For a setting that is only sometimes a path."""
    try:
        return str(_absolute(file.absolute().parent, text))
    except ValueError as error:
        raise InputError(f"{file}, in {place}: {error}.") from error


def _absolute(folder: Path, text: str) -> Path:
    """Variables are expanded so that a unit can pass $CREDENTIALS_DIRECTORY and $STATE_DIRECTORY."""
    if not text.strip():
        raise ValueError('a path is empty. Name a file or a folder, or write "." for this file\'s own folder')
    if _LIKE_A_URL.search(text) and not os.path.lexists(folder / text):  # never repeated, as it may hold a password
        raise ValueError(
            "this is no file or folder, and looks like a URL. A `source` that is one must begin like rtsp://, with a "
            "colon and two slashes. A setting that ends in _file names the file that holds the secret"
        )
    if re.search("[\x00-\x1f]", text):  # TOML reads the backslash in "logs\north" as the start of a line break
        raise ValueError(f"the path {text!r} has a backslash in double quotes. {BACKSLASH_FIX}")
    if re.match(r"[A-Za-z]:[\\/]|\\\\", text):
        raise ValueError(f"{text} is a Windows path. Write where it is on this machine, such as /mnt/recordings")
    expanded = os.path.expandvars(text.replace("\\", "/"))
    return folder / os.path.expanduser(expanded)  # noqa: PTH111, as Path's own raises on a name such as "~old"
