"""A full rebuild of a simulated campus: time, memory, accuracy, growth with size, and the paper's method beside it."""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from benchmarks.campus import FULL, HUNDREDTH, TENTH, Campus, Kind, badge, simulate, stored
from benchmarks.harness import Bench, Figure, cpu_s, python_cost
from benchmarks.traffic import Size
from central.inference.dominant import replicator
from central.store.database import open_store
from evaluation.counts import Counts
from papers.discovery import EPSILON, MAX_STEPS, DominantSet, Features, PaperObservation, dominant_sets, similarity
from papers.site import stored_observations

KINDS: tuple[Kind, ...] = ("neural", "builtin")
SAMPLED_IDS = 50
LSED_REGIONS, LSED_WORDS = 9, 1024
IMPORTS = """
import pathlib, sys, time, zoneinfo
from central.aggregation.aggregator import rebuild
from central.config.policy import Policy, Privacy
from central.store.database import open_store
"""
REBUILD = """
policy = Policy(zoneinfo.ZoneInfo("UTC"), Privacy(learn="everyone"))
rebuild(open_store(pathlib.Path(sys.argv[1])), policy, time.time())
"""


@dataclass(frozen=True)
class Paper:
    """Times are scaled from a sample to every ID, and leave out reading the store and forming observations."""

    published_s: float  # on descriptors of LSED's size
    same_vectors_s: float  # on the short vectors that the rebuild has
    links: Counts


def measure(bench: Bench) -> Iterator[Figure]:
    small, large = (HUNDREDTH, TENTH) if bench.quick else (TENTH, FULL)
    for kind in KINDS:
        small_s = yield from measure_campus(bench, small, kind)
        large_s = yield from measure_campus(bench, large, kind)
        yield Figure(f"{kind}: rebuild of ten times the tracks", large_s / small_s, "times the CPU")


def measure_campus(bench: Bench, size: Size, kind: Kind) -> Generator[Figure, None, float]:
    """Return the rebuild's CPU time, less that of starting Python."""
    folder, label = stored(bench.cache, size, kind), f"{kind}, {size.tracks:,} tracks"
    cost = python_cost("-c", IMPORTS + REBUILD, folder)
    rebuild_s, campus = cost.cpu_s - python_cost("-c", IMPORTS).cpu_s, simulate(size, kind)
    with closing(open_store(folder)) as db:
        links, paper = campus.score_links(db), _paper(campus, *stored_observations(db))
    yield Figure(f"{label}: rebuild", rebuild_s, "CPU s", "the paper's method at LSED's size", paper.published_s)
    yield Figure(f"{label}: rebuild", rebuild_s, "CPU s", "the paper's on the same vectors", paper.same_vectors_s)
    yield Figure(f"{label}: rebuild, by the clock", cost.wall_s, "s")
    yield Figure(f"{label}: peak memory", cost.peak_mb, "MB")
    yield Figure(f"{label}: precision", links.precision or 0, "", "the paper's method", paper.links.precision)
    yield Figure(f"{label}: recall", links.recall or 0, "", "the paper's method", paper.links.recall)
    return rebuild_s


def _paper(campus: Campus, observations: list[PaperObservation], features: Features, tracks: list[int]) -> Paper:
    sample = np.linspace(0, campus.size.ids - 1, SAMPLED_IDS, dtype=int)
    found = list(dominant_sets(observations, features, set(map(badge, sample))))
    owners = campus.traffic.person[campus.traffic.seen]  # the store numbers its tracks in this order, from 1
    picks = [owners[tracks[face] - 1] == int(each.id) for each in found for face in each.faces[each.select("top")]]
    widened = (1, LSED_REGIONS, LSED_WORDS // features.faces.shape[2])  # repeats change the cost, not the weights
    published_s, same_vectors_s = (
        sum(_solving_s(features, each, repeats) for each in found) * campus.size.ids / SAMPLED_IDS
        for repeats in (widened, (1, 1, 1))
    )
    return Paper(published_s, same_vectors_s, Counts(int(sum(picks)), len(picks), int(np.isin(owners, sample).sum())))


def _solving_s(features: Features, found: DominantSet, repeats: tuple[int, ...]) -> float:
    faces, cohort = (
        np.tile(side.astype(np.float32), repeats) for side in (features.faces[found.faces], features.cohort)
    )
    return cpu_s(lambda: replicator(similarity(faces, cohort), EPSILON, MAX_STEPS))
