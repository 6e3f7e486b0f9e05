"""The model's variables: what is observed (a `Scene`), and the forms that the unknowns take."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from central.inference.arrays import NOBODY, Bools, Floats, Ints, highest, take, totals
from central.inference.evidence import REFUSED
from central.inference.parameters import Prior


def _no_couples() -> Ints:
    return np.zeros((0, 2), int)


@dataclass(frozen=True)
class Faces:
    """One for each track, in order of time."""

    vectors: Floats  # (faces, dimensions)
    usable: Bools  # False: no descriptor, or another model's
    quality: Floats
    covered: Bools  # by a mask, sunglasses or a cap, as the box saw it
    owes: Bools  # a swipe was owed if the person came in, and would be on record
    together: Ints  # (n, 2) faces in one frame, and so of different people
    place: Ints  # where the person may just be in view: a zone, or NOBODY for one who surely came in
    time_s: Floats

    def __len__(self) -> int:
        return len(self.usable)

    def hints(self, rows: Ints) -> Floats:
        """(rows, 2) What the box said of each view."""
        return np.column_stack([self.quality[rows], self.covered[rows]])


@dataclass(frozen=True)
class Reads:
    """A read is one use of an ID, in order of time. A holder is whoever an ID, or several, was issued to."""

    holder: Ints  # the last holder stands for every read that says nothing of who made it
    kind: Ints  # SWIPE, WIFI or REFUSED
    consented: Bools  # (holders,) the others are weighed only to keep their faces from a companion's ID
    shared: Bools  # (holders,) an operator has marked the card as shared


@dataclass(frozen=True)
class Pairs:
    """Each face that could have made each read."""

    read: Ints
    face: Ints
    slot: Ints  # a read on one camera: it takes at most one face
    odds: Floats  # from timing alone: that the face made the read, against both going unmatched
    entering: Floats  # (faces,) from its path alone: the chance that the track is someone coming in


@dataclass(frozen=True)
class Corrections:
    confirmed: Ints = field(default_factory=_no_couples)  # (n, 2) face, holder
    rejected: Ints = field(default_factory=_no_couples)  # (n, 2) face, holder
    compared: list[tuple[int, int, bool]] = field(default_factory=list)  # two faces and whether they are one person


@dataclass(frozen=True)
class Scene:
    faces: Faces
    reads: Reads
    pairs: Pairs
    corrections: Corrections = field(default_factory=Corrections)
    borrowed: float = Prior.borrowed
    missed: float = Prior.missed
    unseen_faces: int = Prior.unseen_faces

    @property
    def holders(self) -> int:
        return len(self.reads.consented)

    @cached_property
    def pair_holder(self) -> Ints:
        return self.reads.holder[self.pairs.read]

    @cached_property
    def pair_kind(self) -> Ints:
        return self.reads.kind[self.pairs.read]

    @cached_property
    def teaches(self) -> Bools:
        """(pairs,) Whether the pair can say whose ID it is."""
        named: Bools = (self.pair_kind != REFUSED) & (self.pair_holder < self.holders - 1)
        return named & self.faces.usable[self.pairs.face]

    def by_face(self, values: Floats | Bools) -> Floats:
        """The sum over each face's pairs."""
        return totals(self.pairs.face, values, len(self.faces))


@dataclass(frozen=True)
class Grouping:
    """Which person each face shows."""

    person: Ints  # (faces,) NOBODY for a face that is like no other
    weight: Floats  # (faces,) how surely; the face's part in that person's template

    @cached_property
    def count(self) -> int:
        return int(self.person.max(initial=NOBODY)) + 1

    def by_person(self, values: Floats | Bools | float = 1) -> Floats:
        """The weighted sum over each person's faces."""
        return totals(self.person + 1, self.weight * values, self.count + 1)[1:]

    def with_new(self, faces: Ints, label: Ints) -> "Grouping":
        """With these faces taken out, and made into a new person for each label."""
        person, weight = self.person.copy(), self.weight.copy()
        weight[faces[person[faces] == NOBODY]] = 1
        person[faces] = self.count + label
        return Grouping(person, weight)

    def joined(self, one: Ints, other: Ints) -> "Grouping":
        """With the people one[i] and other[i] made the same."""
        graph = coo_array((np.ones(len(one)), (one, other)), (self.count + 1,) * 2)
        return Grouping(take(connected_components(graph, directed=False)[1], self.person, NOBODY), self.weight)

    def tidied(self, kept_faces: Ints) -> "Grouping":
        """Without the people who have under two faces, unless theirs is a kept face, and numbered without gaps."""
        kept = np.bincount(self.person + 1, minlength=1) > 1
        kept[self.person[kept_faces] + 1] = True
        person = take(np.where(kept[1:], np.cumsum(kept[1:]) - 1, NOBODY), self.person, NOBODY)
        return Grouping(person, self.weight * (person != NOBODY))


@dataclass(frozen=True)
class CardUsers:
    """Who may use each holder's IDs, in order of holder: one owner, or the regular faces of a shared card."""

    holder: Ints
    person: Ints
    share: Floats  # the chance that a rightful read is this person's; what is left is someone not yet known

    @staticmethod
    def of(shares: Mapping[tuple[int, int], float]) -> "CardUsers":
        holder, person = np.array(sorted(shares), int).reshape(-1, 2).T
        return CardUsers(holder, person, np.array([shares[key] for key in sorted(shares)]))

    def staff(self, people: int) -> Bools:
        """(people,) Those who likely have an ID: each user with at least a third of the share of its main one."""
        likely = self.share >= highest(self.holder, self.share, self.holder.max(initial=0) + 1)[self.holder] / 3
        return np.bincount(self.person[likely], minlength=people) > 0
