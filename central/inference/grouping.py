"""The M-step for people. One rule, `log_odds_of_one_person`, decides every merge and every split."""

from dataclasses import dataclass, replace

import numpy as np

from central.inference.appearance import LOOK_SHARES, Calibration, Gallery, Scores
from central.inference.arrays import (
    NOBODY,
    Bools,
    Floats,
    Ints,
    batches,
    best_of_each,
    couple,
    distinct,
    members,
    runs,
    take,
    totals,
    unit,
)
from central.inference.metric import Views
from central.inference.parameters import Gap, Limit, Prior, Threshold
from central.inference.scene import Faces, Grouping

OTHER_LOOK = 0.2  # the odds that two sets of one person's faces are two looks, where at most one has a card
DOUBLE_TRACK = 0.001  # the odds that two tracks in one frame are one person's


@dataclass(frozen=True)
class Regrouper:
    views: Views
    calibration: Calibration
    together: Ints  # (n, 2) faces in one frame
    card: Ints  # (faces,) the holder whose read the face likely made, or NOBODY, as it is for a card marked as shared
    absent: Floats  # (faces,) the chance that it owed a swipe and made none
    people: float  # how many the site has seen

    def log_odds_of_one_person(self, grouping: Grouping, gallery: Gallery, one: Ints, other: Ints) -> Floats:
        """The likelihood ratio of the two templates, times prior odds that follow from the cards that they use."""
        cosine = np.vecdot(gallery.directions[one], gallery.directions[other])
        expected, (card, uses) = gallery.reliability[one] * gallery.reliability[other], self._usual_cards(grouping)
        one_card, other_card = card[one] != NOBODY, card[other] != NOBODY
        same, absences = (
            one_card & (card[one] == card[other]),
            grouping.by_person(np.maximum(self.absent, self.card != NOBODY)),
        )
        # One person seldom uses two cards, or comes now with their card and now without it.
        unusual = np.where(one_card, other_card | (absences[other] > 1.5), other_card & (absences[one] > 1.5))
        # The more faces recur on a card, the less it says that two of them are one person's.
        rivals = np.maximum(totals(card + 1, uses > 1.5, 1)[card[one] + 1] - 1, 1)
        prior = np.where(same, Prior.new_look / rivals**2, np.where(unusual, Prior.second_id, 1) / self.people)
        # Two sets that were not grouped together may well be one person's in two looks, above all on one card.
        usual, changed = (
            replace(self.calibration, shares=each).log_ratio(cosine, expected)
            for each in (self.calibration.shares, LOOK_SHARES)
        )
        by_looks = np.where(
            same, changed, np.logaddexp(usual, changed + np.where(one_card & other_card, -np.inf, np.log(OTHER_LOOK)))
        )
        met = grouping.person[self.together[(grouping.weight[self.together] > Threshold.sure).all(axis=1)]]
        doubled = np.isin(couple(one, other), [couple(*met.T), couple(*met.T[::-1])])
        log_odds: Floats = by_looks + np.log(prior * np.where(doubled, DOUBLE_TRACK, 1))
        return log_odds

    def pair_lone_faces(self, grouping: Grouping, usable: Bools) -> Grouping:
        """Try each two ungrouped, uncovered faces that are each other's nearest."""
        lone = np.flatnonzero(usable & (self.views.part == 1) & (grouping.person == NOBODY))
        index, nearest, reach = np.arange(len(lone)), np.zeros(len(lone), int), Limit.strangers_in_reach
        for rows in batches(index, reach):
            first = max(rows[0] - reach, 0)
            cosines = self.views[lone[rows]] @ self.views[lone[first : rows[-1] + reach]].T
            cosines[rows - rows[0], rows - first] = -np.inf
            nearest[rows] = first + cosines.argmax(axis=1)
        one = index[(nearest[nearest] == index) & (index < nearest)]
        faces = lone[np.column_stack([one, nearest[one]])]
        faces = faces[self._are_one(faces.ravel(), np.arange(faces.size), np.ones(faces.size))]
        return grouping.with_new(faces.ravel(), np.arange(faces.size) // 2)

    def merge(self, grouping: Grouping) -> Grouping:
        """Try each person with the most alike of those who have more faces, and with their card's main user."""
        gallery, (card, uses) = Gallery.of(self.views, grouping), self._usual_cards(grouping)
        order = np.argsort(-gallery.signal, kind="stable")
        ranked, twin = gallery.directions[order], np.zeros(len(order), int)
        for rows in batches(np.arange(1, len(order)), Limit.rows_at_once // 4):
            cosines = ranked[rows] @ ranked[: rows[-1]].T
            cosines[:, rows[0] :][rows[:, None] <= rows[:-1]] = -np.inf
            twin[rows] = cosines.argmax(axis=1)
        users = np.flatnonzero(card != NOBODY)
        main = users[best_of_each(card[users], uses[users])]
        one = np.append(order[1:], users)
        other = np.append(order[twin[1:]], main[card[main].searchsorted(card[users])])
        log_odds = np.where(one == other, -np.inf, self.log_odds_of_one_person(grouping, gallery, one, other))
        best = best_of_each(one, log_odds)
        best = best[log_odds[best] > 0]
        return grouping.joined(one[best], other[best])

    def split(self, grouping: Grouping, scores: Scores) -> Grouping:
        """Try to part faces that agree badly along their main axis, then those with their card from the rest."""
        edge = scores.find(np.arange(len(grouping.person)), grouping.person)
        poor = take(scores.cosine < scores.expected - 1.2 * self.calibration.spread, edge, False)
        many = np.maximum(1.2, 0.2 * grouping.by_person())
        scattered = np.where(take(grouping.by_person(poor) > many, grouping.person, False), grouping.person, NOBODY)
        side = np.zeros(len(edge), bool)
        for faces in members(scattered, grouping.count):
            if len(faces) > 3:
                side[faces] = _two_sides(self.views[faces])
        grouping = self._part(grouping, side)
        card, uses = self._usual_cards(grouping)
        apart = np.maximum(self.absent, self.card != NOBODY) * (self.card != take(card, grouping.person, NOBODY))
        divided = (uses > 1.5) & (grouping.by_person(apart) > np.maximum(2.5, 0.2 * grouping.by_person()))
        return self._part(grouping, take(divided, grouping.person, False) & (apart > 0.5))

    def _part(self, grouping: Grouping, side: Bools) -> Grouping:
        """Make a new person of each one's faces on that side, unless the two sides are one person."""
        sizes = [np.bincount(grouping.person[own] + 1, minlength=grouping.count + 1)[1:] for own in (side, ~side)]
        faces = np.flatnonzero(take(np.minimum(*sizes) > 1, grouping.person, False))
        tried = np.unique(grouping.person[faces], return_inverse=True)[1]
        leaving = side[faces] & ~self._are_one(faces, 2 * tried + side[faces], grouping.weight[faces])[tried]
        return grouping.with_new(faces[leaving], tried[leaving])

    def _are_one(self, faces: Ints, label: Ints, weight: Floats) -> Bools:
        """Whether the faces labelled 0 and 1 are one person, and those labelled 2 and 3, and so on."""
        sets = Grouping(np.full(len(self.card), NOBODY), np.zeros(len(self.card)))
        sets.person[faces], sets.weight[faces] = label, weight
        one = np.arange(0, sets.count, 2)
        return self.log_odds_of_one_person(sets, Gallery.of(self.views, sets), one, one + 1) > 0

    def _usual_cards(self, grouping: Grouping) -> tuple[Ints, Floats]:
        """(people,) The holder whose reads each person made most, if any, and how many."""
        faces = np.flatnonzero((grouping.person != NOBODY) & (self.card != NOBODY))
        person, card, place = distinct(grouping.person[faces], self.card[faces])
        counts = totals(place, grouping.weight[faces], len(person))
        best = best_of_each(person, counts)
        usual, uses = np.full(grouping.count, NOBODY), np.zeros(grouping.count)
        usual[person[best]], uses[person[best]] = card[best], counts[best]
        usual[uses < grouping.by_person(self.card != NOBODY) / 3] = NOBODY
        return usual, uses


def obey_comparisons(grouping: Grouping, views: Views, compared: list[tuple[int, int, bool]]) -> Grouping:
    """Merge and split as operators have said, in order. A split parts what the model held apart before all else."""
    said = np.unique([face for one, other, _ in compared for face in (one, other)])
    lone = said[grouping.person[said] == NOBODY]
    grouping = found = grouping.with_new(lone, np.arange(len(lone)))
    for one, other, same in compared:
        if same:
            grouping = grouping.joined(grouping.person[[one]], grouping.person[[other]])
        elif grouping.person[one] == grouping.person[other]:
            faces = np.flatnonzero(grouping.person == grouping.person[one])
            # What moves is a whole person of the model's, or a single face where the split is within one.
            within = (found.person[faces] == found.person[one]) & (found.person[one] == found.person[other])
            part = np.unique(np.where(within, -1 - faces, found.person[faces]), return_inverse=True)[1]
            leaning = totals(part, views[faces] @ (views[other] - views[one]), 0)
            leaning[part[faces == one]], leaning[part[faces == other]] = -1, 1
            leaving = faces[leaning[part] > 0]
            grouping = grouping.with_new(leaving, np.zeros(len(leaving), int))
    return grouping


def stays(faces: Faces, person: Ints, unswiped: Bools) -> Ints:
    """Number the stays: a person's runs of sightings in one place with no swipe, long enough to be a pattern."""
    seen = np.flatnonzero(unswiped & (person != NOBODY) & (faces.place != NOBODY))
    where = distinct(person[seen], faces.place[seen])[2]
    run, stay = runs(where, faces.time_s[seen], faces.time_s[seen] + Gap.stay), np.full(len(faces), NOBODY)
    stay[seen] = np.where(np.bincount(run)[run] >= Threshold.pattern, run, NOBODY)
    return stay


def without_doubles(together: Ints, person: Ints, confidence: Floats) -> Ints:
    """Of two faces in one frame that took the same person, the less sure one gives it up."""
    one, other = together[person[together[:, 0]] == person[together[:, 1]]].T
    person = person.copy()
    person[np.where(confidence[one] < confidence[other], one, other)] = NOBODY
    return person


def _two_sides(vectors: Floats) -> Bools:
    """Which side of their first principal axis the vectors lie on."""
    centred = vectors - vectors.mean(axis=0)
    place = centred @ centred[np.vecdot(centred, centred).argmax()]
    for _ in range(4):
        place = unit(centred @ (place @ centred))
    side: Bools = place > (place.min() + place.max()) / 2
    return side
