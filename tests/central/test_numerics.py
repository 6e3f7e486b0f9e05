"""The learner's numerics against plain statements of the same maths."""

from itertools import combinations, product

import numpy as np
import pytest

from central.inference.arrays import NOBODY, runs, unit
from central.inference.calibration import fit_calibration
from central.inference.dominant import infection_immunization, replicator
from central.inference.gallery import Gallery, nearest_people, score, search_templates
from central.inference.matching import edge_chances
from central.inference.metric import FOLDS, fit_metrics, plain_metric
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
        share = infection_immunization(weights, np.full(10, 0.1), 1e-9, 5000)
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


@pytest.fixture
def people():
    rng = np.random.default_rng(1)
    person = np.repeat(np.arange(20), 10)
    lighting = 3 * rng.normal(size=(200, 2)) @ rng.normal(size=(2, 16))
    vectors = (rng.normal(size=(20, 16))[person] + 0.3 * rng.normal(size=(200, 16)) + lighting).astype(np.float32)
    everyone = np.ones(200, bool)
    return Faces(vectors, everyone, everyone, np.zeros((0, 2), int)), Grouping(person, rng.uniform(0.5, 1, 200), 20)


def test_a_face_is_scored_against_a_template_without_it(people):
    faces, grouping = people
    metric, _ = fit_metrics(faces, grouping, plain_metric(faces).mean)
    scores = score(faces, [(np.array([3, 3]), np.array([0, 5]))], Gallery.of(faces, grouping), [metric], grouping)
    for person, cosine in zip((0, 5), scores.cosine, strict=True):
        others = (grouping.person == person) & (np.arange(200) != 3)
        template = grouping.weight[others] @ metric.project(faces.vectors[others])
        assert cosine == pytest.approx(unit(template) @ unit(metric.project(faces.vectors[3])), abs=1e-4)


def test_the_site_metric_sees_through_lighting(people):
    faces, grouping = people
    gallery, plain = Gallery.of(faces, grouping), plain_metric(faces)

    def recognised(metric):
        _, nearest = nearest_people(faces.vectors, np.arange(200), search_templates(gallery, metric))
        return (nearest.reshape(200, -1)[:, 0] == grouping.person).mean()

    assert recognised(plain) < 0.5
    assert recognised(fit_metrics(faces, grouping, plain.mean)[0]) > 0.9


def test_a_label_does_not_shape_the_metric_that_scores_its_face(people):
    faces, grouping = people
    relabelled = Grouping(np.where(np.arange(200) == 3, NOBODY, grouping.person), grouping.weight, 20)
    before, after = (fit_metrics(faces, each, plain_metric(faces).mean)[1] for each in (grouping, relabelled))
    same = [np.allclose(one.whitener, other.whitener, atol=1e-4) for one, other in zip(before, after, strict=True)]
    assert same == [fold == 3 for fold in range(FOLDS)]


def test_calibration_finds_the_even_point_of_any_scale_of_scores():
    rng = np.random.default_rng(2)
    for impostor, genuine, spread in ((0.0, 0.4, 0.08), (0.3, 0.8, 0.1)):
        samples = rng.normal([[impostor], [genuine]], spread, (2, 5000))
        fitted = fit_calibration(*samples, np.ones(5000), np.ones(5000))
        low, even, high = fitted.log_ratio(np.linspace(impostor, genuine, 3), np.ones(3))
        assert low < -5 < 5 < high
        assert abs(even) < 0.6
