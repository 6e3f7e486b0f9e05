"""Precision, recall, F1 and ROC against observation noise, for the paper's selectors and the default method."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from evaluation.outcomes import Outcome
from evaluation.plots import Outcomes, plot_roc, plot_scores
from evaluation.trials import Trial
from formats.csv_output import write_table
from models.arrays import Floats
from models.catalog import ModelChoice
from offline.bags import discover
from offline.stills import describe_stills
from offline.workers import Progress
from papers.discovery import SELECTORS, Features, PaperObservation, describe_as_published, dominant_sets

Place = tuple[int, Path]  # a face: its bag's number and its image
Picks = dict[str, dict[Place, tuple[bool, float]]]  # for each ID: whether a face was chosen, and its strength
TAUS = (1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1)
SWEPT = ("paper, threshold", "paper, fusion")
COLUMNS = ("noise", "method", "precision", "recall", "f1", "roc_area")


@dataclass(frozen=True)
class Described:
    """Every image of every trial, as both methods see it."""

    rows: Mapping[Path, int]
    vectors: Sequence[Floats | None]
    features: Features
    has_face: Sequence[bool]


def describe(trials: Sequence[Trial], choice: ModelChoice, cropped: bool, progress: Progress) -> Described:
    paths = list(dict.fromkeys(face for trial in trials for bag in trial.bags for face in bag.faces))
    vectors = describe_stills([[path] for path in paths], choice, cropped, lambda share: progress(share / 3))
    features, has_face = describe_as_published(paths, choice, cropped, lambda share: progress((1 + 2 * share) / 3))
    return Described({path: row for row, path in enumerate(paths)}, vectors, features, has_face.tolist())


def measure_trials(trials: Sequence[Trial], described: Described, progress: Progress) -> Outcomes:
    parts: defaultdict[str, defaultdict[float, list[Outcome]]] = defaultdict(lambda: defaultdict(list))
    for number, trial in enumerate(trials, 1):
        places = _candidates(trial)
        for method, picks in chain(_paper_picks(trial, described), _default_picks(trial, described)):
            for name, noise in trial.scored.items():
                genuine = [trial.people.get(image) == name for _, image in places[name]]
                verdicts = np.reshape([picks[name].get(place, (False, -1)) for place in places[name]], (-1, 2))
                parts[method][noise].append(Outcome(np.array(genuine, bool), verdicts[:, 0] > 0, verdicts[:, 1]))
        progress(number / len(trials))
    return {
        method: {noise: Outcome.joined(by_noise[noise]) for noise in sorted(by_noise)}
        for method, by_noise in parts.items()
    }


def score_rows(outcomes: Outcomes) -> list[dict[str, object]]:
    rows = sorted(
        (
            (noise, method, *outcome.counts().rates, outcome.area())
            for method, by_noise in outcomes.items()
            for noise, outcome in by_noise.items()
        ),
        key=lambda row: row[0],
    )
    return [dict(zip(COLUMNS, row, strict=True)) for row in rows]


def write_figures(outcomes: Outcomes, folder: Path) -> None:
    """The scores, the paper's sweep of τ (its figure 4), the ROC curves (its figure 5), and plots."""
    each = [(noise, method, outcome) for method, by_noise in outcomes.items() for noise, outcome in by_noise.items()]
    sweep = ((*key, tau, *outcome.counts(tau).rates) for *key, outcome in each if key[1] in SWEPT for tau in TAUS)
    points = ((*key, *point) for *key, outcome in each for point in np.transpose(outcome.roc()).round(5).tolist())
    write_table(folder / "scores.csv", COLUMNS, (list(row.values()) for row in score_rows(outcomes)))
    write_table(folder / "tau.csv", ("noise", "method", "tau", "precision", "recall", "f1"), sweep)
    write_table(folder / "roc.csv", ("noise", "method", "false_positive_rate", "true_positive_rate"), points)
    plot_scores(outcomes, folder / "scores.png")
    plot_roc(outcomes, folder / "roc.png")


def _candidates(trial: Trial) -> dict[str, list[Place]]:
    places: dict[str, list[Place]] = defaultdict(list)
    for number, bag in enumerate(trial.bags):
        for name in trial.scored.keys() & bag.ids:
            places[name] += [(number, image) for image in bag.faces]
    return places


def _paper_picks(trial: Trial, described: Described) -> Iterator[tuple[str, Picks]]:
    images = list(described.rows)
    rows = ([described.rows[image] for image in bag.faces] for bag in trial.bags)
    observations = [
        PaperObservation(bag.ids, [row for row in faces if described.has_face[row]])
        for bag, faces in zip(trial.bags, rows, strict=True)
    ]
    sets = list(dominant_sets(observations, described.features, trial.scored))
    for selector in SELECTORS:
        picks: Picks = defaultdict(dict)
        for found in sets:
            places = [(bag, images[row]) for bag, row in zip(found.observations.tolist(), found.faces, strict=True)]
            verdicts = zip(found.select(selector), found.strength(selector), strict=True)
            picks[found.id] = dict(zip(places, verdicts, strict=True))
        yield f"paper, {selector}", picks


def _default_picks(trial: Trial, described: Described) -> Iterator[tuple[str, Picks]]:
    vectors = [described.vectors[described.rows[image]] for bag in trial.bags for image in bag.faces]
    for method, complete in (("default, complete", True), ("default", False)):
        picks: Picks = defaultdict(dict)
        for link in discover(trial.bags, vectors, complete=complete):
            picks[link.id][link.bag, trial.bags[link.bag].faces[link.face]] = True, link.confidence
        yield method, picks
