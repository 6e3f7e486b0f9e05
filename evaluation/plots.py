"""Draw each method's precision, recall, F1 and ROC against observation noise."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib.figure import Figure

from evaluation.outcomes import Outcome

Outcomes = Mapping[str, Mapping[float, Outcome]]  # by method, then by noise
PANEL_INCHES = 3.6
MARKERS = "v^Dso"


def plot_scores(outcomes: Outcomes, path: Path) -> None:
    figure = _figure(3)
    for axes, (title, measure) in zip(
        figure.axes, {"Precision": "precision", "Recall": "recall", "F1": "f1"}.items(), strict=True
    ):
        for (method, by_noise), marker in zip(outcomes.items(), MARKERS, strict=True):
            values = [getattr(outcome.counts(), measure) for outcome in by_noise.values()]
            axes.plot(list(by_noise), values, marker=marker, fillstyle="none", label=method)
        axes.set(title=title, xlabel="observation noise", xlim=(0, 1.02))
    _save(figure, path)


def plot_roc(outcomes: Outcomes, path: Path) -> None:
    noises = list(next(iter(outcomes.values())))
    figure = _figure(len(noises))
    for axes, noise in zip(figure.axes, noises, strict=True):
        for method, by_noise in outcomes.items():
            axes.plot(*by_noise[noise].roc(), label=method)
        axes.set(title=f"Observation noise {noise:g}", xlabel="false positive rate", xlim=(-0.02, 1.02))
    figure.axes[0].set_ylabel("true positive rate")
    _save(figure, path)


def _figure(panels: int) -> Figure:
    figure = Figure(figsize=(PANEL_INCHES * max(panels, 2.5), PANEL_INCHES + 0.5), layout="constrained")
    figure.subplots(1, panels, sharey=True)
    for axes in figure.axes:
        axes.set_ylim(-0.02, 1.02)
        axes.grid(alpha=0.3)
    return figure


def _save(figure: Figure, path: Path) -> None:
    lines, methods = figure.axes[0].get_legend_handles_labels()
    figure.legend(lines, methods, loc="outside lower center", ncols=len(methods), frameon=False)
    figure.savefig(path, dpi=120)
