"""Writing small tables in the forms that users have, and looking at what was read."""

import csv
import gzip
import io

import numpy as np
import pandas as pd

from graphssl import load_data
from graphssl.data.columns import Categories, dense


def load(folder, edges, **given):
    """Write each text to a file that is named after its keyword, and load the files."""
    (folder / "edges.csv").write_text(edges, "utf-8", newline="")
    for key in ("nodes", "graph_labels"):
        if isinstance(text := given.get(key), str):
            given[key] = folder / f"{key}.csv"
            given[key].write_text(text, "utf-8", newline="")
    return load_data(folder / "edges.csv", **given)


def save(stem, header, rows, form):
    """Save rows of text in this form, and return the path or the frame."""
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
    """Return each edge's weight by its two ids, which are sorted unless the graph is directed."""
    ids, edges = data.ids("node").tolist(), data.edges
    order = tuple if data.directed else lambda pair: tuple(sorted(pair))
    return {order((ids[edges.senders[at]], ids[edges.receivers[at]])): edges.weights[at] for at in edges.listed()}


def notes(data):
    return "; ".join(data.notes)
