"""How much likelier a face's vector is if it shows a given person than if it shows someone unknown."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from central.inference.arrays import NOBODY, Floats, Ints, batches, couple, find, spread_out
from central.inference.metric import Views, weighted_sums
from central.inference.parameters import Limit
from central.inference.scene import Grouping

# Impostors' cosines follow Student's t with this many degrees of freedom. Lowering it expects more look-alikes.
IMPOSTOR_FREEDOM = 14
# A view scores one of these multiples of what is expected of it. How often each, and the noise on top, are fitted.
GAINS = np.array([0.4, 0.6, 0.8, 1.0, 1.2, 1.4])
# Each fit begins as if it had seen this many scores, with these shares of the gains and this spread.
PRIOR_SCORES, PRIOR_SHARES, PRIOR_SPREAD = 10, np.array([0.03, 0.07, 0.2, 0.5, 0.15, 0.05]), 0.12
EM_STEPS = 20
KNOTS = (0.02, 0.5)  # the quantiles of the expected cosines at which a view is weak, and usual
MAX_WIDENING = 1.4  # of the impostors' spread. Raising it merges fewer look-alikes, and fewer of one person's looks.
LOOK_SHARES = np.outer([1, 1, 1, 1, 0, 0], [0.25, 0.25])  # between one person's two looks, such as a beard and none


@dataclass(frozen=True)
class Gallery:
    """Each person's template: the weighted sum of their views."""

    directions: Floats  # (people, dimensions) of unit length
    length: Floats
    signal: Floats  # the sum of the views' reliabilities
    noise: Floats  # the sum of what each view's reliability leaves unexplained

    @staticmethod
    def of(views: Views, grouping: Grouping) -> "Gallery":
        grouping = replace(grouping, weight=grouping.weight * views.part)
        sums = weighted_sums(views, grouping)
        length = np.sqrt(np.maximum(np.einsum("ij,ij->i", sums, sums), 1e-18))
        sums /= length[:, None]
        reliability = views.reliability
        return Gallery(sums, length, grouping.by_person(reliability), grouping.by_person(1 - reliability**2))

    @property
    def reliability(self) -> Floats:
        return _reliability(self.signal, self.noise)


@dataclass(frozen=True)
class Scores:
    """Faces against templates, in order of face and then person. No template holds the face that it scores."""

    face: Ints
    person: Ints
    cosine: Floats
    expected: Floats  # if the face is that person: the product of the two reliabilities
    own: Floats  # the face's weight in that person

    @cached_property
    def _keys(self) -> Ints:
        return couple(self.face, self.person)

    def find(self, face: Ints, person: Ints) -> Ints:
        """The index of each (face, person), or NOBODY."""
        return find(self._keys, couple(face, person))


@dataclass(frozen=True)
class Calibration:
    """Impostors' cosines follow Student's t, after Fisher's transform. One person's have a normal for each gain."""

    impostor_spread: float
    shares: Floats  # (gains, 2) for weak views, which more often fall far short, and for usual ones
    knots: Floats  # (2,) the expected cosines of those two
    spread: float

    def log_ratio(self, cosine: Floats, expected: Floats) -> Floats:
        """log p(cosine | same person) - log p(cosine | different people)"""
        # Beyond these bounds the ratio of the tails would turn back.
        cosine = cosine.clip(-self.impostor_spread, expected + 2 * self.spread)
        genuine = np.log(
            self._mixed(np.exp(-0.5 * self.deviations(cosine, expected) ** 2), expected) / self.spread + 1e-30
        )
        # Clear views and large templates are also more alike by chance: less noise hides that people resemble others.
        spread = self.impostor_spread * (expected / self.knots[1]).clip(1, MAX_WIDENING)
        cosine = cosine.clip(max=0.97)
        square = (np.arctanh(cosine) / spread) ** 2 / (IMPOSTOR_FREEDOM - 2)
        impostor = -(IMPOSTOR_FREEDOM + 1) / 2 * np.log1p(square) - np.log(spread * (1 - cosine**2))
        return np.where(expected > 0.01, genuine - impostor, 0)

    def share_below(self, cosine: Floats, expected: Floats) -> Floats:
        """The chance that a face scores less than this against its own person."""
        return self._mixed(ndtr(self.deviations(cosine, expected)), expected)

    def deviations(self, cosine: Floats, expected: Floats) -> Floats:
        """(gains, scores)"""
        return np.asarray((cosine - GAINS[:, None] * expected) / self.spread)

    def blend(self, expected: Floats) -> Floats:
        """(2, scores): how far each is a weak view, and how far a usual one."""
        usual = ((expected - self.knots[0]) / (self.knots[1] - self.knots[0] + 1e-6)).clip(0, 1)
        return np.stack([1 - usual, usual])

    def _mixed(self, values: Floats, expected: Floats) -> Floats:
        mixed: Floats = (self.shares.T @ values * self.blend(expected)).sum(axis=0)
        return mixed


