"""A pandas index as the ids of a node table, also where Parquet keeps it only in the metadata."""

import pandas as pd
import pytest

from graphssl import load_data
from tests.tables import values


def given(frame, form, folder):
    if form == "frame":
        return frame
    if form == "file":
        frame.to_parquet(folder / "nodes.parquet")
    else:
        (folder / "nodes.parquet").mkdir()
        for place, part in enumerate((frame.iloc[:2], frame.iloc[2:])):
            part.to_parquet(folder / "nodes.parquet" / f"part-{place}.parquet")
    return folder / "nodes.parquet"


def ring(ids):
    return pd.DataFrame({"source": ids, "target": [*ids[1:], ids[0]]})


@pytest.mark.parametrize("form", ["frame", "file", "parts"])
@pytest.mark.parametrize(
    "index",
    [pd.RangeIndex(1, 5), pd.RangeIndex(4), pd.RangeIndex(4, name="account"), pd.RangeIndex(10, 50, 10)],
    ids=["from 1", "from 0", "named", "in steps"],
)
def test_a_range_is_the_ids(tmp_path, index, form):
    ids = list(index)
    nodes = pd.DataFrame({"rank": ids[::-1], "label": list("aabb")}, index=index)
    data = load_data(ring(ids), nodes=given(nodes, form, tmp_path))
    assert (data.ids().tolist(), data.labels().tolist()) == (list(map(str, ids)), list("aabb"))
    assert {name: values(column) for name, column in data.columns.items()} == {"rank": ids[::-1]}


@pytest.mark.parametrize("form", ["frame", "file", "parts"])
@pytest.mark.parametrize(("column", "start"), [("id", 1), ("id", 0), ("account", 0)])
def test_a_column_of_ids_wins_over_row_numbers(tmp_path, column, start, form):
    ids = [start + place for place in (2, 0, 3, 1)]
    nodes = pd.DataFrame({column: ids, "age": [20, 30, 40, 50]}, index=pd.RangeIndex(start, start + 4))
    data = load_data(ring(sorted(ids)), nodes=given(nodes, form, tmp_path))
    assert (data.ids().tolist(), list(data.columns)) == (list(map(str, ids)), ["age"])
