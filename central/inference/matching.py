"""The chance of each edge in a random matching, where a matching's weight is the product of its edges' weights.

Each node takes at most one edge, and a node with none weighs 1.
"""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from central.inference.arrays import Floats, Ints, members, totals

# Groups up to this size are summed exactly, at a cost that doubles with each face.
MAX_EXACT_FACES, MAX_EXACT_SLOTS = 8, 12
STATES_AT_ONCE = 2**17
PROPAGATION_STEPS = 12
NEGLIGIBLE, OVERWHELMING = 1e-3, 1e10


def edge_chances(slot: Ints, face: Ints, weight: Floats) -> Floats:
    """Marginals (edges,) of the edges that join slot[e] to face[e]."""
    chances = np.zeros(len(weight))
    kept = np.flatnonzero(weight > NEGLIGIBLE)
    if len(kept):
        slots, faces = (_renumbered(nodes[kept]) for nodes in (slot, face))
        chances[kept] = _by_group(slots, faces, np.minimum(weight[kept], OVERWHELMING))
    return chances


def _by_group(slot: Ints, face: Ints, weight: Floats) -> Floats:
    slot_count = slot.max() + 1
    nodes = slot_count + face.max() + 1
    _, group_of = connected_components(coo_array((weight, (slot, slot_count + face)), (nodes, nodes)), directed=False)
    (row, rows), (column, columns) = _places(group_of[:slot_count]), _places(group_of[slot_count:])
    group = group_of[slot]
    small = (rows <= MAX_EXACT_SLOTS) & (columns <= MAX_EXACT_FACES)
    shape_of = np.where(small, rows * 100 + columns, 0)
    shapes, shape_of = np.flatnonzero(np.bincount(shape_of)), _renumbered(shape_of)

    chances = np.zeros(len(weight))
    for shape, edges in zip(shapes, members(shape_of[group], len(shapes)), strict=True):
        if not shape:
            chances[edges] = _propagated(slot[edges], face[edges], weight[edges])
            continue
        place = (_renumbered(group[edges]), row[slot[edges]], column[face[edges]])
        tables = np.zeros((place[0].max() + 1, *divmod(shape, 100)))
        tables[place] = weight[edges]
        parts = np.array_split(tables, 1 + (len(tables) << tables.shape[2]) // STATES_AT_ONCE)
        chances[edges] = np.concatenate([_exact(part) for part in parts])[place]
    return chances


def _renumbered(numbers: Ints) -> Ints:
    """In the same order, without gaps."""
    return (np.cumsum(np.bincount(numbers) > 0) - 1)[numbers]


def _places(group: Ints) -> tuple[Ints, Ints]:
    """Each node's place within its group, and each group's size."""
    sizes = np.bincount(group)
    place = np.empty(len(group), int)
    place[np.argsort(group, kind="stable")] = np.arange(len(group)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return place, sizes


def _exact(tables: Floats) -> Floats:
    """Marginals (groups, slots, faces), by a forward and a backward pass over the sets of faces taken."""
    groups, slots, faces = tables.shape
    weights = np.ascontiguousarray(tables.transpose(1, 2, 0))

    def halves(sets: Floats, face: int) -> tuple[Floats, Floats]:
        """Views of the sets without the face, and of the same sets with it."""
        split = sets.reshape(2 ** (faces - face - 1), 2, 2**face, groups)
        return split[:, 0], split[:, 1]

    forward = np.zeros((slots + 1, 2**faces, groups))
    forward[0, 0] = 1
    for slot in range(slots):
        forward[slot + 1] = forward[slot]
        for face in range(faces):
            halves(forward[slot + 1], face)[1][:] += halves(forward[slot], face)[0] * weights[slot, face]
    chances, later = np.empty_like(weights), np.ones((2**faces, groups))
    for slot in reversed(range(slots)):
        earlier = later.copy()
        for face in range(faces):
            taken = halves(later, face)[1] * weights[slot, face]
            chances[slot, face] = (halves(forward[slot], face)[0] * taken).sum(axis=(0, 1))
            halves(earlier, face)[0][:] += taken
        later = earlier
    chances /= later[0]
    return chances.transpose(2, 0, 1)


def _propagated(slot: Ints, face: Ints, weight: Floats) -> Floats:
    """Belief propagation: close on crowded groups, too sure on the small loops that `_exact` takes."""
    wanted = weight
    for _ in range(PROPAGATION_STEPS):
        offered = weight / (1 + totals(slot, wanted, 0)[slot] - wanted)
        wanted = weight / (1 + totals(face, offered, 0)[face] - offered)
    return wanted / (1 + totals(slot, wanted, 0)[slot])
