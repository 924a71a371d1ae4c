"""Where the predictions for the test part go right and wrong, shown as fits the task."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import roc_curve

from graphssl.evaluation.metrics import Metric
from graphssl.evaluation.predictions import FoldPredictions
from graphssl.evaluation.results import Results
from graphssl.report.plots import COLOURS, HALF, LIGHT_GREY, Plot

_MOST_CLASSES, _MOST_POINTS = 12, 1500


@dataclass(frozen=True)
class ConfusionMatrix:
    """A confusion matrix. `counts` has a row for each true class and a column for each predicted one."""

    caption: str
    names: list[str]
    counts: list[list[int]]


def plot_predictions(
    results: Results, names: Sequence[str], by_title: Mapping[str, FoldPredictions]
) -> tuple[list[Plot], ConfusionMatrix | None]:
    """Return the plots and any confusion matrix. `by_title` has the first row and perhaps its baseline."""
    title, first = next(iter(by_title.items()))
    if results.kind == "regression":
        return [_values(title, names[0], first)], None
    if results.metric == "mrr":
        return [_ranks(by_title)], None
    if results.kind == "multi-label":
        commonest = np.sort(np.argsort(-np.nansum(first.truth, axis=0), kind="stable")[: len(COLOURS)])
        which = "each label" if len(commonest) == len(names) else f"the {len(commonest)} commonest labels"
        columns = {names[at]: (first.truth[:, at], first.outputs[:, at]) for at in commonest}
        return [_roc(f"Of {title}, for {which}.", columns)], None
    if results.kind == "links":
        columns = {name: (fold.truth[:, 0], fold.outputs[:, 0]) for name, fold in by_title.items()}
        return [_roc("Held-out links against pairs that have no edge.", columns)], None
    plots = []
    if results.positive_class is not None:
        at = names.index(results.positive_class)
        columns = {name: (1.0 * (fold.truth == at), fold.outputs[:, at]) for name, fold in by_title.items()}
        plots.append(_roc(f"Finding the class {results.positive_class}.", columns))
    return plots, confusion(title, names, first)


def confusion(title: str, names: Sequence[str], fold: FoldPredictions) -> ConfusionMatrix:
    """Count the predictions by true and predicted class. Past the largest classes, the rest count as one."""
    shown = np.arange(len(names))
    if len(names) > _MOST_CLASSES:
        sizes = np.bincount(fold.truth, minlength=len(names))
        shown = np.sort(np.argsort(-sizes, kind="stable")[: _MOST_CLASSES - 1])
    place = np.full(len(names), len(shown))
    place[shown] = np.arange(len(shown))
    counts = np.zeros((place.max() + 1,) * 2, int)
    np.add.at(counts, (place[fold.truth], place[fold.outputs.argmax(axis=1)]), 1)
    caption = f"Of {title}. Rows are true classes, columns predicted ones, and the shade is the share of the row."
    return ConfusionMatrix(
        caption, [*(names[at] for at in shown.tolist()), "all others"][: len(counts)], counts.tolist()
    )


def _roc(caption: str, columns: Mapping[str, tuple[np.ndarray, np.ndarray]]) -> Plot:
    plot, area = Plot("ROC curve", caption), Metric("roc-auc", "links")
    with plot.drawing(HALF, "false positive rate", "true positive rate") as axes:
        axes.plot([0, 1], [0, 1], "--", color=LIGHT_GREY, linewidth=1)
        for name, (truth, scores) in columns.items():
            if not np.isnan(auc := area(truth[:, None], scores[:, None])):
                false, true, _ = roc_curve(truth[~np.isnan(truth)], scores[~np.isnan(truth)])
                axes.plot(false, true, color=plot.colour(f"{name} ({100 * auc:.1f})"), linewidth=1.5)
    plot.caption += " In brackets is the area under the curve, in percent."
    return plot


def _ranks(by_title: Mapping[str, FoldPredictions]) -> Plot:
    plot = Plot(
        "Ranks of the held-out links", "Each is ranked among non-edges from its first node. Ties count half."
    )
    with plot.drawing(HALF, "rank", "share of links at this rank or better") as axes:
        for name, fold in by_title.items():
            own, negatives = fold.outputs[:, :1], fold.outputs[:, 1:]
            ranks, counts = np.unique(
                1 + ((negatives > own) + (negatives == own) / 2).sum(axis=1), return_counts=True
            )
            axes.step(ranks, np.cumsum(counts) / len(own), where="post", color=plot.colour(name), linewidth=1.5)
    return plot


def _values(title: str, name: str, fold: FoldPredictions) -> Plot:
    rows = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(fold.truth[:, 0])))[:_MOST_POINTS]
    plot = Plot("Predicted against true values", f"Of {title}, for {name}: {len(rows):,} test values.")
    with plot.drawing(HALF, "true", "predicted") as axes:
        axes.scatter(fold.truth[rows, 0], fold.outputs[rows, 0], 10, COLOURS[0], alpha=0.5, linewidths=0)
        middle = sum(axes.get_xlim()) / 2
        axes.axline((middle, middle), slope=1, linestyle="--", color=LIGHT_GREY, linewidth=1)
    return plot
