"""Put recordings and logs into a store through the edge's own pipeline, with no broker between them."""

import sqlite3
import threading
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from zoneinfo import ZoneInfo

import cv2

from central.store.database import transaction
from central.store.events import store_events
from edge.source import Batch
from edge.video.recordings.files import probe
from edge.video.recordings.listing import find_recordings
from edge.video.recordings.playback import watch_recording
from edge.video.recordings.recording import Recording
from edge.video.recordings.timeline import chained
from edge.video.settings import Camera
from formats.access.settings import SignalSource
from models.catalog import ModelChoice, shared_models
from offline.workers import DIED, Progress, map_over_cores
from protocol.errors import InputError

BOX = "run"
LONGEST_CLIP_S = 86_400


@dataclass(frozen=True)
class Clip:
    camera: Camera
    recording: Recording

    @property
    def length_s(self) -> float:
        return sum(part.duration_s for part in self.recording.parts)

    @property
    def span(self) -> tuple[str, float, float]:
        """Zone, start and end. A clip that declares no length is given a day."""
        start_s = self.recording.start_s
        return self.camera.zone, start_s, start_s + (self.recording.duration_s or LONGEST_CLIP_S)


def find_clips(cameras: Sequence[Camera], timezone: ZoneInfo) -> tuple[list[Clip], list[str]]:
    """Every camera's clips, and a message for each camera that has none to use."""
    clips, faults = [], []
    for camera in cameras:
        try:
            clips += [Clip(camera, recording) for recording in find_recordings(camera, timezone, _probe_apart)]
        except InputError as error:
            faults.append(str(error))
    return clips, faults


def read_logs(
    db: sqlite3.Connection, sources: Sequence[SignalSource], timezone: ZoneInfo, zones: Sequence[str]
) -> list[str]:
    """Store every log's signals, and return what the readers have to say about rows that they skipped."""
    from edge.signals.sources import open_signals  # not in workers, nor on a site with no log

    for source in sources:
        if source.live:
            raise InputError(f"{source.label} is a live reader. Hear it with `doorsight edge`, or name a log file.")
    logs = [open_signals(source, timezone, follow=False, known_zones=zones) for source in sources]
    return [problem for log in logs for problem in _store(db, log.batches(threading.Event(), {}))]


def watch_clips(
    db: sqlite3.Connection, clips: Sequence[Clip], choice: ModelChoice, thumbnails: bool, progress: Progress
) -> list[str]:
    """Store every clip's tracks, and return a message for each clip that could not be read to its end."""
    cameras = {clip.camera.name: clip.camera for clip in clips}
    jobs = [
        Clip(camera, recording)
        for camera in cameras.values()
        for recording in chained([clip.recording for clip in clips if clip.camera is camera])
    ]
    problems: list[str] = []
    while jobs:
        jobs.sort(key=lambda clip: -clip.length_s)  # so that the cores finish together
        watched = map_over_cores(partial(_watch, choice, thumbnails), jobs, progress, _lost)
        lost = []
        for clip, batches in zip(jobs, watched, strict=True):
            problems += _store(db, batches)
            lost += [] if batches else [Clip(clip.camera, part) for part in clip.recording.parts]
        jobs = lost
    return problems


def _probe_apart(paths: Sequence[Path]) -> Iterable[Recording]:
    """Opening a file runs native code on it, so it too happens in a worker, where a crash loses that file alone."""
    return map_over_cores(_probe, paths, lambda _: None, lambda path: Recording(path, problem=_loss(path)))


def _probe(path: Path, _: Progress) -> Recording:
    return probe(path)


def _watch(choice: ModelChoice, thumbnails: bool, clip: Clip, progress: Progress) -> list[Batch]:
    cv2.setNumThreads(1)

    def advance(time_s: float) -> None:
        progress(min(1.0, (time_s - clip.recording.start_s) / max(clip.length_s, 1)))

    models = shared_models(choice)
    return list(watch_recording(clip.recording, clip.camera, models, thumbnails=thumbnails, progress=advance))


def _lost(clip: Clip) -> list[Batch]:
    """No batches for a chain, whose recordings are then watched one by one."""
    return [] if clip.recording.sequels else [Batch(problem=_loss(clip.recording.path))]


def _loss(path: Path) -> str:
    return f"{path}: left out, because the process that read it {DIED}"


def _store(db: sqlite3.Connection, batches: Iterable[Batch]) -> list[str]:
    problems = []
    with transaction(db):
        for batch in batches:
            store_events(db, BOX, batch.events, time.time())
            problems += [batch.problem] if batch.problem else []
    return problems
