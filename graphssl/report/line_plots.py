"""Plots of scores against labels, and of training against epochs."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.ticker import MaxNLocator

from graphssl.report.curves import Curve
from graphssl.report.plots import COLOURS, GREY, QUARTER, WIDE, Plot
from graphssl.study.ranking import BEST_METHOD
from graphssl.study.results import Study

_MOST_POINTS, _MOST_CURVES = 300, 30


def budget_plot(study: Study) -> Plot:
    """Plot the test scores by the number of labels. Of the untrained encoders, only the best is shown."""
    untrained = [name for name in study.baselines if study.roles.get(name) == "untrained"]
    names = [BEST_METHOD, *(name for name in study.baselines if name not in untrained[1:])]
    scale, unit = (1, "lower is better") if study.kind == "regression" else (100, "percent")
    plot = Plot("Test score by the number of labels")
    with plot.drawing(WIDE, "labels, for training and validation together", f"test {study.metric}, {unit}") as axes:
        for name in names:
            rows = {budget.labels: budget.rows[name] for budget in study.budgets if name in budget.rows}
            if not rows:
                continue
            mean, spread = scale * np.array([[row.mean, row.std or 0] for row in rows.values()]).T
            colour, first = plot.colour(study.title(name), GREY if name == "raw" else None), name == BEST_METHOD
            axes.fill_between(list(rows), mean - spread, mean + spread, color=colour, alpha=0.1, linewidth=0)
            axes.plot(
                list(rows), mean, "o-", color=colour, linewidth=1.3 + first, markersize=4 + first, zorder=2 + first
            )
        counts = [budget.labels for budget in study.budgets]
        axes.set_xscale("log")
        axes.set_xticks(counts, [f"{count:,}" for count in counts])
        axes.minorticks_off()
    return plot


def training_plots(curves: Sequence[Curve], title: Callable[[str], str]) -> list[Plot]:
    """Plot the loss of each group, and its validation score if there is one."""
    plots = []
    for group in dict.fromkeys(curve.group for curve in curves):
        for metric in ("loss", "validation"):
            runs = [curve for curve in curves if curve.group == group and metric in curve.metrics][:_MOST_CURVES]
            if not runs:
                continue
            plots.append(Plot(title(group)))
            with plots[-1].drawing(QUARTER, "epoch", metric) as axes:
                for curve in runs:
                    points = np.array(list(zip(curve.epochs, curve.metrics[metric], strict=False)))
                    points = points[np.linspace(0, len(points) - 1, min(len(points), _MOST_POINTS)).astype(int)]
                    colour, alpha = COLOURS[2 * (metric == "validation")], max(len(runs) ** -0.5, 0.3)
                    axes.plot(*points.T, "-" if len(points) > 1 else "o", color=colour, alpha=alpha, linewidth=1)
                axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))
    return plots
