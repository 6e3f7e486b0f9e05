"""Decide which sighting continues which passage, and when a passage is over. No pixels and no clock."""

import math
from collections.abc import Sequence

from edge.video.passage import Passage
from edge.video.trail import COAST_S, Sighting
from models.detection import Face

# How long a face may be hidden. Raising it holds through longer occlusion, and delays every track by as much.
LOST_S = 1.5
# Sightings that make a passage. Raising it drops flickers of a false face, and people who hurry.
MIN_SIGHTINGS = 3
# How long a face with fewer sightings is looked for.
TENTATIVE_S = 0.35
# A face that has not travelled for this long is forgotten until it moves.
STILL_S = 3.0
# Someone in view for longer is reported as not entering and then followed in silence.
# Raising it catches tailgaters who wait longer, and lets them delay their zone's alerts by as much.
LINGER_S = 20.0


class Tracker:
    def __init__(self) -> None:
        self.passages: list[Passage] = []

    def expected(self, time_s: float) -> list[Face]:
        """Where to look for the faces seen lately. Those lost for longer are left to the searches."""
        trails = (passage.trail for passage in self.passages)
        return [trail.expected(time_s) for trail in trails if time_s - trail.last.time_s < COAST_S]

    def update(self, sightings: Sequence[Sighting]) -> list[Passage]:
        """Give each sighting of one picture to a passage, old or new, the cheapest pair first."""
        pairs = [(old.trail.cost(sighting), old, sighting) for old in self.passages for sighting in sightings]
        taken: dict[Sighting, Passage] = {}
        for cost, passage, sighting in sorted(pairs, key=lambda pair: pair[0] + _tentative(pair[1])):
            if cost < math.inf and sighting not in taken and passage not in taken.values():
                passage.trail.extend(sighting)
                taken[sighting] = passage
        begun = [Passage(sighting) for sighting in sightings if sighting not in taken]
        self.passages += begun
        return [*taken.values(), *begun]

    def expire(self, time_s: float) -> list[Passage]:
        """The passages that are due to be reported, each once. An infinite time ends them all."""
        over = [passage for passage in self.passages if _over(passage, time_s)]
        self.passages = [passage for passage in self.passages if passage not in over]
        lingering = [passage for passage in self.passages if time_s - passage.trail.start_s > LINGER_S]
        for passage in lingering:
            passage.owes_swipe = False
        due = [each for each in over + lingering if each.travelled and not each.reported and not _tentative(each)]
        for passage in due:
            passage.reported = True
        return due

    @property
    def open_since_s(self) -> float:
        """The start of the earliest passage that may yet be reported."""
        return min((each.trail.start_s for each in self.passages if not each.reported), default=math.inf)


def _tentative(passage: Passage) -> bool:
    return passage.trail.sightings < MIN_SIGHTINGS


def _over(passage: Passage, time_s: float) -> bool:
    if not passage.travelled and time_s - passage.trail.start_s > STILL_S:
        return True
    return time_s - passage.trail.last.time_s > (TENTATIVE_S if _tentative(passage) else LOST_S)
