"""Score faces against the templates of the people seen so far."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from central.inference.arrays import NOBODY, Bools, Floats, Ints, members, totals, unit
from central.inference.metric import Metric, weighted_sums
from central.inference.scene import Faces, Grouping

NEAREST = 3
ROWS_AT_ONCE = 1024


@dataclass(frozen=True)
class Gallery:
    templates: Floats  # (persons, dimensions) the weighted mean of each person's vectors
    sizes: Floats  # (persons,) the weight behind each template

    @staticmethod
    def of(faces: Faces, grouping: Grouping) -> "Gallery":
        grouped = grouping.person >= 0
        sizes = totals(grouping.person[grouped], grouping.weight[grouped], grouping.count)
        sums = weighted_sums(faces.vectors, grouping.person, grouping.weight, grouping.count)
        sums /= np.maximum(sizes, 1e-6)[:, None]
        return Gallery(sums, sizes)


@dataclass(frozen=True)
class Scores:
    """Cosines of faces with templates, in order of face and then person. No template holds the face that it scores."""

    face: Ints
    person: Ints
    cosine: Floats
    size: Floats  # the weight behind the template, less this face's own

    def find(self, face: Ints, person: Ints) -> Ints:
        """The index of each (face, person), or NOBODY."""
        keys, wanted = np.append(_keys(self.face, self.person), -1), _keys(face, person)
        index = np.searchsorted(keys[:-1], wanted)
        return np.where((person >= 0) & (keys[index] == wanted), index, NOBODY)


def nearest_people(vectors: Floats, searched: Ints, templates: Floats) -> tuple[Ints, Ints]:
    """(face, person) for the people nearest to each searched face. `templates` face the unprojected vectors."""
    count = min(NEAREST, len(templates))
    people = np.empty((len(searched), count), int)
    for first in range(0, len(searched), ROWS_AT_ONCE):
        rows = slice(first, first + ROWS_AT_ONCE)
        products = np.column_stack([vectors[searched[rows]].astype(np.float32), np.ones(len(people[rows]), np.float32)])
        products = products @ templates.T
        for rank in range(count):
            people[rows, rank] = products.argmax(axis=1)
            products[np.arange(len(products)), people[rows, rank]] = -np.inf
    return np.repeat(searched, count), people.ravel()


def search_templates(gallery: Gallery, metric: Metric) -> Floats:
    """(persons, dimensions + 1): rows that rank people for [vector, 1] as their cosines under the metric do."""
    directions = unit(metric.project(gallery.templates)) @ metric.whitener.T
    return np.column_stack([directions, -directions @ metric.mean])


def score(
    faces: Faces, wanted: Sequence[tuple[Ints, Ints]], gallery: Gallery, metrics: Sequence[Metric], grouping: Grouping
) -> Scores:
    """Score each wanted (face, person) under the metric of the face's fold."""
    face, person = (np.concatenate(column) for column in zip(*wanted, strict=True))
    known: Bools = faces.usable[face] & (person >= 0)
    keys = np.sort(_keys(face[known], person[known]))
    face, person = np.divmod(keys[np.diff(keys, prepend=-1) > 0], 2**32)
    own = np.where(grouping.person[face] == person, grouping.weight[face], 0)
    cosine = np.empty(len(face), np.float32)
    for metric, fold in zip(metrics, members(face % len(metrics), len(metrics)), strict=True):
        present, place = np.unique(person[fold], return_inverse=True)
        sums = metric.project(gallery.templates[present]) * gallery.sizes[present, None].astype(np.float32)
        lengths = np.einsum("ij,ij->i", sums, sums)
        for first in range(0, len(fold), ROWS_AT_ONCE):
            edges, places = fold[first : first + ROWS_AT_ONCE], place[first : first + ROWS_AT_ONCE]
            rows, row = np.unique(face[edges], return_inverse=True)
            probes = metric.project(faces.vectors[rows])
            product = np.einsum("ij,ij->i", probes[row], sums[places])
            cosine[edges] = _cosine_without(
                product, np.einsum("ij,ij->i", probes, probes)[row], lengths[places], own[edges]
            )
    return Scores(face, person, cosine, np.maximum(gallery.sizes[person] - own, 0))


def _cosine_without(product: Floats, probe_square: Floats, sum_square: Floats, own: Floats) -> Floats:
    """The cosine of a probe with a sum, once `own` times the probe is taken out of the sum."""
    rest_square = sum_square - 2 * own * product + own**2 * probe_square
    cosine: Floats = (product - own * probe_square) / np.sqrt(np.maximum(probe_square * rest_square, 1e-12))
    return cosine.clip(-1, 1)


def _keys(face: Ints, person: Ints) -> Ints:
    return face.astype(np.int64) * 2**32 + person
