import csv
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import graphssl
from graphssl.cli.embed import embed
from graphssl.cli.terminal import library_messages, printable
from graphssl.report.export import SUFFIXES, require_writable, write_embeddings, write_table
from graphssl.runtime import spreadsheet
from graphssl.runtime.printable import one_line

IDS = ["007", "7", "NA", "9007199254740993", "-5", "1e3", " padded ", 'a "b", c', "two\r\nlines", "Zoë 图"]


def cells(path):
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.reader(stream))


def read_back(path):
    if path.suffix.lower() == ".npz":
        with np.load(path, allow_pickle=False) as saved:
            return saved["ids"].tolist(), saved["embeddings"]
    if path.suffix.lower() == ".parquet":
        frame = pd.read_parquet(path)
        return frame.pop("id").tolist(), frame.to_numpy()
    header, *rows = cells(path)
    assert header == ["id", *(f"embedding_{index}" for index in range(len(header) - 1))]
    return [row[0] for row in rows], np.array([[float(cell) for cell in row[1:]] for row in rows], np.float32)


@pytest.mark.parametrize("suffix", [*SUFFIXES, ".CSV"])
@pytest.mark.parametrize("batch", [30, 10**6])
def test_ids_and_floats_read_back_exactly_in_order(tmp_path, monkeypatch, suffix, batch):
    monkeypatch.setattr(spreadsheet, "_CELLS_PER_BATCH", batch)
    rng = np.random.default_rng(0)
    ids = rng.permutation(IDS + [f"n{index}" for index in range(290)])
    values = rng.integers(2**32, size=(300, 3), dtype=np.uint32).view(np.float32)
    values[~np.isfinite(values)] = -0.0
    assert write_embeddings(tmp_path / f"new/z{suffix}", ids, values) == 0
    read_ids, read_values = read_back(tmp_path / f"new/z{suffix}")
    assert read_ids == ids.tolist()
    assert read_values.dtype == np.float32
    assert read_values.tobytes() == values.tobytes()


def test_formulas_stay_text_in_a_csv_and_are_counted(tmp_path, monkeypatch):
    monkeypatch.setattr(spreadsheet, "_CELLS_PER_BATCH", 12)
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "\r\n=1", "=\n1", "\uff1d1+1", "'=1+1", "-5\n+A1"]
    harmless = ["-5", "+5", "-.5", "-1,5", "-1e-3", "+", "-", "a=b", "'quoted'", "a@b.org"]
    texts = np.array(formulas + harmless)
    columns = {"id": texts, "=class": texts.astype(object), "-1": -np.ones(len(texts), int)}
    assert write_table(tmp_path / "t.csv", columns) == 2 * len(formulas) + 1
    expected = [f"'{text}" for text in formulas] + harmless
    assert cells(tmp_path / "t.csv") == [["id", "'=class", "-1"], *([text, text, "-1"] for text in expected)]

    assert write_table(tmp_path / "t.parquet", columns) == write_table(tmp_path / "t.npz", columns) == 0
    for saved in (pd.read_parquet(tmp_path / "t.parquet"), np.load(tmp_path / "t.npz", allow_pickle=False)):
        assert saved["=class"].tolist() == texts.tolist()


def test_blanks_any_name_and_no_rows(tmp_path):
    columns = {"file": np.array([0.1, np.nan]), "allow_pickle": np.array(["a", ""])}
    write_table(tmp_path / "t.csv", columns)
    write_table(tmp_path / "t.npz", columns)
    assert cells(tmp_path / "t.csv")[1:] == [["0.1", "a"], ["", ""]]
    assert list(np.load(tmp_path / "t.npz")) == list(columns)
    for name, read in (("none.csv", pd.read_csv), ("none.parquet", pd.read_parquet)):
        write_table(tmp_path / name, {name: values[:0] for name, values in columns.items()})
        assert (list(read(tmp_path / name)), len(read(tmp_path / name))) == (list(columns), 0)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_failed_write_leaves_nothing(tmp_path, monkeypatch, suffix):
    def full(_):
        raise OSError("No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match="No space"):
        write_table(tmp_path / f"t{suffix}", {"id": np.array(IDS)})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "message"),
    [("z.txt", "End the name in"), ("z", "End the name in"), ("old.csv", "never"), ("old.csv/z.csv", "is a file")],
)
def test_a_name_that_cannot_be_written_is_refused_first(tmp_path, name, message):
    (tmp_path / "old.csv").write_text("kept")
    for attempt in (
        lambda: require_writable(tmp_path / name),
        lambda: write_table(tmp_path / name, {"id": np.array(IDS)}),
        lambda: embed(["--checkpoint", "nowhere", "--out", str(tmp_path / name)]),
    ):
        with pytest.raises(graphssl.InputError, match=message):
            attempt()
    assert (tmp_path / "old.csv").read_text() == "kept"


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_embed_writes_rows_under_their_ids_and_reports_guarded_cells(tmp_path, monkeypatch, capsys, suffix):
    ids = [*IDS, "=1+1"]
    data, values = graphssl.load_data(nx.path_graph(ids)), np.arange(22, dtype=np.float32).reshape(11, 2) / 3
    encoder = SimpleNamespace(dataset=lambda *_: data, embed_dataset=lambda *_: values, width=2)
    monkeypatch.setattr("graphssl.workflows.encoder.load", lambda _: encoder)
    with library_messages():
        embed(["--checkpoint", "run", "--out", str(tmp_path / f"z{suffix}")])
    out, errors = capsys.readouterr()
    read_ids, read_values = read_back(tmp_path / f"z{suffix}")
    assert read_ids == [*IDS, "'=1+1" if suffix == ".csv" else "=1+1"]
    np.testing.assert_array_equal(read_values, values)
    assert "Wrote 11 node embeddings of width 2" in out
    assert errors.startswith("warning: 1 cell of") if suffix == ".csv" else not errors


def test_names_cannot_act_on_a_terminal():
    name = "a\x1b[2J\x9b\r\u202eb\u2066\u2028\udcff\nc"
    assert printable(name) == r"a\x1b[2J\x9b\r\u202eb\u2066\u2028\udcff" + "\nc"
    assert one_line(name).isprintable()
    assert one_line("Zoë 图 שלום a\u200cb") == "Zoë 图 שלום a\u200cb"
