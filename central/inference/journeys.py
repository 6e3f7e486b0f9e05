"""Keep one face from being in two places."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse.csgraph import shortest_path

from central.config.policy import Hop
from central.inference.arrays import NOBODY, Floats, Ints
from central.inference.evidence import Evidence

LOOK_AHEAD = 3


def possible_journeys(evidence: Evidence, hops: Sequence[Hop], person: Ints, confidence: Floats) -> Ints:
    """Take the person from the less sure of any two tracks that one body could not have made."""
    tracks, person = evidence.tracks, person.copy()
    travel_s = _travel_times(evidence.cameras, hops)
    order = np.argsort(person, kind="stable")
    for step in range(1, LOOK_AHEAD + 1):
        one, other = order[:-step], order[step:]
        too_soon = tracks.start_s[other] - tracks.end_s[one] < travel_s[tracks.camera[one], tracks.camera[other]]
        clash = too_soon & (person[one] == person[other]) & (person[one] != NOBODY)
        person[np.where(confidence[one] < confidence[other], one, other)[clash]] = NOBODY
    return person


def _travel_times(cameras: Sequence[tuple[str, str]], hops: Sequence[Hop]) -> Floats:
    """(cameras, cameras): the least time from the end of a track on one to the start of a track on the other."""
    names = sorted({name for _, name in cameras} | {name for hop in hops for name in hop.between})
    graph = np.zeros((len(names), len(names)))
    for hop in hops:
        graph[names.index(hop.between[0]), names.index(hop.between[1])] = hop.min_travel_s
    places = [names.index(name) for _, name in cameras]
    travel_s = shortest_path(graph, directed=False)[np.ix_(places, places)] if hops else np.zeros((len(places),) * 2)
    travel_s[np.isinf(travel_s)] = 0
    zones = np.array([zone for zone, _ in cameras])
    # Two cameras at one door see a person at once, unless the graph says otherwise.
    travel_s[(zones[:, None] == zones) & (travel_s == 0) & ~np.eye(len(zones), dtype=bool)] = -np.inf
    return travel_s
