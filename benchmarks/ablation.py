"""What each part of the model adds: links and thefts on a simulated office, with one part switched off at a time.

To switch a part off on footage of your own, name it before a command's arguments:

    python -m benchmarks.ablation "view reliability" run SITE --out OUT
"""

import runpy
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import replace
from unittest.mock import patch

import numpy as np

from benchmarks.campus import BOX, POLICY, Campus, simulate
from benchmarks.harness import Bench, Figure
from benchmarks.traffic import Size
from central.aggregation.aggregator import rebuild
from central.inference import appearance, association, metric
from central.inference.arrays import Floats, Ints, totals
from central.inference.grouping import Regrouper
from central.inference.parameters import Limit, Prior
from central.store.database import open_store
from central.store.events import store_events
from protocol.messages import event_name

OFFICE = Size(ids=160, cameras=2, tracks=1600)


def _each_swipe_alone(slot: Ints, _: Ints, weight: Floats) -> Floats:
    return weight / (1 + totals(slot, weight, 0))[slot]


WITHOUT: dict[str, Callable[[], AbstractContextManager[object]]] = {
    "nothing": nullcontext,
    "site metric": lambda: patch.object(metric, "RIDGE", 1e4),
    "view reliability": lambda: patch.multiple(metric, VIEW_RIDGE=1e6, COVERED_LOSS=0),
    "poor views": lambda: patch.object(appearance, "GAINS", np.ones(len(appearance.GAINS))),
    "merges and splits": lambda: patch.multiple(Regrouper, merge=lambda _, same: same, split=lambda _, same, __: same),
    "absences": lambda: patch.object(Prior, "absences", (1e6, 1e6)),
    "joint matching": lambda: patch.object(association, "edge_chances", _each_swipe_alone),
    "open rounds": lambda: patch.object(Limit, "open_rounds", 1),
}


def measure(bench: Bench) -> Iterator[Figure]:
    offices = [_with_thieves(simulate(OFFICE, "builtin", seed), seed) for seed in range(1 if bench.quick else 5)]
    for part, switched_off in WITHOUT.items():
        with switched_off():
            means = np.mean([_score(bench, office, f"{part} {seed}") for seed, office in enumerate(offices)], axis=0)
        names = ("link precision", "link recall", "thieves caught", "wronged in 1,000")
        yield from (Figure(f"without {part}: {name}", mean, "") for name, mean in zip(names, means, strict=True))


def _with_thieves(campus: Campus, seed: int) -> Campus:
    """Half of the visitors swipe a holder's card."""
    traffic, rng = campus.traffic, np.random.default_rng(seed)
    steals = (traffic.person >= OFFICE.ids) & (traffic.person % 2 == 0)
    swiped = np.where(steals, rng.integers(OFFICE.ids, size=len(steals)), traffic.swiped)
    return replace(campus, traffic=replace(traffic, swiped=swiped))


def _score(bench: Bench, campus: Campus, name: str) -> tuple[float, float, float, float]:
    with closing(open_store(bench.scratch / name)) as db:
        store_events(db, BOX, campus.events(), 0)
        rebuild(db, POLICY, 0, whole=True)
        links = campus.score_links(db)
        query = "SELECT t.name FROM alerts JOIN tracks AS t ON t.id = track WHERE severity != 'low'"
        alerted = {track for (track,) in db.execute(query)}
    person, swiped, seen = campus.traffic.person, campus.traffic.swiped, campus.traffic.seen
    accused = np.array([event_name("t", passage) in alerted for passage in range(len(person))])
    thieves = seen & (person >= OFFICE.ids) & (swiped >= 0)
    return links.precision or 0, links.recall or 0, accused[thieves].mean(), 1000 * accused[swiped == person].mean()


if __name__ == "__main__":
    with WITHOUT[sys.argv.pop(1)]():
        runpy.run_module("cli", run_name="__main__")
