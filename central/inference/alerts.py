"""Raise an alert for each face that surely made no swipe of its own."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from central.inference.alert_suppression import GROUP_S, Surroundings
from central.inference.arrays import NOBODY, Bools, Floats, highest, totals
from central.inference.assignment import Judged
from central.inference.clock_check import in_step
from central.inference.observations import Observations
from central.inference.scene import SWIPE
from central.inference.timing import Stretches

# How sure it must be that a face made no valid swipe. Raising it gives fewer alerts, false and true.
BLAME = 0.9
# For an unknown face, and for a known colleague.
SEVERITY = {"wrong-face": ("high", "medium"), "tailgate": ("high", "low"), "unbadged": ("medium", "low")}


@dataclass(frozen=True)
class Suspicion:
    face: int
    kind: str
    sighting: int  # wrong-face only, else NOBODY
    severity: str
    withheld: bool


def suspicions(seen: Observations, judged: Judged, considered: Bools, staff: Bools) -> Iterator[Suspicion]:
    """For the `considered` faces. `staff` marks those that own an ID, which rank below unknown ones."""
    tracks, scene = seen.evidence.tracks, judged.scene
    valid = (judged.assignment.made - judged.assignment.borrowed) * (scene.pair_kind == SWIPE)
    entitled = totals(scene.pairs.face, valid, len(tracks))
    surroundings = Surroundings(seen, judged, entitled)
    unexplained = np.flatnonzero(considered & seen.on_record & (entitled <= 1 - BLAME)).tolist()
    suspects = [face for face in unexplained if entitled[face] + surroundings.excuse(face) <= 1 - BLAME]
    swiped = _wrong_swipes(judged, seen.when, suspects, valid, surroundings)
    agreed = in_step(seen, judged, entitled, staff)
    accused = np.zeros(len(tracks), bool)
    for face in sorted(suspects, key=lambda face: face not in swiped):
        if surroundings.repeats(face, accused):
            continue
        accused[face] = True
        kind = "wrong-face" if face in swiped else "tailgate" if surroundings.in_company(face) else "unbadged"
        if face in swiped or seen.expected[face]:
            severity = SEVERITY[kind][int(staff[face])] if scene.faces.usable[face] else "low"
            yield Suspicion(face, kind, swiped.get(face, NOBODY), severity, not agreed[face])


def _wrong_swipes(
    judged: Judged, when: Stretches, suspects: list[int], valid: Floats, surroundings: Surroundings
) -> dict[int, int]:
    """The swipe that each suspect made with another's ID, where that is likelier than its owner passing unseen."""
    pairs, borrowed = judged.scene.pairs, judged.assignment.borrowed * (judged.scene.pair_kind == SWIPE)
    spare = highest(pairs.sighting, totals(pairs.slot, valid, 0)[pairs.slot], len(judged.scene.sightings.holder)) < 0.5
    timed = (when.end_s - when.start_s < GROUP_S * 3)[pairs.sighting]
    by_others = totals(pairs.slot, borrowed, 0)[pairs.slot] > np.where(timed, 0.4, BLAME)
    edges = np.flatnonzero(np.isin(pairs.face, suspects) & spare[pairs.sighting] & by_others & (borrowed > 0.1))
    swiped: dict[int, int] = {}
    taken: set[int] = set()
    for edge in edges[np.argsort(-borrowed[edges], kind="stable")]:
        face, sighting = int(pairs.face[edge]), int(pairs.sighting[edge])
        owner = judged.owners.person[judged.scene.sightings.holder[sighting]]
        if face not in swiped and sighting not in taken and not surroundings.shows(face, owner):
            swiped[face] = sighting
            taken.add(sighting)
    return swiped
