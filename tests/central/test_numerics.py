"""The learner's numerics against plain statements of the same maths."""

from itertools import combinations, pairwise, product

import numpy as np
import pytest

from central.inference.appearance import Gallery, fit_calibration, nearest_people, score
from central.inference.arrays import has_near, runs, unit
from central.inference.clock import viterbi
from central.inference.dominant import infection_immunization, replicator
from central.inference.grouping import Regrouper
from central.inference.matching import edge_chances
from central.inference.metric import FOLDS, Views, fit_views, plain_metric
from central.inference.parameters import Prior
from central.inference.salience import salience
from central.inference.scene import Faces, Grouping


def is_clique(graph, vertices):
    return all(graph[pair] for pair in combinations(vertices, 2))


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("dynamics", ["replicator", "infection"])
def test_a_dominant_set_of_an_unweighted_graph_is_a_maximal_clique(seed, dynamics):
    rng = np.random.default_rng(seed)
    graph = np.triu(rng.random((10, 10)) < 0.55, 1)
    graph = graph | graph.T
    jitter = rng.uniform(0, 0.01, (10, 10))  # without it, the dynamics may rest between two equal cliques
    weights = graph * (1 + jitter + jitter.T)
    if dynamics == "replicator":
        share = replicator(weights, 1e-14, 100_000)
    else:
        share = infection_immunization(weights[None], np.full((1, 10), 0.1), 1e-9, 5000)[0]
    clique = np.flatnonzero(share > 0.02).tolist()
    assert share.sum() == pytest.approx(1)
    assert is_clique(graph, clique)
    assert not any(is_clique(graph, [*clique, other]) for other in range(10) if other not in clique)
    assert share @ graph @ share == pytest.approx(1 - 1 / len(clique), abs=0.01)  # Motzkin and Straus


def enumerated_chances(table):
    slots, faces = table.shape
    chances, total = np.zeros_like(table), 0
    for choice in product(range(-1, faces), repeat=slots):
        taken = [(slot, face) for slot, face in enumerate(choice) if face >= 0]
        if len({face for _, face in taken}) == len(taken):
            weight = np.prod([table[edge] for edge in taken])
            total += weight
            for edge in taken:
                chances[edge] += weight
    return chances / total


@pytest.mark.parametrize(("shape", "tolerance"), [((1, 1), 1e-9), ((2, 2), 1e-9), ((4, 3), 1e-9), ((3, 10), 0.05)])
def test_edge_chances_match_the_sum_over_all_matchings(shape, tolerance):
    tables = np.random.default_rng(0).lognormal(1, 1.5, (3, *shape))
    group, slot, face = np.indices(tables.shape).reshape(3, -1)
    chances = edge_chances(group * 20 + slot, group * 20 + face, tables.ravel()).reshape(tables.shape)
    assert chances == pytest.approx(np.array([enumerated_chances(table) for table in tables]), abs=tolerance)


def test_salience_counts_observations_and_the_most_frequent_companion():
    found = salience(np.array([0, 0, 0, 0, 1, 1, 2, 0]), np.array([0, 1, 2, 3, 0, 1, 3, 3]), 4)
    assert found.observations.tolist() == [4, 2, 1, 0]
    assert found.noise.tolist() == [0.5, 1, 1, 0]
    assert found.observable.tolist() == [True, False, False, False]


def test_runs_join_overlapping_stretches_of_one_group_only():
    start, end = np.array([0, 1, 2, 8, 11.0]), np.array([10, 2, 3, 9, 12.0])
    assert runs(np.array([0, 1, 0, 0, 0]), start, end).tolist() == [0, 1, 0, 0, 2]


def test_an_event_is_near_only_those_of_its_own_group():
    near = has_near(np.array([0, 0, 1]), np.array([5, 20, 5.0]), np.array([0, 1]), np.array([7, 20.0]), 3)
    assert near.tolist() == [True, False, False]


@pytest.mark.parametrize("seed", range(5))
def test_the_clocks_path_is_the_best_of_all_paths(seed):
    table, lost = np.random.default_rng(seed).normal(0, 6, (5, 4)), 3

    def worth(path):
        moves = [(one, other) for one, other in pairwise(path) if one != other]
        costs = (Prior.clock_drift if abs(a - b) == 1 and lost not in (a, b) else Prior.clock_step for a, b in moves)
        return table[range(5), path].sum() - sum(costs)

    assert tuple(viterbi(np.zeros(4), table)[0]) == max(product(range(4), repeat=5), key=worth)


