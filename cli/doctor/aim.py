"""Write the page of `doorsight aim`: a camera's picture, the paths of those who passed, and tools to draw on it."""

import base64
from collections.abc import Sequence
from pathlib import Path

import cv2
import jinja2
import numpy as np
from scipy.ndimage import median_filter

from cli.jobs.preparation import choose_models, make_room
from cli.site import load_site
from cli.terminal import note
from edge.video.settings import Camera
from edge.video.survey import survey_camera
from edge.video.tracking.tracklet import Tracklet
from formats.atomic import replacing
from models.catalog import load_models
from protocol.errors import InputError

# More paths hide the picture.
ENOUGH_PATHS = 30
PICTURE_LINES = 720


def write_aim_page(config: Path, name: str | None, out: Path, seconds: float, models: str | None) -> int:
    """Return how many paths it shows."""
    site = load_site(config)
    camera = _named(site.cameras, name, config)
    make_room(out)
    loaded = load_models(choose_models(models or site.models))
    if camera.live:
        note(f"Watching {camera.name} for {seconds:g} s. Walk in through its door a few times now, and past it.")
    survey = survey_camera(camera, site.timezone, loaded, seconds, ENOUGH_PATHS)
    if survey.problem:
        note(survey.problem)
    assert survey.picture is not None
    image = survey.picture.window(survey.picture.whole, PICTURE_LINES / survey.picture.lines, colour=True).image
    paths = [_path(tracklet) for tracklet in survey.tracklets]
    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
    page = templates.get_template("aim.html").render(
        name=camera.name,
        counts_bodies=loaded.body_detector is not None,
        jpeg=base64.b64encode(cv2.imencode(".jpg", image)[1].tobytes()).decode(),
        width=image.shape[1],
        height=image.shape[0],
        scene={"paths": paths, "line": camera.line or [], "entry": camera.entry, "masks": camera.mask},
    )
    with replacing(out) as stream:
        stream.write(page)
    return len(paths)


def _named(cameras: Sequence[Camera], name: str | None, config: Path) -> Camera:
    if not cameras:
        raise InputError(f"{config} has no [[camera]]. Add one, or name a box's site.toml.")
    if len(named := [camera for camera in cameras if name in (None, camera.name)]) != 1:
        raise InputError(f"Choose a camera of {config} with --camera: {', '.join(each.name for each in cameras)}.")
    return named[0]


def _path(tracklet: Tracklet) -> dict[str, list[list[float]]]:
    """Smoothed, in shares of the picture. Feet below it are drawn at its edge."""
    feet = [each.feet for each in tracklet.steps if not each.obscured] or [tracklet.steps[-1].feet]
    parts = {"head": [each.head for each in tracklet.heads], "feet": feet}
    shares = {name: np.c_[np.real(points), np.imag(points)] / tracklet.size for name, points in parts.items()}
    return {name: median_filter(xy, (5, 1), mode="nearest").clip(0, 1).round(3).tolist() for name, xy in shares.items()}
