"""Bags of stills: each holds some IDs and some faces, with no pairing given."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from central.inference.arrays import NOBODY, Bools, Floats, Ints, members, ranges
from central.inference.assignment import assign
from central.inference.draft import Draft
from central.inference.learner import MIN_WEIGHT, learn
from central.inference.rounds import Learned, Rounds
from central.inference.salience import salience
from central.inference.scene import SWIPE, Faces, Pairs, Scene, Sightings
from central.inference.verdicts import SURE
from formats.tables.header import ID_NAMES, Columns
from formats.tables.table import read_table
from protocol.errors import InputError

COLUMNS = Columns(
    {"observation": ("observation", "bag"), "id": ID_NAMES, "face": ("face", "image", "photo", "file")},
    required=["observation", "id", "face"],
)
MAX_BAG_SIZE = 500
# That a given face belongs to a given ID of its bag, against neither having a partner there.
PAIR_ODDS, COMPLETE_PAIR_ODDS = 8.0, 1000.0
COMPLETE_TRUST, COMPLETE_MISSED = 0.95, 0.005
COMPLETE_ROUNDS = 3
# Bags are often chosen for holding one ID, so they say little of how common its face is.
UNSEEN_FACES = 400


@dataclass(frozen=True)
class Bag:
    name: str
    ids: tuple[str, ...]
    faces: tuple[Path, ...]


@dataclass(frozen=True)
class BagLink:
    id: str
    bag: int
    face: int  # its place in the bag
    confidence: float


def read_bags(path: Path) -> tuple[list[Bag], dict[Path, str]]:
    """The bags, and each image's path as the table spells it."""
    ids: dict[str, dict[str, None]] = defaultdict(dict)
    faces: dict[str, dict[Path, None]] = defaultdict(dict)
    spelling = {}
    for row in read_table(path, COLUMNS):
        name, badge, face = row["observation"], row.id(), row["face"]
        if not name or bool(badge) == bool(face):
            raise InputError(f"{row.place}: give an observation, and either an ID or an image, in each row.")
        image = path.parent / face.replace("\\", "/")
        if face and not image.is_file():
            raise InputError(f"{row.place}: there is no image {image}. Paths count from the table's folder.")
        ids[name].update({badge: None} if badge else {})
        faces[name].update({image: None} if face else {})
        spelling[image] = face
        if max(len(ids[name]), len(faces[name])) > MAX_BAG_SIZE:
            raise InputError(f"{row.place}: observation {name!r} has over {MAX_BAG_SIZE} IDs or faces. Split it.")
    if not any(ids.values()) or not any(faces.values()):
        raise InputError(f"{path}: the table needs rows with IDs and rows with images.")
    return [Bag(name, tuple(ids[name]), tuple(faces[name])) for name in ids], spelling


def discover(bags: Sequence[Bag], vectors: Sequence[Floats | None], *, complete: bool) -> list[BagLink]:
    """`vectors` has one entry for each face of each bag, in order. With `complete`, every ID's face is in its bag."""
    if all(vector is None for vector in vectors):
        return []
    names, holder = np.unique([badge for bag in bags for badge in bag.ids], return_inverse=True)
    bag_of = np.repeat(np.arange(len(bags)), [len(bag.ids) for bag in bags])
    first_face = np.cumsum([0, *(len(bag.faces) for bag in bags)])
    sighting, face = ranges(first_face[bag_of], first_face[bag_of + 1])
    odds = (COMPLETE_PAIR_ODDS if complete else PAIR_ODDS) / np.diff(first_face)[bag_of[sighting]]
    sightings = Sightings(holder, np.full(len(holder), SWIPE), np.ones(len(holder), bool), len(names))
    scene = Scene(
        _faces(vectors, first_face),
        sightings,
        Pairs(sighting, face, sighting, odds),
        borrowed=0,
        unseen_faces=UNSEEN_FACES,
    )
    scene = replace(scene, missed=COMPLETE_MISSED) if complete else scene
    learned = learn(scene)
    if complete:
        learned, chosen = _one_each(scene, learned, bag_of, salience(holder, bag_of, len(names)).observable)
    else:
        chosen = np.flatnonzero(learned.assignment.owned >= SURE)
    owners = learned.ownership.owners
    chance = assign(scene, learned.looks, owners).owned * owners.confidence[holder[sighting]]
    bag = bag_of[sighting]
    return [
        BagLink(
            str(names[holder[sighting[pair]]]),
            int(bag[pair]),
            int(face[pair] - first_face[bag[pair]]),
            float(chance[pair]),
        )
        for pair in chosen
    ]


def _faces(vectors: Sequence[Floats | None], first_face: Ints) -> Faces:
    usable = np.array([vector is not None for vector in vectors])
    found = np.array([vector for vector in vectors if vector is not None], np.float32)
    table = np.zeros((len(vectors), found.shape[1]), np.float32)
    table[usable] = found
    index = np.arange(len(vectors))
    together = np.column_stack(ranges(index + 1, first_face[np.searchsorted(first_face, index, "right")]))
    return Faces(table, usable, np.ones(len(vectors), bool), together)


def _one_each(scene: Scene, learned: Learned, bag_of: Ints, observable: Bools) -> tuple[Learned, Ints]:
    """Pick a face for each observable ID in each of its bags, then pick again against templates of those picks.

    The learner may leave one person as two looks, since it cannot assume that they are always there.
    """
    pairs, holder, rounds = scene.pairs, scene.pair_holder, Rounds(scene, None)
    wanted = observable[scene.sightings.holder]
    made = assign(scene, learned.looks, learned.ownership.owners.trusted(COMPLETE_TRUST)).made
    for _ in range(COMPLETE_ROUNDS):
        chosen, draft = _best_matching(pairs, made, bag_of, wanted), Draft.empty(len(scene.faces), len(observable))
        chosen = chosen[scene.faces.usable[pairs.face[chosen]]]
        for each, own in enumerate(members(holder[chosen], len(observable))):
            draft.owner[each] = draft.start_person(pairs.face[chosen[own]], np.maximum(made[chosen[own]], MIN_WEIGHT))
        learned = rounds.play(draft, COMPLETE_TRUST)
        made = learned.assignment.made
    return learned, _best_matching(pairs, made, bag_of, wanted)


def _best_matching(pairs: Pairs, made: Floats, bag_of: Ints, observable: Bools) -> Ints:
    chosen = [np.zeros(0, int)]
    for edges in members(np.where(observable[pairs.sighting], bag_of[pairs.sighting], NOBODY), bag_of.max() + 1):
        if len(edges):
            table = edges.reshape(len(np.unique(pairs.sighting[edges])), -1)
            chosen.append(table[linear_sum_assignment(made[table], maximize=True)])
    return np.concatenate(chosen)
