"""Name the people whom the descriptor models have found, and give their tracks IDs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
from scipy.sparse.csgraph import shortest_path

from central.inference.arrays import NOBODY, Bools, Floats, Ints, Texts, best_of_each, join, take
from central.inference.association import Posterior
from central.inference.credentials import Credential
from central.inference.evidence import SWIPE
from central.inference.parameters import Threshold
from central.inference.scene import CardUsers, Pairs
from central.inference.timeline import Timeline
from protocol.messages import event_name


@dataclass(frozen=True)
class Link:
    """A person who may use a credential."""

    credential: Credential
    person: int
    share: float  # as in CardUsers
    confidence: float  # that the ID is theirs; 0 while it is not linked, and for one of several who share it
    look_alike: float  # the chance that a matching face without the ID is someone else


@dataclass(frozen=True)
class People:
    names: list[str]
    links: list[Link]  # a person's most used ID first
    stay_in_view: list[bool]  # such as a receptionist

    def then(self, others: "People") -> "People":
        moved = [replace(link, person=link.person + len(self.names)) for link in others.links]
        return People(self.names + others.names, self.links + moved, self.stay_in_view + others.stay_in_view)


def person_name(*facts: str) -> str:
    """A person is named after their first track, so the name lasts from one rebuild to the next."""
    return event_name("p", *facts)[:13]


def card_users(links: Sequence[Link], *, owners_only: bool = False) -> CardUsers:
    chosen = [link for link in links if link.confidence or not owners_only]
    return CardUsers.of({(link.credential.holder, link.person): link.share for link in chosen})


def combine(timeline: Timeline, pairs: Pairs, parts: Sequence[tuple[int, Posterior, int]]) -> Posterior:
    """Judge each track by its own model, and the rest by the last. A part is a model, its posterior and its people."""
    model, whole, first = timeline.evidence.tracks.model, parts[-1][1], 0
    made, owned, borrowed, stranger = (
        each.copy() for each in (whole.made, whole.owned, whole.borrowed, whole.stranger)
    )
    person, confidence = np.full(len(model), NOBODY), np.zeros(len(model))
    for number, part, count in parts:
        own, pair = model == number, model[pairs.face] == number
        made[pair], owned[pair], borrowed[pair] = part.made[pair], part.owned[pair], part.borrowed[pair]
        own &= part.person != NOBODY
        person[own], confidence[own], stranger[own] = first + part.person[own], part.confidence[own], part.stranger[own]
        first += count
    person[confidence < 0.5] = NOBODY
    return Posterior(made, owned, borrowed, person, confidence * (person != NOBODY), stranger)


def give_ids(timeline: Timeline, pairs: Pairs, posterior: Posterior, people: People) -> tuple[Ints, Floats]:
    """For each track, its person's link or NOBODY, and how sure that is. Of several, it is the one that they swiped."""
    tracks, signals, links = timeline.evidence.tracks, timeline.evidence.signals, people.links
    table = [
        (
            link.person,
            link.confidence,
            link.look_alike,
            max(link.credential.since_s, link.credential.learn_from_s),
            link.credential.until_s,
        )
        for link in links
    ]
    person, confidence, look_alike, since_s, until_s = np.array(table).reshape(-1, 5).T
    order = np.argsort(person, kind="stable")
    face, place = join(posterior.person, person[order].astype(int))
    link = order[place]

    numbers = {badge: number for number, badge in enumerate(timeline.evidence.badges)}
    badge = np.array([numbers.get(each.credential.badge, -2) for each in links], int)
    own, swiped = (posterior.owned > 0.5) & (timeline.reads.kind[pairs.read] == SWIPE), np.full(len(tracks), NOBODY)
    swiped[pairs.face[own]] = signals.badge[timeline.read_signal[pairs.read[own]]]
    carried = np.minimum(np.bincount(pairs.face, posterior.owned, len(tracks)), 1)[face]
    chance = posterior.confidence[face] * confidence[link] * (1 - (1 - carried) * look_alike[link])
    fits = (chance >= Threshold.sure) & (since_s[link] <= tracks.start_s[face]) & (tracks.start_s[face] < until_s[link])
    best = np.flatnonzero(fits)[best_of_each(face[fits], 1.0 * (badge[link] == swiped[face])[fits])]
    given, sure = np.full(len(tracks), NOBODY), np.zeros(len(tracks))
    given[face[best]], sure[face[best]] = link[best], chance[best]
    return given, sure


def name_tracks(timeline: Timeline, posterior: Posterior, people: People, lasting: Bools) -> Texts:
    """Each track's person. Where consent is needed, one who is not `lasting` is a new person each day."""
    tracks, policy, taken = timeline.evidence.tracks, timeline.policy, set(people.names)
    sure = np.where(posterior.confidence >= Threshold.sure, posterior.person, NOBODY)
    names = take(np.array(people.names, object), sure, None)
    # A face of nobody known is a person by itself, even if a person that it has left was named after it.
    for face in np.flatnonzero((sure == NOBODY) & (tracks.model != NOBODY)).tolist():
        name = person_name(tracks.name_of(face))
        names[face] = person_name(name) if name in taken else name
    if policy.privacy.learn == "listed":
        for face in np.flatnonzero(~lasting & (tracks.model != NOBODY)).tolist():
            day = datetime.fromtimestamp(tracks.start_s[face], policy.timezone).date()
            names[face] = person_name(str(names[face]), str(day))
    return names


def possible_journeys(timeline: Timeline, posterior: Posterior) -> Posterior:
    """Of two tracks that one body could not have made, the less sure loses its person."""
    tracks, person, confidence = timeline.evidence.tracks, posterior.person, posterior.confidence
    clashing = np.zeros(len(person), bool)
    travel_s, order = _travel_times(timeline), np.argsort(person, kind="stable")
    for step in (1, 2, 3):
        one, other = order[:-step], order[step:]
        too_soon = tracks.start_s[other] - tracks.end_s[one] < travel_s[tracks.camera[one], tracks.camera[other]]
        clash = too_soon & (person[one] == person[other]) & (person[one] != NOBODY) & ~clashing[one] & ~clashing[other]
        clashing[np.where(confidence[one] < confidence[other], one, other)[clash]] = True
    return replace(posterior, person=np.where(clashing, NOBODY, person), confidence=confidence * ~clashing)


def _travel_times(timeline: Timeline) -> Floats:
    """(cameras, cameras): the least time from the end of a track on one to the start of a track on the other."""
    cameras, hops = timeline.evidence.cameras, timeline.policy.hops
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
