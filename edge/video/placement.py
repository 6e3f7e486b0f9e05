"""Watch a camera briefly, and say whether its faces will do and what to change. Nothing is kept or sent."""

import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from itertools import chain
from statistics import median

from edge.video.live.camera import LiveCamera
from edge.video.pipeline import Pipeline
from edge.video.recordings.listing import find_recordings
from edge.video.recordings.playback import play
from edge.video.settings import Camera
from edge.video.tracking.tracklet import Tracklet
from models.catalog import Models
from protocol.errors import InputError
from protocol.messages import Track

# What a typical passer's best view should reach. Raising them asks for better placement than linking strictly needs.
GOOD_WIDTH_PX, GOOD_FRONTAL = 60, 0.65
DARKEST, BRIGHTEST = 45, 215
# Raising it accepts cameras that cost more to watch and recover later from a lost packet.
LONGEST_KEY_INTERVAL_S = 2.5
# Fewer frames a second lose faces that move fast.
LOWEST_FPS = 5
ENOUGH_PASSAGES = 10


@dataclass(frozen=True)
class Finding:
    ok: bool
    text: str


class Survey(Pipeline):
    def __init__(self, camera: Camera, models: Models) -> None:
        super().__init__(camera, models, thumbnails=False)
        self.tracklets: list[Tracklet] = []

    def track(self, tracklet: Tracklet) -> Track:
        self.tracklets += [tracklet] if tracklet.shots else []
        return super().track(tracklet)


def check_camera(camera: Camera, timezone: tzinfo, models: Models, seconds: float = 20) -> list[Finding]:
    """Someone should walk through the door meanwhile. Raises InputError if there is no picture."""
    survey = Survey(camera, models)
    problem = _watch(survey, timezone, seconds)
    if survey.tracker.seen_s < 0:
        raise InputError(problem or f"Camera {camera.name!r} gave no picture in {seconds:g} s. Check its `source`.")
    findings = [Finding(False, problem)] if problem else []
    if camera.live:
        findings += _stream_findings(survey)
    if not survey.tracklets:
        advice = "Walk through the door during the check. If you did, aim the camera at faces as they approach."
        return [*findings, Finding(False, f"No face passed. {advice}")]
    return [*findings, *_face_findings(survey.tracklets, camera)]


def _watch(survey: Survey, timezone: tzinfo, seconds: float) -> str | None:
    """The last problem that the source reports."""
    stop, deadline_s, problem = threading.Event(), time.monotonic() + seconds, None
    if survey.camera.live:
        batches = LiveCamera(survey).batches(stop, {})
    else:
        batches = chain.from_iterable(play(each, survey) for each in find_recordings(survey.camera, timezone))
    for batch in batches:
        problem = batch.problem or problem
        unreachable = survey.camera.live and problem and not survey.counts["frames"]
        if unreachable or time.monotonic() > deadline_s or len(survey.tracklets) >= ENOUGH_PASSAGES:
            stop.set()
            if not survey.camera.live:
                break
    return problem


def _stream_findings(survey: Survey) -> Iterator[Finding]:
    counts, span_s = survey.counts, max(survey.tracker.seen_s - survey.tracker.since_s, 1.0)
    fps, interval_s = counts["frames"] / span_s, span_s / max(counts["key_frames"], 1)
    yield _finding(fps >= LOWEST_FPS, f"It gives {fps:.0f} frames a second.", "Set it to 10 or more.")
    advice = "Set one a second, and turn off any smart codec."
    yield _finding(interval_s <= LONGEST_KEY_INTERVAL_S, f"A key frame comes every {interval_s:.1f} s.", advice)
    if counts["shed_frames"]:
        yield Finding(False, "This box cannot keep up with it. Lower its frame rate or its resolution.")
    if counts["damaged_frames"]:
        yield Finding(False, "Some of its frames arrive damaged. Check its cable, or lower its bit rate.")


def _face_findings(tracklets: Sequence[Tracklet], camera: Camera) -> Iterator[Finding]:
    best = [tracklet.shots[0] for tracklet in tracklets]
    width_px, frontal = median(each.face.box[2] for each in best), median(each.quality.frontal for each in best)
    level = median(each.quality.brightness for each in best)
    yield Finding(True, f"{len(best)} face{'s' * (len(best) > 1)} passed.")
    advice = f"They need {GOOD_WIDTH_PX}: move the camera closer, zoom in, or use its main stream."
    yield _finding(width_px >= GOOD_WIDTH_PX, f"Faces are {width_px:.0f} pixels wide.", advice)
    advice = "Mount the camera near head height, facing people as they approach."
    yield _finding(frontal >= GOOD_FRONTAL, f"Faces are {frontal:.0%} frontal.", advice)
    advice = (
        "Light them from the front, or turn on backlight compensation." if level < DARKEST else "Lower the exposure."
    )
    yield _finding(DARKEST <= level <= BRIGHTEST, f"Faces have a brightness of {level:.0f} out of 255.", advice)
    if camera.entry != "any" and not any(tracklet.entering for tracklet in tracklets):
        yield Finding(False, f'Nobody moved as entry = "{camera.entry}" says. If they came in, correct `entry`.')


def _finding(ok: bool, fact: str, advice: str) -> Finding:
    return Finding(ok, fact if ok else f"{fact} {advice}")