def faces_of(vectors, covered=None):
    everyone = np.ones(len(vectors), bool)
    covered = ~everyone if covered is None else covered
    return Faces(vectors.astype(np.float32), everyone, 1.0 * everyone, covered, everyone, None, None, None)


def fitted_views(faces, grouping):
    views = Views(faces.covered, faces.vectors.shape[1])
    fit_views(faces, grouping, plain_metric(faces).mean, views)
    return views


@pytest.fixture
def people():
    rng = np.random.default_rng(1)
    person = np.repeat(np.arange(20), 10)
    lighting = 3 * rng.normal(size=(200, 2)) @ rng.normal(size=(2, 16))
    vectors = rng.normal(size=(20, 16))[person] + 0.3 * rng.normal(size=(200, 16)) + lighting
    return faces_of(vectors), Grouping(person, rng.uniform(0.5, 1, 200))


def test_a_face_is_scored_against_a_template_without_it(people):
    _, grouping = people
    views = fitted_views(*people)
    scores = score(views, np.array([3, 3]), np.array([0, 5]), Gallery.of(views, grouping), grouping)
    for person, cosine in zip((0, 5), scores.cosine, strict=True):
        others = (grouping.person == person) & (np.arange(200) != 3)
        assert cosine == pytest.approx(
            unit(grouping.weight[others] @ views[np.flatnonzero(others)]) @ views[3], abs=1e-3
        )


def test_the_site_metric_sees_through_lighting(people):
    faces, grouping = people

    def recognised(views):
        return (nearest_people(views, np.arange(200), Gallery.of(views, grouping))[:, 0] == grouping.person).mean()

    assert recognised(Views.of(unit(plain_metric(faces).project(faces.vectors)), np.ones(200))) < 0.5
    assert recognised(fitted_views(faces, grouping)) > 0.9


def test_a_persons_labels_hardly_shape_the_metric_that_judges_them():
    vectors = np.random.default_rng(0).normal(size=(10 * FOLDS, 128))  # nobody is like anybody
    grouping = Grouping(np.arange(len(vectors)) // 5, np.ones(len(vectors)))
    views = fitted_views(faces_of(vectors), grouping)
    scores = score(views, np.arange(len(vectors)), grouping.person, Gallery.of(views, grouping), grouping)
    assert abs(scores.cosine.mean()) < 0.05


def test_the_site_learns_that_views_of_one_kind_are_poor_with_no_hint():
    rng = np.random.default_rng(3)
    person, masked = np.repeat(np.arange(100), 10), rng.random(1000) < 0.1
    looks = np.where(masked[:, None], 0.3, 1) * rng.normal(size=(100, 64))[person] + 0.6 * rng.normal(size=(1000, 64))
    views = fitted_views(faces_of(unit(looks + masked[:, None] * rng.normal(size=64))), Grouping(person, np.ones(1000)))
    assert views.reliability[masked].mean() < views.reliability[~masked].mean() - 0.2


def calibration_at(expected, spread):
    impostor, genuine = np.random.default_rng(2).normal([[0], [expected]], spread, (2, 5000))
    return fit_calibration(impostor, genuine, np.full(5000, expected), np.ones(5000))


@pytest.mark.parametrize(("expected", "spread"), [(0.4, 0.08), (0.6, 0.12)])
def test_calibration_finds_the_even_point_of_any_scale_of_scores(expected, spread):
    low, even, high = calibration_at(expected, spread).log_ratio(np.linspace(0, expected, 3), np.full(3, expected))
    assert low < -5 < 5 < high
    assert abs(even) < 0.6


@pytest.mark.parametrize(
    ("cosine", "cards", "same"), [(0.9, (0, 1), True), (0.4, (0, 1), False), (0.4, (0, 0), True), (0.05, (0, 0), False)]
)
def test_two_sets_of_faces_need_be_less_alike_to_be_one_person_if_they_use_one_card(cosine, cards, same):
    vectors = np.repeat([[1, 0], [cosine, np.sqrt(1 - cosine**2)]], 5, axis=0).astype(np.float32)
    views, grouping = Views.of(vectors, np.full(10, 0.8)), Grouping(np.arange(10) // 5, np.ones(10))
    rule = Regrouper(views, calibration_at(0.7, 0.08), np.zeros((0, 2), int), np.repeat(cards, 5), np.zeros(10), 200)
    assert (rule.merge(grouping).count == 1) == same
