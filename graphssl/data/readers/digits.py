"""The built-in data: scikit-learn's 8x8 handwritten digits (Alpaydin and Kaynak, UCI), as graphs."""

import numpy as np

from graphssl.data.columns import Categories
from graphssl.data.dataset import Dataset
from graphssl.data.edges import make_edges
from graphssl.data.splits.stratified import stratified_split
from graphssl.data.targets import Target

NAME = "digits"


def read_digits() -> Dataset:
    """Return a graph for each digit. A node is an inked pixel, joined to its up to 8 inked neighbours.

    The split has 5% of the labels for training and 15% for validation.
    """
    from sklearn.datasets import load_digits

    digits = load_digits()
    image, row, column = np.nonzero(digits.images)
    number = np.full((len(digits.images), 10, 10), -1)  # Each image gets a blank border.
    number[image, row + 1, column + 1] = np.arange(len(image))
    steps = ((0, 1), (1, -1), (1, 0), (1, 1))
    neighbour = np.stack([number[image, row + 1 + down, column + 1 + right] for down, right in steps], axis=1)
    n_node = np.bincount(image)
    edges, _ = make_edges(np.nonzero(neighbour >= 0)[0], neighbour[neighbour >= 0], None, n_node, where=NAME)
    columns = {"ink": digits.images[image, row, column], "row": row, "column": column}
    target = Target.of_classes(
        "digit", Categories.of(digits.target), stratified_split(digits.target, 0.05, 0.15, seed=0)
    )
    return Dataset(
        NAME,
        n_node,
        edges,
        {name: values[:, None].astype(np.float64) for name, values in columns.items()},
        {"graph": target},
    )
