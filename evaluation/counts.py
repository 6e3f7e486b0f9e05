"""Precision, recall and their kin."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Counts:
    """A rate is None where nothing was there to count."""

    right: int = 0
    given: int = 0
    wanted: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(self.right + other.right, self.given + other.given, self.wanted + other.wanted)

    @property
    def precision(self) -> float | None:
        return share(self.right, self.given)

    @property
    def recall(self) -> float | None:
        return share(self.right, self.wanted)

    @property
    def f1(self) -> float | None:
        """The identity paper's equation 6."""
        return share(2 * self.right, self.given + self.wanted)

    @property
    def rates(self) -> tuple[float | None, float | None, float | None]:
        return self.precision, self.recall, self.f1


def share(part: int, whole: int) -> float | None:
    return round(part / whole, 4) if whole else None
