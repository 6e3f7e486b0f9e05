"""A grouping of faces and its owners, while they are being changed."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from central.inference.arrays import NOBODY, Floats, Ints, take
from central.inference.scene import Grouping, Owners


class Draft:
    def __init__(self, grouping: Grouping, owners: Owners) -> None:
        self.person, self.weight, self.count = grouping.person.copy(), grouping.weight.copy(), grouping.count
        self.owner, self._confidence = owners.person.copy(), owners.confidence

    @staticmethod
    def empty(faces: int, holders: int) -> "Draft":
        nobody = Grouping(np.full(faces, NOBODY), np.zeros(faces), 0)
        return Draft(nobody, Owners(np.full(holders, NOBODY), np.zeros(holders)))

    def start_person(self, faces: Ints, weight: Floats | float) -> int:
        self.person[faces], self.weight[faces] = self.count, weight
        self.count += 1
        return self.count - 1

    def join(self, one: Ints, other: Ints) -> None:
        """Make one[i] and other[i] the same person."""
        graph = coo_array((np.ones(len(one)), (one, other)), (self.count, self.count))
        self._renumber(connected_components(graph, directed=False)[1])

    def finish(self, kept_faces: Ints) -> tuple[Grouping, Owners]:
        """Drop the people left with one face or none, unless it is a kept face."""
        kept = np.bincount(self.person[self.person >= 0], minlength=self.count) > 1
        kept[self.person[kept_faces[self.person[kept_faces] >= 0]]] = True
        self._renumber(np.where(kept, np.cumsum(kept) - 1, NOBODY))
        grouping = Grouping(self.person, self.weight * (self.person >= 0), self.count)
        return grouping, Owners(self.owner, self._confidence * (self.owner >= 0))

    def _renumber(self, number: Ints) -> None:
        self.person, self.owner = take(number, self.person, NOBODY), take(number, self.owner, NOBODY)
        self.count = int(number.max(initial=-1)) + 1
