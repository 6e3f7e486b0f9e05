"""Bags of faces whose truth is known: the user's own, or drawn as in the identity paper's section 5.1."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from central.inference.salience import salience
from formats.tables.header import ID_NAMES, Columns
from formats.tables.table import read_table
from offline.bags import COLUMNS, Bag, read_bags
from offline.images import find_tracks
from protocol.errors import InputError

BAG_SIZE = 8
BAG_COUNTS = (10, 5)  # the first that the target has enough photos for
NOISES = (0.2, 0.4, 0.6, 0.8)
TRUTH = Columns({"face": COLUMNS.names["face"], "id": (*ID_NAMES, "person")}, required=["face", "id"])
Albums = Mapping[str, Sequence[Path]]  # each person's photos


@dataclass(frozen=True)
class Trial:
    bags: Sequence[Bag]
    people: Mapping[Path, str]  # the ID that each face owns
    scored: Mapping[str, float]  # the IDs that count, each with its observation noise


def read_trial(table: Path, truth: Path) -> Trial:
    """Every observable ID counts, at the nearest of the paper's levels of noise. A face with no row is nobody's."""
    bags, spelling = read_bags(table)
    images = {spelt: image for image, spelt in spelling.items()}
    people = {}
    for row in read_table(truth, TRUTH):
        if row["face"] not in images:
            raise InputError(f"{row.place}: {table.name} has no face {row['face']!r}. Spell it as that table does.")
        people[images[row["face"]]] = row.id()
    if not (scored := _noise_levels(bags)):
        raise InputError(f"{table}: no ID is in two observations without one same companion. Add observations.")
    if not scored.keys() & people.values():
        raise InputError(f"{truth}: it gives no face to an ID that recurs in {table.name}. Spell the IDs alike.")
    return Trial(bags, people, scored)


def draw_trials(folder: Path, count: int, seed: int) -> list[Trial]:
    """`count` trials at each noise. In each, one target is in every bag and one companion in that share of them."""
    albums, rng = {name: photos for name, photos in find_tracks(folder).items() if photos}, random.Random(seed)
    targets = [name for name, photos in albums.items() if len(photos) >= min(BAG_COUNTS)]
    if len(targets) < 2:
        raise InputError(f"{folder}: two people with {min(BAG_COUNTS)} or more photos are needed. Add photos.")
    chosen = (rng.sample(targets, len(targets)) * count)[:count]
    return [_draw(albums, target, noise, rng) for noise in NOISES for target in chosen]


def _noise_levels(bags: Sequence[Bag]) -> dict[str, float]:
    names, identity = np.unique([name for bag in bags for name in bag.ids], return_inverse=True)
    found = salience(identity, np.repeat(np.arange(len(bags)), [len(bag.ids) for bag in bags]), len(names))
    levels = np.take(NOISES, np.abs(found.noise[:, None] - NOISES).argmin(1))
    return dict(zip(names[found.observable].tolist(), levels[found.observable].tolist(), strict=True))


def _draw(albums: Albums, target: str, noise: float, rng: random.Random) -> Trial:
    others = rng.sample(sorted(albums.keys() - {target}), len(albums) - 1)
    most_shared = max(len(albums[name]) for name in others)
    count = next(n for n in BAG_COUNTS if len(albums[target]) >= n and most_shared >= round(noise * n))
    shared = round(noise * count)
    companion = next(name for name in others if len(albums[name]) >= shared)
    others.remove(companion)
    times = {target: count, companion: shared} | dict.fromkeys(
        others[: count * BAG_SIZE], max(shared // 2, min(shared, 2))
    )
    bags = _fill(count, {name: rng.sample(albums[name], min(n, len(albums[name]))) for name, n in times.items()}, rng)
    return Trial(
        [
            Bag(str(n), tuple(sorted(bag)), tuple(rng.sample(list(bag.values()), len(bag))))
            for n, bag in enumerate(bags)
        ],
        {photo: name for bag in bags for name, photo in bag.items()},
        {target: noise},
    )


def _fill(count: int, albums: Albums, rng: random.Random) -> list[dict[str, Path]]:
    """Put each person's photos in different bags, the emptiest first, until the bags are full."""
    bags: list[dict[str, Path]] = [{} for _ in range(count)]
    for name, photos in albums.items():
        with_room = sorted((bag for bag in rng.sample(bags, count) if len(bag) < BAG_SIZE), key=len)
        for bag, photo in zip(with_room, photos, strict=False):
            bag[name] = photo
    return bags