def fit_calibration(impostors: Floats, cosine: Floats, expected: Floats, weight: Floats) -> Calibration:
    """From impostors' cosines, and by EM from cosines that are genuine with chance `weight`."""
    mean = float(impostors.sum() / (len(impostors) + PRIOR_SCORES))
    knots, prior = np.quantile(expected if len(expected) else 0.5, KNOTS), PRIOR_SHARES[:, None].repeat(2, axis=1)
    fitted = Calibration(
        _spread(np.arctanh(impostors.clip(-0.97, 0.97)) - mean, np.ones(len(impostors))), prior, knots, PRIOR_SPREAD
    )
    blend = fitted.blend(expected)
    for _ in range(EM_STEPS):
        deviations = fitted.deviations(cosine, expected)
        densities, shares = np.exp(-0.5 * deviations**2) + 1e-30, fitted.shares @ blend
        densities *= weight / (densities * shares).sum(axis=0)
        counts = densities @ blend.T * fitted.shares + PRIOR_SCORES * prior
        spread = _spread(deviations.ravel() * fitted.spread, (densities * shares).ravel())
        fitted = replace(fitted, shares=counts / counts.sum(axis=0), spread=spread)
    return fitted


def impostor_cosines(views: Views, grouping: Grouping, gallery: Gallery) -> Floats:
    """Of some grouped faces with some other people's templates."""
    face = spread_out(np.flatnonzero(grouping.person != NOBODY), 512)
    people = spread_out(np.arange(grouping.count), 128)
    cosines: Floats = views[face] @ gallery.directions[people].T
    return np.extract(grouping.person[face, None] != people, cosines)


def nearest_people(views: Views, faces: Ints, gallery: Gallery) -> Ints:
    """(faces, up to Limit.nearest), the nearest first."""
    people = np.empty((len(faces), min(Limit.nearest, len(gallery.length))), int)
    for rows in batches(np.arange(len(faces)), Limit.rows_at_once // 4):
        cosines = views[faces[rows]] @ gallery.directions.T
        for rank in range(people.shape[1]):
            people[rows, rank] = cosines.argmax(axis=1)
            cosines[np.arange(len(rows)), people[rows, rank]] = -np.inf
    return people


def score(views: Views, face: Ints, person: Ints, gallery: Gallery, grouping: Grouping) -> Scores:
    """Score each face against its person's template, once the face's own part is taken out of it."""
    keys = np.sort(couple(face, person)[person != NOBODY])
    face, person = np.divmod(keys[np.diff(keys, prepend=-1) > 0], 2**32)
    product = np.empty(len(face), np.float32)
    for rows in batches(np.arange(len(face)), Limit.rows_at_once // 4):
        product[rows] = np.vecdot(views[face[rows]], gallery.directions[person[rows]])
    own = (grouping.weight[face] * (grouping.person[face] == person)).astype(np.float32)
    part, length, reliability = (
        own * views.part[face].astype(np.float32),
        gallery.length[person],
        views.reliability[face],
    )
    rest = np.sqrt(np.maximum(length**2 - 2 * part * length * product + part**2, 1e-6))
    of_rest = _reliability(
        gallery.signal[person] - part * reliability, gallery.noise[person] - part * (1 - reliability**2)
    )
    return Scores(face, person, ((length * product - part) / rest).clip(-1, 1), reliability * of_rest, own)


def _reliability(signal: Floats, noise: Floats) -> Floats:
    """The cosine of a sum of views with its person's true direction: signals add in step, and noise does not."""
    reliability: Floats = signal / np.sqrt(signal**2 + np.maximum(noise, 0) + 1e-6)
    return reliability


def _spread(residual: Floats, weight: Floats) -> float:
    return float(np.sqrt((weight @ residual**2 + PRIOR_SCORES * PRIOR_SPREAD**2) / (weight.sum() + PRIOR_SCORES)))
