"""What one method made of the faces that were candidates for the scored IDs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from central.inference.arrays import Bools, Floats
from evaluation.counts import Counts


@dataclass(frozen=True)
class Outcome:
    """One entry for each face in each scored ID's observations."""

    genuine: Bools
    chosen: Bools
    strength: Floats  # the method chooses faces in this order as its threshold is lowered

    @classmethod
    def joined(cls, parts: Sequence["Outcome"]) -> "Outcome":
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in cls.__dataclass_fields__))

    def counts(self, threshold: float | None = None) -> Counts:
        chosen = self.chosen if threshold is None else self.strength > threshold
        return Counts(int((chosen & self.genuine).sum()), int(chosen.sum()), int(self.genuine.sum()))

    def roc(self) -> tuple[Floats, Floats]:
        """False and true positive rates, from (0, 0) to (1, 1). Faces of equal strength enter together."""
        levels, level = np.unique(-self.strength, return_inverse=True)
        false, true = (
            np.append(0, np.bincount(level[side], minlength=len(levels)).cumsum()) / max(side.sum(), 1)
            for side in (~self.genuine, self.genuine)
        )
        return false, true

    def area(self) -> float:
        false, true = self.roc()
        return round(float(np.trapezoid(true, false)), 4)
