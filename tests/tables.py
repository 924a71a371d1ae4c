"""Writing small tables in the forms that users have, and looking at what was read."""

import csv
import gzip
import io
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from graphssl import load_data
from graphssl.data.columns import Categories, dense


def load(folder, edges, **given):
    """`load_data` of texts, each written to a file that is named after its keyword."""
    (folder / "edges.csv").write_text(edges, "utf-8", newline="")
    for key in ("nodes", "graph_labels"):
        if isinstance(text := given.get(key), str):
            given[key] = folder / f"{key}.csv"
            given[key].write_text(text, "utf-8", newline="")
    return load_data(folder / "edges.csv", **given)


def save(stem, header, rows, form):
    """Rows of text, as a path or a frame."""
    if form in ("frame", "parquet", "xlsx", "indexed"):
        frame = pd.DataFrame(rows, columns=header)
        if form == "frame":
            return frame
        if form == "indexed":
            frame.to_csv(path := stem.with_suffix(".csv"))
            return path
        path = stem.with_suffix(f".{form}")
        (frame.to_parquet if form == "parquet" else frame.to_excel)(path, index=False)
        return path
    text = io.StringIO()
    separator = {"tsv": "\t", "txt": " ", "semicolons": ";"}.get(form, ",")
    quoting = csv.QUOTE_ALL if form == "quoted" else csv.QUOTE_MINIMAL
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([header, *rows])
    content = text.getvalue().encode("utf-8-sig" if form == "semicolons" else "utf-8")
    path = stem.with_suffix(f".{form}" if form in ("tsv", "txt", "csv.gz") else ".csv")
    path.write_bytes(gzip.compress(content) if form == "csv.gz" else content)
    return path


def values(column):
    if isinstance(column, Categories):
        return [(*column.names, "")[code] for code in column.codes]
    matrix = dense(column)
    return np.where(np.isnan(matrix), None, matrix)[:, 0].tolist() if matrix.shape[1] == 1 else matrix.tolist()


def weighted(data):
    """Each edge by its ids, which are sorted unless it is directed."""
    ids, edges = data.ids("node").tolist(), data.edges
    order = tuple if data.directed else lambda pair: tuple(sorted(pair))
    return {order((ids[edges.senders[at]], ids[edges.receivers[at]])): edges.weights[at] for at in edges.listed()}


def notes(data):
    return "; ".join(data.notes)


def shared(name):
    path = Path(os.environ.get("GRAPHSSL_DATA", "."), name)
    if not path.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not in GRAPHSSL_DATA")
    return path
