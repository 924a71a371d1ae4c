"""Tables in zips, in compressed files and in folders of parts, and which of a folder's files is read."""

import bz2
import io
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest

from graphssl import load_data
from graphssl.data.readers import archive
from graphssl.data.storage import parse_cache
from tests.messages import refused
from tests.tables import values, weighted

EDGES, NODES = "from,to\na,b\nb,c\n", "id,age\nc,3\nb,2\na,1\n"
PATH = [("a", "b"), ("b", "c")]


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as out:
        for name, content in files.items():
            out.writestr(name, content)
    return path


def parquet(text):
    return pd.read_csv(io.StringIO(text)).to_parquet()


@pytest.mark.parametrize(
    "files",
    [
        {"edges.csv": EDGES, "nodes.csv": NODES},
        {
            "net/calls.csv": EDGES,
            "net/people.csv": NODES,
            "__MACOSX/net/._calls.csv": b"\0",
            "net/.DS_Store": b"\0",
        },
        {"README.txt": "Ours", "data/edges.parquet": parquet(EDGES), "data/nodes.txt": NODES.encode("utf-16")},
        {"edges/part-00000.csv": EDGES, "edges/_SUCCESS": "", "nodes.csv": NODES},
    ],
    ids=["flat", "from macOS", "mixed", "parts"],
)
def test_a_zip_is_read_as_its_folder(tmp_path, files):
    data = load_data(zipped(tmp_path / "net.zip", files))
    assert sorted(weighted(data)) == PATH and values(data.columns["age"]) == [3, 2, 1]


def test_a_zip_may_hold_a_feature_matrix(tmp_path):
    np.save(matrix := io.BytesIO(), np.eye(3))
    files = {"edges.csv": EDGES, "nodes.csv": NODES, "features.npy": matrix.getvalue()}
    assert values(load_data(zipped(tmp_path / "net.zip", files)).columns["features"]) == np.eye(3).tolist()


def test_each_table_may_be_packed_alone(tmp_path):
    edges = zipped(tmp_path / "edges.csv.zip", {"edges.csv": EDGES})
    nodes = zipped(tmp_path / "nodes.csv.zip", {"export": NODES})
    for data in (load_data(edges, nodes=nodes), load_data(tmp_path)):
        assert sorted(weighted(data)) == PATH and values(data.columns["age"]) == [3, 2, 1]
    write(tmp_path, {"edges.csv": EDGES})  # Unpacked beside its zip.
    assert load_data(tmp_path).num_edges == 2


@pytest.mark.parametrize(("suffix", "compress"), [("bz2", bz2.compress), ("xz", lzma.compress)])
def test_other_compressions_are_read_within_the_limit(tmp_path, monkeypatch, suffix, compress):
    monkeypatch.setattr(archive, "FREE_BYTES", 2**10)
    write(tmp_path, {f"e.csv.{suffix}": compress(EDGES.encode()), f"big.csv.{suffix}": compress(b"\n" * 2**21)})
    assert sorted(weighted(load_data(tmp_path / f"e.csv.{suffix}"))) == PATH
    for path in (tmp_path / f"big.csv.{suffix}", zipped(tmp_path / "big.zip", {"e.csv": b"\n" * 2**21})):
        with refused("unpacks to over"):
            load_data(path)


def test_a_fault_in_a_zip_names_its_file_and_line(tmp_path):
    with refused(r"net\.zip/edges\.csv, line 4 has 3 cells"):
        load_data(zipped(tmp_path / "net.zip", {"edges.csv": EDGES + "c,d,e\n"}))
    with refused(r"only 'a\.png', 'b\.png'"):
        load_data(zipped(tmp_path / "net.zip", {"a.png": "", "b.png": ""}))


@pytest.mark.parametrize(
    "parts",
    [
        {"part-00000-a.csv": "from,to\na,b\n", "part-00001-a.csv": "", "part-00002-a.csv": "from,to\nb,c\n"},
        {"part-00000": "a\tb\n", "part-00001": "b\tc"},
        {
            "part-00000.snappy.parquet": parquet("from,to\na,b"),
            "part-00001.snappy.parquet": parquet("to,from\nc,b"),
        },
        {"from=a/part-0.parquet": parquet("to\nb"), "from=b/part-0.parquet": parquet("to\nc")},
        {"from=a/part-00000.csv": "to\nb\n", "from=b/part-00000.csv": "to\nc\n"},
    ],
    ids=["csv", "no header", "parquet", "partitioned parquet", "partitioned csv"],
)
def test_a_folder_of_parts_is_one_table(tmp_path, parts):
    edges = write(tmp_path / "edges", parts | {"_SUCCESS": "", "._SUCCESS.crc": b"crc\0"})
    nodes = write(
        tmp_path / "nodes.parquet", {"age=1/x.parquet": parquet("id\na"), "age=2/x.parquet": parquet("id\nb\nc")}
    )
    assert sorted(weighted(load_data(edges))) == PATH
    for data in (load_data(edges, nodes=nodes), load_data(tmp_path)):
        assert sorted(weighted(data)) == PATH and values(data.columns["age"]) == [1, 2, 2]


@pytest.mark.parametrize(
    ("mark", "message"), [("_delta_log/0.json", "deleted rows"), ("_temporary/0", "not finished")]
)
def test_parts_that_are_not_the_table_are_refused(tmp_path, mark, message):
    with refused(message):
        load_data(write(tmp_path, {"part-00000.parquet": parquet(EDGES), mark: ""}))


@pytest.mark.parametrize("given", ["data", "nodes", "folder"])
def test_the_cache_sees_a_new_part(tmp_path, monkeypatch, given):
    monkeypatch.setattr(parse_cache, "LEAST_BYTES", 0)
    monkeypatch.setenv("GRAPHSSL_CACHE", str(tmp_path / "cache"))
    net = write(tmp_path / "net", {"edges/k=1/part-00000.csv": EDGES, "nodes/k=1/part-00000.csv": NODES})
    source, nodes = net if given == "folder" else net / "edges", net / "nodes" if given == "nodes" else None
    assert load_data(source, nodes=nodes).num_nodes == 3
    added = (
        {"edges/k=2/part-00000.csv": "from,to\nc,d\n"}
        if given == "data"
        else {"nodes/k=2/part-00000.csv": "id,age\nd,4\n"}
    )
    write(net, added)
    assert load_data(source, nodes=nodes).num_nodes == 4


def test_a_folder_of_a_databases_tables_is_not_guessed(shared):
    with refused(r"'qualifying\.csv', .*'results\.csv' in .* could each be --data"):
        load_data(shared("relational/Formula1"))
    with refused(r"'paper_authors\.csv', 'paper_subjects\.csv' in .* could each be --data"):
        load_data(shared("relational/ACM"))


def test_a_table_called_links_need_not_be_the_edges(tmp_path):
    files = {"links.csv": "movieId,imdbId\n1,114709\n2,113497\n", "ratings.csv": "userId,movieId\n1,1\n1,2\n"}
    with refused(r"'links\.csv', 'ratings\.csv' in .* could each be --data"):
        load_data(write(tmp_path, files))
