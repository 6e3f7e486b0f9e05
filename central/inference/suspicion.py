"""For each track, the chance that it came in with no swipe or with another's card."""

from dataclasses import dataclass

import numpy as np

from central.inference.arrays import (
    NOBODY,
    Bools,
    Floats,
    Ints,
    best_of_each,
    distinct,
    firsts,
    has_near,
    highest,
    join,
    runs,
    take,
    totals,
)
from central.inference.association import Posterior
from central.inference.evidence import REFUSED, SWIPE
from central.inference.grouping import stays
from central.inference.parameters import Gap, Threshold
from central.inference.people import People, card_users
from central.inference.scene import Scene
from central.inference.timeline import Timeline
from central.inference.timing import Timing


@dataclass(frozen=True)
class Suspicion:
    wrong: Floats  # (pairs,) the chance that the face made the read with another's card
    blame: Floats  # (tracks,) the chance that it did that, or came in with no swipe
    unswiped: Floats  # (tracks,) the second part alone
    likeliest: Bools  # (tracks,) of those in its company who could be the one to blame
    counted: Floats  # (tracks,) the chance for the likeliest, that one of them came with no swipe
    visit: Ints  # (tracks,) shared by the pieces of one person's visit to a door, and by two cameras' views of it
    unlinked: Bools  # it has no linked ID, and could be the holder of an unlinked one that was swiped near it
    entered: Bools
    repeated: Bools  # a stranger who stays in view, and has been reported


def suspect(timeline: Timeline, timing: Timing, scene: Scene, posterior: Posterior, people: People) -> Suspicion:
    tracks, pairs, kind = timeline.evidence.tracks, scene.pairs, scene.pair_kind
    # A swiper whose face was not seen is unverified, and no wrong face.
    wrong = posterior.borrowed * (tracks.model != NOBODY)[pairs.face]
    swiped = np.minimum(scene.by_face(posterior.made * (kind == SWIPE)), 1)
    rightful = swiped - scene.by_face(wrong * (kind == SWIPE))
    # Someone whose card was refused stayed outside, unless they crossed the line or another's swipe opened the door.
    opened = scene.by_face((pairs.odds > 1) & (kind == SWIPE)) > 0
    turned_away = (
        np.minimum(scene.by_face(posterior.made * (kind == REFUSED)), 1) * ~(tracks.crossed | opened) * (1 - swiped)
    )
    staff = np.isin(posterior.person, [link.person for link in people.links])
    in_view = _in_view(scene, posterior, people, staff, swiped < 0.5)
    entering = pairs.entering * ~in_view

    person = np.where(posterior.confidence >= Threshold.sure, posterior.person, NOBODY)
    visit = _visits(timeline, person)
    owing = 1 - posterior.confidence * _excused(timeline, timing, person, people, visit, rightful)
    owing[
        scene.corrections.confirmed[:, 0][np.isin(scene.corrections.confirmed[:, 0], pairs.face[posterior.owned > 0.5])]
    ] = 0
    wrong = wrong * np.where(kind == SWIPE, pairs.entering[pairs.face], (kind == REFUSED) * (1 - swiped)[pairs.face])
    unswiped = (1 - swiped - turned_away) * entering * scene.faces.owes
    blame = np.minimum(scene.by_face(wrong) + unswiped, np.minimum(owing, 1 - rightful))
    unswiped = np.minimum(unswiped, blame)
    owners = card_users(people.links, owners_only=True)
    near_unlinked = scene.by_face((pairs.odds > 1) & (kind == SWIPE) & ~np.isin(scene.pair_holder, owners.holder)) > 0
    unlinked = near_unlinked & ~np.isin(person, owners.person)
    entered = tracks.entering & (np.maximum(entering, swiped) - turned_away > 0.5)
    return Suspicion(
        wrong, blame, unswiped, *_counted(timeline, blame, unswiped), visit, unlinked, entered, in_view & ~staff
    )


def _in_view(scene: Scene, posterior: Posterior, people: People, staff: Bools, unswiped: Bools) -> Bools:
    """Who stays in view without coming in. A stay excuses all of a colleague's sightings, and a stranger's repeats."""
    person, stay = posterior.person, stays(scene.faces, posterior.person, unswiped)
    repeated = stay != NOBODY
    first = firsts(np.where(scene.pairs.entering > 0.5, stay, NOBODY))
    repeated[first] &= staff[first] | (scene.pairs.entering[first] <= 0.5)
    usual = take(np.array(people.stay_in_view, bool), person, False) & staff & (scene.faces.place != NOBODY)
    in_view: Bools = repeated | (usual & unswiped)
    return in_view


def _visits(timeline: Timeline, person: Ints) -> Ints:
    tracks = timeline.evidence.tracks
    who = np.where(person == NOBODY, person.max(initial=0) + 1 + np.arange(len(person)), person)
    return runs(who * len(timeline.records) + tracks.zone, tracks.start_s, tracks.end_s + Gap.visit)


def _excused(timeline: Timeline, timing: Timing, person: Ints, people: People, visit: Ints, rightful: Floats) -> Floats:
    """The chance that each track's person swiped during the same visit: on another track, or with nobody in view."""
    tracks, zones = timeline.evidence.tracks, len(timeline.records)
    of_visit, _, view = distinct(visit, tracks.camera)
    excused = highest(of_visit, np.minimum(totals(view, rightful, len(of_visit)), 1), len(visit))[visit]
    owners, swipes = card_users(people.links, owners_only=True), np.flatnonzero(timeline.reads.kind == SWIPE)
    row, owner = join(timeline.reads.holder[swipes], owners.holder)
    read, face = swipes[row], np.flatnonzero((excused < 0.99) & (person != NOBODY))
    own_swipes = owners.person[owner] * zones + timeline.read_zone[read], timeline.read_start_s[read]
    swipe_s = (timeline.passage_s - timing.delay_s)[face]
    excused[face[has_near(person[face] * zones + tracks.zone[face], swipe_s, *own_swipes, Gap.visit)]] = 1
    return excused


def _counted(timeline: Timeline, blame: Floats, unswiped: Floats) -> tuple[Bools, Floats]:
    """Three people and two swipes are one tailgater, though each is likely innocent.

    Each company's chances are cut, in order of time, into as many parts as it has people too many.
    """
    face = np.flatnonzero(blame > 0.02)
    time_s, counted = timeline.passage_s[face], np.zeros(len(unswiped))
    company = runs(timeline.evidence.tracks.camera[face], time_s, time_s + Gap.group)
    order = np.lexsort((time_s, company))
    face, company, chance = face[order], company[order], blame[face[order]]
    total = totals(company, chance, 0)
    before = np.cumsum(chance) - chance / 2 - (np.cumsum(total) - total)[company]
    part = distinct(company, (before * (np.maximum(np.rint(total), 1) / total)[company]).astype(int))[2]
    likeliest = face[best_of_each(part, chance)]
    counted[likeliest] = np.minimum(totals(part, unswiped[face], 0), 1)
    return np.isin(np.arange(len(blame)), likeliest), counted
