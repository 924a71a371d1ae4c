"""Embeddings in two dimensions."""

import numpy as np
from jaxtyping import Float, Int
from matplotlib.axes import Axes
from sklearn.manifold import TSNE
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

from graphssl.data.dataset import Dataset, Level
from graphssl.data.targets import Target
from graphssl.report.plots import COLOURS, GREY, HALF, LIGHT_GREY, Plot

MOST_POINTS, _LEAST_POINTS = 1500, 4


def embedding_map(embeddings: Float[np.ndarray, "rows width"], data: Dataset, level: Level) -> Plot | None:
    """Plot a t-SNE map, which labels only colour. Return `None` if there are hardly any different points."""
    rows = np.random.default_rng(0).permutation(len(embeddings))[:MOST_POINTS]
    z = embeddings[rows].astype(np.float64)
    if not np.isfinite(z).all() or len(np.unique(z, axis=0)) < _LEAST_POINTS:
        return None
    z = normalize(z - z.mean(axis=0))
    with threadpool_limits(1):  # Threads would add in any order, and t-SNE magnifies the difference.
        start = "pca" if z.shape[1] > 1 else "random"
        tsne = TSNE(perplexity=min(30, (len(z) - 1) / 3), init=start, max_iter=500, random_state=0)
        points = tsne.fit_transform(z)
    x, y = points.T
    count = f"{len(rows):,} of the {len(embeddings):,}" if len(rows) < len(embeddings) else f"all {len(rows):,}"
    plot = Plot("Map of the embeddings", f"t-SNE of {count} {level}s")
    target, size = data.targets.get(level), float(np.clip(12_000 / len(rows), 8, 40))
    with plot.drawing(HALF) as axes:
        if target is None:
            values, name = (data.degrees, "degree") if level == "node" else (data.n_node, "number of nodes")
            _by_value(plot, axes, points, values[rows], size)
        elif target.kind == "regression":
            name = f"the label {target.names[0]}"
            _by_value(plot, axes, points, target.values[rows, 0], size)
        else:
            name, (codes, names) = _classes(target)
            axes.scatter(x, y, size, _by_class(plot, codes[rows], names), linewidths=0, alpha=0.85)
        axes.set_axis_off()
    plot.caption += f", coloured by {name}. Neighbours are alike; the gaps between groups mean little."
    return plot


def _classes(target: Target) -> tuple[str, tuple[Int[np.ndarray, " rows"], tuple[str, ...]]]:
    """Return the label's description, and its codes with their names. Of several labels, take the commonest."""
    if target.kind == "classes":
        return f"the label {target.name}", (target.values, target.names)
    column = np.nansum(target.values, axis=0).argmax()
    return f"the label {target.names[column]}", (
        np.nan_to_num(target.values[:, column], nan=-1).astype(int),
        ("no", "yes"),
    )


def _by_class(plot: Plot, codes: Int[np.ndarray, " points"], names: tuple[str, ...]) -> list[str]:
    sizes = np.bincount(codes[codes >= 0], minlength=len(names))
    shown = np.sort(np.argsort(-sizes, kind="stable")[: min(len(COLOURS), np.count_nonzero(sizes))])
    colours = {code: plot.colour(names[code]) for code in shown}
    if np.count_nonzero(sizes) > len(shown):
        plot.colour("other classes", GREY)
    if (codes < 0).any():
        colours[-1] = plot.colour("unlabelled", LIGHT_GREY)
    return [colours.get(code, GREY) for code in codes]


def _by_value(
    plot: Plot, axes: Axes, points: np.ndarray, values: Float[np.ndarray, " points"], size: float
) -> None:
    (x, y), known = points.T, ~np.isnan(values)
    low, high = np.percentile(values[known], [2, 98]) if known.any() else (0, 1)
    if not known.all():
        axes.scatter(x[~known], y[~known], size, plot.colour("unlabelled", LIGHT_GREY), linewidths=0)
    dots = axes.scatter(x[known], y[known], size, values[known], cmap="viridis", vmin=low, vmax=high, linewidths=0)
    axes.figure.colorbar(dots, shrink=0.6, aspect=25, extend="both").outline.set_visible(False)
