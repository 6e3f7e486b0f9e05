"""Turn a box's site.toml into the sources that its agent runs."""

import logging
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from cli.site import Site, state_folder
from edge.agent import Box
from edge.signals.sources import open_signals
from edge.source import Batch, RecentSwipes, Source
from formats.access.settings import SignalSource
from protocol.endpoint import resolve_endpoint
from protocol.errors import InputError
from protocol.health import SourceHealth

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class UnopenedSource:
    """Stands for a signal source that cannot be opened, so that it is reported as failing and the others run."""

    table: SignalSource
    error: InputError
    endless = True

    def batches(self, stop: threading.Event, bookmarks: Mapping[str, str]) -> Iterator[Batch]:
        raise self.error

    def health(self) -> SourceHealth:
        return SourceHealth(name=self.table.label, role="swipe", state="failing", problem=str(self.error))


def open_box(site: Site, file: Path, *, follow: bool) -> Box:
    """With `follow`, logs are read as they grow; without, once."""
    if site.box is None:
        raise InputError(f'{file}: `box` is missing. Add this box\'s name, such as box = "lobby-1".')
    _check_sources(site, file)
    resolve_endpoint(site.mqtt)
    swipes, logs = RecentSwipes(), [_open_signals(site, table, follow) for table in site.signals]
    models, cameras = _open_cameras(site, file, swipes) if site.cameras else (None, [])
    return Box(
        name=site.box,
        broker=site.mqtt,
        state=state_folder(site, file),
        sources=[*cameras, *logs],
        models=models,
        cap_bytes=int(site.outbox_megabytes * 1e6),
        on_swipe=swipes.note,
    )


def _check_sources(site: Site, file: Path) -> None:
    if not site.cameras and not site.signals:
        raise InputError(f"{file}: this box has nothing to watch. Add a [[camera]] or a [[signals]] table.")
    read_live = {source.zone.casefold() for source in site.signals if source.live and source.zone}
    for camera in site.cameras:
        if camera.capture == "on-signal" and camera.zone.casefold() not in read_live:
            raise InputError(
                f"{file}: camera {camera.name!r} is on-signal, but this box has no live reader for zone "
                f'{camera.zone!r}, so it would never look. Add a reader under [[signals]], or set capture = "always".'
            )


def _open_signals(site: Site, table: SignalSource, follow: bool) -> Source:
    zones, kept_hours = [camera.zone for camera in site.cameras], site.privacy.stranger_hours
    try:
        return open_signals(
            table, site.timezone, broker=site.mqtt, follow=follow, known_zones=zones, kept_hours=kept_hours
        )
    except InputError as error:
        if not follow:
            raise
        return UnopenedSource(table, error)


def _open_cameras(site: Site, file: Path, swipes: RecentSwipes) -> tuple[str, list[Source]]:
    import cv2

    from edge.video.sources import open_camera
    from models.catalog import load_models, resolve_models

    if site.models is None or site.models == "auto":
        raise InputError(f'{file}: a daemon does not choose its models. Set models to "builtin", "neural" or a folder.')
    cv2.setNumThreads(1)
    choice = resolve_models(site.models)
    log.info("%s", choice.explanation)
    return choice.name, [
        open_camera(camera, site.timezone, load_models(choice), thumbnails=site.privacy.thumbnails, swipes=swipes)
        for camera in site.cameras
    ]
