"""Bags of stills: each holds some IDs and some faces, with no pairing given."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from central.inference.arrays import NOBODY, Bools, Floats, Ints, members, ranges
from central.inference.association import associate
from central.inference.evidence import SWIPE
from central.inference.model import fit
from central.inference.rounds import MIN_WEIGHT, FitResult, Rounds
from central.inference.salience import salience
from central.inference.scene import Faces, Pairs, Reads, Scene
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
MISSED, COMPLETE_MISSED, COMPLETE_TRUST = 0.08, 0.005, 0.95
COMPLETE_ROUNDS = 3
SURE = 0.8  # a face's chance of its ID. Raising it trades recall for precision.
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
    read, face = ranges(first_face[bag_of], first_face[bag_of + 1])
    odds = (COMPLETE_PAIR_ODDS if complete else PAIR_ODDS) / np.diff(first_face)[bag_of[read]]
    everyone = np.ones(len(names) + 1, bool)
    scene = Scene(
        _faces(vectors, first_face),
        Reads(holder, np.full(len(holder), SWIPE), consented=everyone, shared=~everyone),
        Pairs(read, face, read, odds, entering=np.ones(len(vectors))),
        borrowed=0,
        missed=COMPLETE_MISSED if complete else MISSED,
        unseen_faces=UNSEEN_FACES,
    )
    result = fit(scene)
    chosen: Ints = np.flatnonzero(result.posterior.owned * result.ownership.confidence[holder[read]] >= SURE)
    if complete:
        result, chosen = _one_each(scene, result, bag_of, salience(holder, bag_of, len(names)).observable)
    owned = associate(scene, result.looks, result.ownership.users, result.model.rates).owned
    chance, bag = owned * result.ownership.confidence[holder[read]], bag_of[read]
    return [
        BagLink(
            str(names[holder[read[pair]]]), int(bag[pair]), int(face[pair] - first_face[bag[pair]]), float(chance[pair])
        )
        for pair in chosen
    ]


def _faces(vectors: Sequence[Floats | None], first_face: Ints) -> Faces:
    usable = np.array([vector is not None for vector in vectors])
    found = np.array([vector for vector in vectors if vector is not None], np.float32)
    table = np.zeros((len(vectors), found.shape[1]), np.float32)
    table[usable] = found
    index, ones = np.arange(len(vectors)), np.ones(len(vectors))
    together = np.column_stack(ranges(index + 1, first_face[np.searchsorted(first_face, index, "right")]))
    return Faces(
        table,
        usable,
        quality=ones,
        covered=ones < 0,
        owes=ones > 0,
        together=together,
        place=np.full(len(ones), NOBODY),
        time_s=ones,
    )


def _one_each(scene: Scene, result: FitResult, bag_of: Ints, observable: Bools) -> tuple[FitResult, Ints]:
    """Pick a face for each observable ID in each of its bags, then pick again against templates of those picks.

    The fit may leave one person as two looks, since it cannot assume that they are always there.
    """
    rounds, wanted = Rounds(scene), observable[scene.reads.holder]
    made = associate(scene, result.looks, result.ownership.trusted(COMPLETE_TRUST), result.model.rates).made
    others = result.posterior.owned * ~wanted[scene.pairs.read]  # these still teach the metric
    for _ in range(COMPLETE_ROUNDS):
        chosen, weight = _best_matching(scene.pairs, made, bag_of, wanted), others.copy()
        weight[chosen] = np.maximum(made[chosen], MIN_WEIGHT + 0.01)
        result = rounds.play(rounds.by_holder(weight), COMPLETE_TRUST)
        made = result.posterior.made
    return result, _best_matching(scene.pairs, made, bag_of, wanted)


def _best_matching(pairs: Pairs, made: Floats, bag_of: Ints, observable: Bools) -> Ints:
    chosen = [np.zeros(0, int)]
    for edges in members(np.where(observable[pairs.read], bag_of[pairs.read], NOBODY), bag_of.max() + 1):
        if len(edges):
            table = edges.reshape(len(np.unique(pairs.read[edges])), -1)
            chosen.append(table[linear_sum_assignment(made[table], maximize=True)])
    return np.concatenate(chosen)
