"""Tell the two passes of the repeated autumn hour apart by the order of a log's rows."""

from collections.abc import Sequence
from itertools import pairwise

from formats.tables.times import Moment

# How far rows may be out of order in a log that counts as sorted. Raising it tolerates controllers that report later,
# and leaves more autumn hours unresolved.
DISORDER_S = 120


class RowOrder:
    def __init__(self) -> None:
        self.last_s: float | None = None
        self._directions: set[bool] = set()  # True: the time has gone forwards

    def saw(self, time_s: float) -> None:
        if self.last_s is not None and abs(time_s - self.last_s) > DISORDER_S:
            self._directions.add(time_s > self.last_s)
        self.last_s = time_s

    def resolve(self, run: Sequence[Moment]) -> list[float | None]:
        """The true times of consecutive rows in that hour, if the log is sorted and they turn back exactly once."""
        if len(self._directions) == 1:
            forwards = True in self._directions
            steps_s = [(after.time_s - before.time_s) * (1 if forwards else -1) for before, after in pairwise(run)]
            turns = [index for index, step_s in enumerate(steps_s, 1) if step_s < -DISORDER_S]
            if len(turns) == 1:
                return [row.later_s if (at >= turns[0]) == forwards else row.time_s for at, row in enumerate(run)]
        return [None] * len(run)
