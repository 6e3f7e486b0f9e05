"""Say whether a camera's stream, picture, mask and line will do, and what to change."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from statistics import median

from msgspec.structs import replace

from edge.video.settings import Camera, Entry
from edge.video.survey import Survey, survey_camera, unmasked
from edge.video.tracking.face_tracklet import MIN_DETECTIONS, Shot
from edge.video.tracking.tracklet import Tracklet
from edge.video.tracking.trajectory import CountingLine, moves
from models.catalog import FACES_ONLY, Models

# What a typical passer's best view should reach. Raising them asks for better placement than linking strictly needs.
GOOD_WIDTH_PX, GOOD_FRONTAL = 60, 0.65
DARKEST, BRIGHTEST = 45, 215
# Raising it accepts cameras that cost more to watch and recover later from a lost packet.
LONGEST_KEY_INTERVAL_S = 2.5
# Fewer frames a second lose faces that move fast.
LOWEST_FPS = 5
ENOUGH_PASSAGES = 10
OPPOSITES: dict[Entry, Entry] = {"left": "right", "up": "down", "closer": "farther"}
OPPOSITES |= {other: one for one, other in OPPOSITES.items()}


@dataclass(frozen=True)
class Finding:
    ok: bool
    text: str


def check_camera(camera: Camera, timezone: tzinfo, models: Models, seconds: float = 20) -> list[Finding]:
    """Someone should walk through the door meanwhile. Raises InputError if there is no picture."""
    survey = survey_camera(camera, timezone, models, seconds, ENOUGH_PASSAGES)
    findings = [Finding(False, survey.problem)] if survey.problem else []
    if camera.live:
        findings += _stream_findings(survey)
    if models.body_detector is None:
        findings.append(Finding(True, f"{FACES_ONLY}, since these models have no body detector."))
    return [*findings, *_passage_findings(survey, camera)]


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


def _passage_findings(survey: Survey, camera: Camera) -> Iterator[Finding]:
    redraw = "Redraw it with `doorsight aim`."
    seen = [each for each in survey.tracklets if len(unmasked(each.heads, each.size, camera)) >= MIN_DETECTIONS]
    if masked := len(survey.tracklets) - len(seen):
        fact = f"`mask` hides {masked} of the {len(survey.tracklets)} who passed."
        yield _finding(masked < len(seen), fact, f"If they came through the door, it covers the door. {redraw}")
    if not survey.tracklets:
        advice = "Walk through the door during the check. If you did, aim the camera at faces as they approach."
        yield Finding(False, f"{'Nobody' if survey.models.body_detector else 'No face'} passed. {advice}")
    if not seen:
        return
    if faces := [each for each in seen if each.shots]:
        best = [[way for way in each.heads if way.time_s == each.shots[0].time_s] for each in faces]
        if 2 * sum(bool(way) and not unmasked(way, faces[0].size, camera) for way in best) > len(faces):
            yield Finding(False, f"`mask` hides most faces where they are seen best. {redraw}")
        yield from _face_findings([each.shots[0] for each in faces], survey.scale)
    if 2 * len(faces) < len(seen):
        advice = "Aim the camera at faces as they approach, or a borrowed badge goes unnoticed."
        yield Finding(False, f"{len(seen) - len(faces)} of the {len(seen)} who passed showed no face. {advice}")
    if camera.entry != "any":
        yield _entry_finding(seen, camera)


def _entry_finding(tracklets: Sequence[Tracklet], camera: Camera) -> Finding:
    opposite = replace(camera, entry=OPPOSITES[camera.entry])
    inwards, outwards = (sum(_enters(each, way) for each in tracklets) for way in (camera, opposite))
    did = "crossed `line` as" if camera.line else "moved as"
    fact = f'{f"{inwards} of {len(tracklets)}" if inwards else "Nobody"} {did} entry = "{camera.entry}" says.'
    if outwards and not inwards:
        return Finding(False, f'{fact} If they came in, correct `entry` to "{opposite.entry}".')
    advice = (
        "Draw it across the floor where their feet pass, with `doorsight aim`." if camera.line else "Correct `entry`."
    )
    return _finding(2 * (inwards + outwards) > len(tracklets), fact, f"The rest would owe no swipe. {advice}")


def _enters(tracklet: Tracklet, camera: Camera) -> bool:
    steps, heads = (unmasked(way, tracklet.size, camera) for way in (tracklet.steps, tracklet.heads))
    if line := CountingLine.of(camera, tracklet.size):
        return bool(steps and line.crossed_s(steps, heads, from_arrival=True, to_departure=True))
    return moves(heads, camera.entry)


def _face_findings(best: Sequence[Shot], scale: float) -> Iterator[Finding]:
    width_px, frontal = scale * median(each.face.box[2] for each in best), median(each.quality.frontal for each in best)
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


def _finding(ok: bool, fact: str, advice: str) -> Finding:
    return Finding(ok, fact if ok else f"{fact} {advice}")
