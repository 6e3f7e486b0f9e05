"""Make the learner obey what operators have said."""

import numpy as np

from central.inference.arrays import NOBODY, Floats, Ints, members, ranges, take, totals, unit
from central.inference.assignment import Likeness
from central.inference.claims import Claims
from central.inference.draft import Draft
from central.inference.metric import Metric
from central.inference.scene import Grouping, Owners, Scene

# What a word on one track weighs against the traffic, and how many rejected tracks rule their person out.
CORRECTION_LOG_ODDS, RULED_OUT_AFTER = 10.0, 3
# An owner still this sure once a confirmed track of another look is weighed stays, and takes that track in.
STANDS_AGAINST_CORRECTION = 0.99


def obey_corrections(scene: Scene, draft: Draft, metric: Metric) -> Ints:
    """Give each confirmed face some person, merge and split as told, and return the merged and split faces."""
    said, usable = scene.corrections, scene.faces.usable
    face, holder = _confirmed(scene)
    for own in members(np.where(draft.person[face] == NOBODY, holder, NOBODY), holder.max(initial=0) + 1):
        if len(own):
            draft.start_person(face[own], 1.0)
    merged, split = (pairs[usable[pairs].all(axis=1)] for pairs in (said.merged, said.split))
    pinned = np.union1d(merged, split)
    for alone in pinned[draft.person[pinned] == NOBODY]:
        draft.start_person(alone, 1.0)
    draft.weight[pinned] = 1
    if len(merged):
        draft.join(*draft.person[merged].T)
    for seeds in split:
        if draft.person[seeds[0]] == draft.person[seeds[1]]:
            _split(scene, draft, metric, seeds)
    return pinned


def move_confirmed(scene: Scene, draft: Draft) -> Ints:
    """Put each confirmed face with its holder's person, and return them. Done sooner, it would endorse a wrong one."""
    face, holder = _confirmed(scene)
    owned = draft.owner[holder] != NOBODY
    moved: Ints = face[owned]
    draft.person[moved], draft.weight[moved] = draft.owner[holder[owned]], 1
    return moved


def corrected_log_odds(scene: Scene, claims: Claims, looks: Likeness, grouping: Grouping) -> Floats:
    """What confirmed and rejected tracks add to each claim."""

    def shown(face: Ints, holder: Ints) -> tuple[Ints, Floats]:
        row, claim = ranges(*np.searchsorted(claims.holder, (holder, holder + 1)))
        return claim, _shows(looks, grouping, face[row], claims.person[claim])

    claim, chance = shown(*_confirmed(scene))
    support = totals(claim, 2 * chance - 1, len(claims.holder))
    claim, chance = shown(*scene.corrections.rejected.T)
    rejections = totals(claim, chance, len(claims.holder))
    return np.where(rejections - support > RULED_OUT_AFTER - 0.5, -np.inf, CORRECTION_LOG_ODDS * (support - rejections))


def confirmed_owners(scene: Scene, looks: Likeness, grouping: Grouping, owners: Owners) -> Owners:
    """A holder with a confirmed track is certain. The latest such track names the person if the traffic does not."""
    face, holder = _confirmed(scene)
    person, confidence = owners.person.copy(), owners.confidence.copy()
    vouched = totals(holder, _shows(looks, grouping, face, person[holder]) > 0.5, len(person)) > 0
    overruled = ~(vouched | (confidence >= STANDS_AGAINST_CORRECTION))[holder]
    person[holder[overruled]] = grouping.person[face[overruled]]
    confidence[holder] = 1
    return Owners(person, confidence)


def _confirmed(scene: Scene) -> tuple[Ints, Ints]:
    face, holder = scene.corrections.confirmed[scene.faces.usable[scene.corrections.confirmed[:, 0]]].T
    return face, holder


def _shows(looks: Likeness, grouping: Grouping, face: Ints, person: Ints) -> Floats:
    """The chance that each face shows that person."""
    member = (grouping.person[face] == person) & (person != NOBODY)
    chance: Floats = np.maximum(take(looks.chance, looks.scores.find(face, person), 0), member)
    return chance


def _split(scene: Scene, draft: Draft, metric: Metric, seeds: Ints) -> None:
    """Each of the person's faces goes with the nearer of the two."""
    faces = np.flatnonzero(draft.person == draft.person[seeds[0]])
    nearness = unit(metric.project(scene.faces.vectors[faces])) @ unit(metric.project(scene.faces.vectors[seeds])).T
    leaving = faces[(faces == seeds[1]) | ((nearness[:, 1] > nearness[:, 0]) & (faces != seeds[0]))]
    draft.start_person(leaving, draft.weight[leaving])
