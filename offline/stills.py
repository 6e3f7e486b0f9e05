"""Describe groups of still images, each group being of one person, on every core."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np

from models.alignment import align, frontalness, grey_squares
from models.arrays import Floats, Pixels
from models.catalog import ModelChoice, shared_models
from models.landmarks import Fit, LandmarkFinder
from models.stills import central_face, cropped_face
from offline.images import read_image
from offline.workers import Progress, map_over_cores
from protocol.errors import InputError

Result = TypeVar("Result")
Groups = Sequence[Sequence[Path]]
Skipped = Callable[[str], None]  # is told why an image could not be read

# Of a longer group, this many are read, evenly spaced. Raising it costs time in proportion and gains little.
MOST_READ, MOST_EMBEDDED, MOST_READ_AS_PUBLISHED = 12, 6, 64
# Less work than this is not worth another process.
IMAGES_A_JOB = 400


def describe_stills(
    groups: Groups, choice: ModelChoice, cropped: bool, progress: Progress, skipped: Skipped | None = None
) -> list[Floats | None]:
    """One unit vector for each group, or None if it shows no face. Without `skipped`, an unreadable image raises."""
    return _map_groups(partial(_describe, choice, cropped), _thinned(groups, MOST_READ), progress, skipped)


def grey_faces(
    groups: Groups, choice: ModelChoice, cropped: bool, side_px: int, progress: Progress, skipped: Skipped | None = None
) -> list[Pixels | None]:
    """Each group as (faces, side, side) grey pixels, as the papers take them: a crop whole, else the central face."""
    work = partial(_grey_faces, choice, cropped, side_px)
    return _map_groups(work, _thinned(groups, MOST_READ_AS_PUBLISHED), progress, skipped)


def _describe(choice: ModelChoice, cropped: bool, images: Iterator[Pixels]) -> Floats | None:
    faces = list(_faces(choice, cropped, images))
    if not faces:
        return None
    describer = replace(shared_models(choice).describer, most_faces=MOST_READ, most_embedded=MOST_EMBEDDED)
    qualities = [fit.score * (0.1 + frontalness(fit.landmarks)) for _, fit in faces]
    return describer.describe([crop for crop, _ in faces], qualities).vector


def _grey_faces(choice: ModelChoice, cropped: bool, side_px: int, images: Iterator[Pixels]) -> Pixels | None:
    crops = list(images) if cropped else [crop for crop, _ in _faces(choice, cropped, images)]
    return grey_squares(crops, side_px) if crops else None


def _faces(choice: ModelChoice, cropped: bool, images: Iterator[Pixels]) -> Iterator[tuple[Pixels, Fit]]:
    finder = LandmarkFinder()
    for image in images:
        fit = cropped_face(image, finder) if cropped else central_face(image, shared_models(choice).detector, finder)
        if fit:
            yield align(image, fit.landmarks), fit


def _map_groups(
    work: Callable[[Iterator[Pixels]], Result], groups: Groups, progress: Progress, skipped: Skipped | None
) -> list[Result]:
    results = []
    for part, problems in map_over_cores(partial(_do_job, work), list(_jobs(groups)), progress):
        results += part
        for problem in problems:
            if skipped is None:
                raise InputError(problem)
            skipped(problem)
    return results


def _thinned(groups: Groups, most: int) -> Groups:
    return [[paths[round(at)] for at in np.linspace(0, len(paths) - 1, min(len(paths), most))] for paths in groups]


def _jobs(groups: Groups) -> Iterator[Groups]:
    start, images = 0, 0
    for end, group in enumerate(groups, 1):
        images += len(group)
        if images >= IMAGES_A_JOB or end == len(groups):
            yield groups[start:end]
            start, images = end, 0


def _do_job(
    work: Callable[[Iterator[Pixels]], Result], groups: Groups, progress: Progress
) -> tuple[list[Result], list[str]]:
    cv2.setNumThreads(1)
    results: list[Result] = []
    problems: list[str] = []
    for group in groups:
        results.append(work(_readable(group, problems)))
        progress(len(results) / len(groups))
    return results, problems


def _readable(paths: Sequence[Path], problems: list[str]) -> Iterator[Pixels]:
    for path in paths:
        try:
            yield read_image(path)
        except InputError as error:
            problems.append(str(error))
