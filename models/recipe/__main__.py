"""Train the shipped weights from a folder or tar archive of photos, a subfolder a person."""

import argparse
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
from numpy.random import Generator, default_rng

from models.alignment import align, grey_squares, inner_faces
from models.arrays import Floats, Pixels
from models.landmarks import LandmarkFinder
from models.lsed import PAPER_LAYOUTS, region_histograms, shipped_dictionary
from models.recipe.augment import jittered, rebacked, turned
from models.recipe.dictionary import train_dictionary
from models.recipe.landmarks import train_landmarks
from models.recipe.photos import Photo, read_photos
from models.recipe.projection import train_filter_projection, train_projection
from models.shipped import FOLDER, shipped
from models.texture import LSED_PX

COHORT_FACES = 32


def landmarks(photos: Sequence[Photo], random: Generator) -> None:
    _save("landmarks-coarse", train_landmarks(photos, 0.075, random), np.float16)
    _save("landmarks-fine", train_landmarks(photos, 0.025, random, shipped("landmarks-coarse")), np.float16)


def vector(photos: Sequence[Photo], random: Generator) -> None:
    photos = [*photos, *(turned(photo, random) for photo in photos)]
    crops = _crops(photos, random)
    _save("dictionary", asdict(train_dictionary(inner_faces(crops[::5], LSED_PX), 256, random)), np.float32)
    crops += [rebacked(crop, photo.landmarks, random) for crop, photo in zip(crops, photos, strict=True)]
    people = [photo.person for photo in photos] * 2
    _save("projection", train_projection(crops, people, shipped_dictionary("dictionary")), np.float16)
    _save("filter-projection", train_filter_projection(crops, people), np.float16)


def paper(photos: Sequence[Photo], random: Generator) -> None:
    """The identity paper's 1,024 words and its cohort, from one photo a person."""
    crops = _crops(list({photo.person: photo for photo in photos}.values()), random)
    _save("paper-dictionary", asdict(train_dictionary(grey_squares(crops, 80), 1024, random)), np.float32)
    cohort = {f"{side}-{regions}": _cohort(crops[:COHORT_FACES], side, regions) for side, regions in PAPER_LAYOUTS}
    _save("paper-cohort", cohort, np.uint8)


def _cohort(crops: Sequence[Pixels], side_px: int, regions: int) -> Floats:
    dictionary = shipped_dictionary("paper-dictionary")
    roots = np.sqrt([region_histograms(face, dictionary, regions) for face in grey_squares(crops, side_px)])
    return np.asarray(np.rint(255 * roots / roots.max()))


def _crops(photos: Sequence[Photo], random: Generator) -> list[Pixels]:
    """Aligned as they will be in use, by the shipped landmark networks from a rough start."""
    finder = LandmarkFinder()
    fits = (finder.refine(photo.image, jittered(photo.landmarks, 0.03, random)) for photo in photos)
    return [align(photo.image, fit.landmarks) for photo, fit in zip(photos, fits, strict=True)]


def _save(name: str, arrays: Mapping[str, Floats], kind: type[np.number]) -> None:
    save = np.savez_compressed if kind is np.uint8 else np.savez  # floats barely shrink, and would load slower
    save(FOLDER / f"{name}.npz", allow_pickle=False, **{key: array.astype(kind) for key, array in arrays.items()})
    print(f"Wrote {name}.npz", flush=True)


def main() -> None:
    stages = {stage.__name__: stage for stage in (landmarks, vector, paper)}
    parser = argparse.ArgumentParser(prog="python -m models.recipe", description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("yunet", type=Path, help="YuNet's ONNX file, which labels the landmarks")
    parser.add_argument("--stages", nargs="+", choices=stages, default=list(stages))
    arguments = parser.parse_args()
    photos = read_photos(arguments.photos, arguments.yunet)
    for name in arguments.stages:
        stages[name](photos, default_rng(0))


if __name__ == "__main__":
    main()
