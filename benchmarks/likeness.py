"""Simulated descriptors that are as hard to tell apart as the measured ones."""

from dataclasses import dataclass

import numpy as np

from central.inference.arrays import Ints
from models.arrays import Floats, unit

LOOK_ALIKES, LOOK_ALIKE_SHARE = 0.04, 0.7  # the share of people who have one, and how much of a face the two share


@dataclass(frozen=True)
class Likeness:
    """A descriptor as a sum of random parts, each with its share of the variance.

    The values are fitted to the scores of true and impostor pairs of ChokePoint passages, at one door and across two.
    """

    dimensions: int
    rank: int  # how many directions the parts vary in: fewer make impostors more alike by chance
    common: float  # to every face
    door: float  # to every face at one door: its light and angle
    person: float
    person_at_door: float
    passage: float
    spread: float  # of the logarithm of the passage's part: some passages show a face badly


LIKENESSES = {
    "builtin": Likeness(256, 55, 0.125, 0.152, 0.37, 0.198, 0.248, 0.45),
    "neural": Likeness(256, 52, 0.122, 0.059, 0.4, 0.099, 0.135, 0.52),
}


def draw_vectors(likeness: Likeness, person: Ints, door: Ints, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Unit vectors (passages, dimensions) as float16, and each passage's quality from 0 to 1."""

    def draw(count: int, share: float) -> Floats:
        return rng.standard_normal((count, likeness.rank), np.float32) * np.float32(np.sqrt(share / likeness.rank))

    faces = _with_look_alikes(draw(person.max() + 1, likeness.person), rng)
    _, meeting = np.unique(person * (door.max() + 1) + door, return_inverse=True)
    badness = rng.lognormal(0, likeness.spread, len(person)).astype(np.float32)
    own = faces[person] + draw(meeting.max() + 1, likeness.person_at_door)[meeting]
    own += draw(len(person), likeness.passage) * badness[:, None]
    axes = np.linalg.qr(rng.standard_normal((likeness.dimensions,) * 2))[0].astype(np.float32)
    doors = unit(draw(door.max() + 1, 1)) @ axes[: likeness.rank] * np.sqrt(likeness.door)
    backdrops = (doors + axes[-1] * np.sqrt(likeness.common)).astype(np.float32)
    vectors = unit(own @ axes[: likeness.rank] + backdrops[door]).astype(np.float16)
    return vectors, 1 / (1 + badness * rng.lognormal(-0.7, likeness.spread, len(person)))


def _with_look_alikes(faces: Floats, rng: np.random.Generator) -> Floats:
    first, second = rng.choice(len(faces), (2, round(len(faces) * LOOK_ALIKES / 2)), replace=False)
    faces[second] = LOOK_ALIKE_SHARE * faces[first] + np.sqrt(1 - LOOK_ALIKE_SHARE**2) * faces[second]
    return faces
