"""What the learner is given: faces, sightings of IDs, and which face could have made which sighting."""

from dataclasses import dataclass, field

import numpy as np

from central.inference.arrays import Bools, Floats, Ints

SWIPE, WIFI = 0, 1
# How sure an ID must be of its person to be linked. Raising it trades recall for precision.
LINKED = 0.95


def _no_pairs() -> Ints:
    return np.zeros((0, 2), int)


@dataclass(frozen=True)
class Faces:
    """In order of time."""

    vectors: Floats  # (faces, dimensions)
    usable: Bools  # False: no descriptor, or another model's
    expected: Bools  # a swipe was owed, and would be on record
    together: Ints  # (n, 2) faces in one frame, and so of different people

    def __len__(self) -> int:
        return len(self.usable)


@dataclass(frozen=True)
class Sightings:
    """In order of time. A holder is whoever one ID, or one roster entry's several IDs, was issued to."""

    holder: Ints
    kind: Ints  # SWIPE or WIFI
    learnable: Bools
    holder_count: int


@dataclass(frozen=True)
class Pairs:
    """Each face that could have made each sighting."""

    sighting: Ints
    face: Ints
    slot: Ints  # a sighting on one camera: it takes at most one face
    odds: Floats  # from timing alone: that the face made the sighting, against both going unmatched


@dataclass(frozen=True)
class Corrections:
    confirmed: Ints = field(default_factory=_no_pairs)  # (n, 2) face, holder
    rejected: Ints = field(default_factory=_no_pairs)  # (n, 2) face, holder
    merged: Ints = field(default_factory=_no_pairs)  # (n, 2) faces
    split: Ints = field(default_factory=_no_pairs)  # (n, 2) faces


@dataclass(frozen=True)
class Scene:
    faces: Faces
    sightings: Sightings
    pairs: Pairs
    corrections: Corrections = field(default_factory=Corrections)
    # The share of sightings made by someone other than the holder. Raising it brings more wrong-face alerts,
    # false ones too, and slows linking.
    borrowed: float = 0.03
    # At least this share of sightings miss their maker's face though other faces are seen. Raising it forgives more
    # misses, and needs more passages to tell a holder from a frequent companion.
    missed: float = 0.08
    # Faces of unknown people that are taken to have passed already. Raising it makes a new person likelier than a
    # known one, and lets a face that is always there link to an ID that is always there.
    unseen_faces: int = 60

    @property
    def pair_holder(self) -> Ints:
        return self.sightings.holder[self.pairs.sighting]

    @property
    def pair_kind(self) -> Ints:
        return self.sightings.kind[self.pairs.sighting]


@dataclass(frozen=True)
class Grouping:
    """Which person each face shows."""

    person: Ints  # (faces,) NOBODY for a face seen only once
    weight: Floats  # (faces,) how sure; the face's part in that person's template
    count: int


@dataclass(frozen=True)
class Owners:
    """The most likely person for each holder."""

    person: Ints  # (holders,) or NOBODY
    confidence: Floats

    def linked(self) -> "Owners":
        """With no trust in those that are not linked, so that they accuse nobody."""
        return Owners(self.person, self.confidence * (self.confidence >= LINKED))

    def trusted(self, at_least: float) -> "Owners":
        return Owners(self.person, np.maximum(self.confidence, at_least))
