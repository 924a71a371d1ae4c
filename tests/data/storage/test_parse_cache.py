"""The cache of parsed data sets."""

import dataclasses
import os
import signal
import subprocess
import sys
from collections.abc import Mapping

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

import graphssl
from graphssl import load_data
from graphssl.data.readers import load
from graphssl.data.storage import parse_cache, stored
from tests import graphs
from tests.writers import sample, write_ogb, zip_of

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and limits")


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A cache that takes data of any size."""
    monkeypatch.setenv("GRAPHSSL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(parse_cache, "LEAST_BYTES", 1)
    return tmp_path / "cache"


@pytest.fixture
def parses(monkeypatch):
    calls, real = [], load._parsed
    monkeypatch.setattr(load, "_parsed", lambda *given: calls.append(given) or real(*given))
    return calls


def entries(home):
    return sorted(home.glob("datasets/*/*/"))


def assert_alike(one, other):
    assert type(one) is type(other) or (isinstance(one, str) and isinstance(other, str))
    if dataclasses.is_dataclass(one):
        one, other = ([getattr(each, part.name) for part in dataclasses.fields(one)] for each in (one, other))
    elif isinstance(one, Mapping):
        one, other = list(one.items()), list(other.items())
    elif sparse.issparse(one):
        one, other = ([each.shape, each.data, each.indices, each.indptr] for each in (one, other))
    if isinstance(one, np.ndarray):
        np.testing.assert_array_equal(one, other, strict=True)
    elif isinstance(one, list | tuple):
        for parts in zip(one, other, strict=True):
            assert_alike(*parts)
    else:
        assert one == other


def npz(folder, seed=0):
    graph, x, y = sample(seed, 12)
    np.savez(folder / "graph.npz", edges=list(graph.edges), node_features=np.asfortranarray(x), node_labels=y)
    return folder / "graph.npz", {}


def tables(folder):
    (folder / "e.csv").write_text(
        "from,to,weight,type,time\n007,é,2,a,1\né,c,1,b,2\nc,c,1,a,3\n7,c,1,a,4\n", "utf-8"
    )
    rows = "id,age,town,label,part\n007,3,x,p,train\né,,y,q,test\nc,5,x,p,val\n7,1,y,q,train\n"
    (folder / "n.csv").write_text(rows, "utf-8")
    (folder / "f.json").write_text('{"007": [1, 4], "é": [2], "c": [], "7": [0, 1, 2]}', "utf-8")
    files = {"nodes": folder / "n.csv", "features": folder / "f.json"}
    return folder / "e.csv", {**files, "directed": True, "split": "column:part", "ignore": ["town"]}


def held_links(folder):
    (folder / "e.csv").write_text("user,item,part\na,x,train\nb,x,train\nb,y,train\na,y,val\nc,y,test\n")
    return folder / "e.csv", {"split": "column:part", "bipartite": True}


def molecules(folder):
    pytest.importorskip("rdkit")
    (folder / "m.csv").write_text("smiles,a,b\nCCO,1,0\nC1CC,0,1\nc1ccccc1,,1\n[Na+].[Cl-],0,0\n")
    return folder / "m.csv", {"label": ["a", "b"]}


def matrix(folder):
    sparse.save_npz(folder / "m.npz", sparse.random_array((4, 6), density=0.5, format="csr", random_state=0))
    return folder / "m.npz", {}


def ogb(folder):
    graph, x, y = sample(1, 9)
    split = [range(5), range(5, 7), range(7, 9)]
    write_ogb(folder / "all/set", [graph], ".csv", split, node_feat=x, node_label=y, node_year=range(9))
    return folder / "all", {}


def zipped(folder):
    return zip_of(graphs.write_tu(folder / "TOY", graphs.two_kinds(4)), folder / "toy.zip"), {}


def markup(folder):
    nx.write_graphml(nx.DiGraph(nx.karate_club_graph().subgraph(range(8))), folder / "g.graphml")
    return folder / "g.graphml", {"label": "club"}


@pytest.mark.parametrize("write", [npz, tables, held_links, molecules, matrix, ogb, zipped, markup])
def test_a_cached_load_equals_a_fresh_one(home, tmp_path, monkeypatch, parses, write):
    monkeypatch.setattr(stored, "MOST_MAPS", 6)
    source, reading = write(tmp_path)
    first, second = load_data(source, **reading), load_data(source, **reading)
    assert len(parses) == 1
    monkeypatch.setenv("GRAPHSSL_NO_DATA_CACHE", "1")
    fresh = load_data(source, **reading)
    assert len(parses) == 2
    for data in (first, second):
        assert_alike(data, fresh)
        assert data.fingerprint() == fresh.fingerprint()


def test_even_the_first_load_is_mapped_and_trains_alike(home, tmp_path, monkeypatch):
    source, _ = npz(tmp_path)
    assert isinstance(load_data(source).edges.senders.base, np.memmap)
    settings = {"method": "dgi", "width": 4, "epochs": 1}
    cached = graphssl.pretrain(source, **settings).embed(source)
    monkeypatch.setenv("GRAPHSSL_NO_DATA_CACHE", "1")
    graphs.assert_same(cached, graphssl.pretrain(source, **settings).embed(source))


def test_small_data_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("GRAPHSSL_CACHE", str(tmp_path / "cache"))
    load_data(npz(tmp_path)[0])
    assert not (tmp_path / "cache").exists()


def test_warnings_and_the_list_of_rejects_come_again(home, tmp_path, parses, caplog):
    source, reading = molecules(tmp_path)
    fresh, kept = (load_data(source, **reading).warnings for _ in range(2))
    (rejects,) = home.glob("rejected-*")
    assert len(parses) == 1
    assert [(note.kind, note.path) for note in (*fresh, *kept)] == [("rejected-rows", str(rejects))] * 2
    assert [record.getMessage() for record in caplog.records if record.levelname == "WARNING"] == [*fresh, *kept]
    rejects.unlink()
    load_data(source, **reading)
    assert rejects.exists()


def test_any_changed_file_replaces_the_entry(home, tmp_path):
    source, reading = tables(tmp_path)
    before, table = load_data(source, **reading), reading["nodes"]
    status = table.stat()
    table.write_bytes(table.read_bytes().replace(b"c,5", b"c,6"))
    os.utime(table, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert np.nanmax(load_data(source, **reading).columns["age"]) == 6
    assert len(entries(home)) == 1
    assert np.nanmax(before.columns["age"]) == 5

    source, _ = ogb(tmp_path)
    load_data(source)
    (source / "set/split/time/test.csv").write_text("8\n")
    assert load_data(source).targets["node"].split.test.tolist() == [8]


def test_a_folder_depends_on_its_data_and_not_on_runs_or_the_cache(home, tmp_path, parses):
    (tmp_path / "edges.csv").write_text("from,to\na,b\n")
    load_data(tmp_path)
    (tmp_path / "runs").mkdir()
    (tmp_path / "runs/results.json").write_text("{}")
    assert not load_data(tmp_path).columns
    assert len(parses) == 1
    (tmp_path / "nodes.csv").write_text("id,age\na,1\nb,2\n")
    assert list(load_data(tmp_path).columns) == ["age"]


def test_a_file_that_changes_during_the_parse_is_not_kept(home, tmp_path, monkeypatch):
    real = load._parsed
    monkeypatch.setattr(load, "_parsed", lambda *given: (real(*given), npz(tmp_path, seed=1))[0])
    load_data(npz(tmp_path)[0])
    assert not entries(home)


def test_flags_have_entries_of_their_own_until_the_code_changes(home, tmp_path, monkeypatch, parses):
    monkeypatch.setattr(parse_cache, "MOST_ENTRIES", 2)
    source, _ = npz(tmp_path)
    assert [load_data(source, directed=way).directed for way in (True, False, True)] == [True, False, True]
    assert len(parses) == 2
    assert not load_data(source, ignore=["x"]).columns
    load_data(source, directed=True)
    assert (len(parses), len(entries(home))) == (3, 2)
    monkeypatch.setattr(parse_cache, "_readers", lambda: "newer")
    load_data(source, directed=True)
    assert (len(parses), len(entries(home))) == (4, 1)


@pytest.mark.parametrize(("second", "count"), [("Undirected", 1), ("Directed", 2)])
def test_undirected_shares_the_entry_of_data_without_directions(home, tmp_path, parses, second, count):
    (tmp_path / "e.csv").write_text(f"Source,Target,Type\na,b,Undirected\nb,c,{second}\n")
    load_data(tmp_path / "e.csv")
    assert not any("directions" in note for note in load_data(tmp_path / "e.csv", directed=False).notes)
    assert len(parses) == count
    source, _ = markup(tmp_path)
    assert [load_data(source, directed=way).directed for way in (None, False)] == [True, False]


def test_the_entry_of_a_deleted_source_goes_when_another_is_written(home, tmp_path):
    gone, _ = npz(tmp_path)
    load_data(gone)
    load_data(matrix(tmp_path)[0])
    gone.unlink()
    load_data(zipped(tmp_path)[0])
    assert len(entries(home)) == 2


@pytest.mark.parametrize("damage", ["flip", "cut", "remove"])
def test_damage_to_any_file_is_repaired(home, tmp_path, monkeypatch, parses, damage):
    monkeypatch.setattr(stored, "MOST_MAPS", 0)  # A map of a file that is cut would kill the test.
    source, _ = npz(tmp_path)
    whole = load_data(source)
    files = sorted(entries(home)[0].iterdir())
    for file in files:
        content = bytearray(file.read_bytes())
        content[-2] ^= 1
        file.unlink()
        if damage != "remove":
            file.write_bytes(content if damage == "flip" else content[:-5])
        assert_alike(load_data(source), whole)
    load_data(source)
    assert len(parses) == 1 + len(files) > 8


def test_a_cache_that_cannot_be_written_only_warns(home, tmp_path, monkeypatch, caplog):
    source, _ = npz(tmp_path)
    whole = load_data(source)
    monkeypatch.setenv("GRAPHSSL_CACHE", str(source / "below a file"))
    monkeypatch.setattr("graphssl.runtime.memmap.MOST_BYTES_IN_MEMORY", 8)
    assert_alike(load_data(source), whole)
    assert "graph.npz stays in memory and will be parsed again" in caplog.text
    assert "Going on in memory" in caplog.text


def start(source, prelude=""):
    """A process that logs to its stdout, and last prints the fingerprint."""
    script = f"""
import logging, os, sys
import graphssl
from graphssl.data.readers import load
from graphssl.data.storage import parse_cache
from graphssl.data.storage import stored
logging.basicConfig(stream=sys.stdout, level="INFO", format="%(message)s")
parse_cache.LEAST_BYTES, parse, write = 1, load._parsed, stored.write_npy
load._parsed = lambda *given: (print("parsing"), sys.stdin.read(), parse(*given))[-1]
{prelude}
print(graphssl.load_data({str(source)!r}).fingerprint())
"""
    command = [sys.executable, "-B", "-u", "-c", script]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def test_of_two_runs_at_once_one_parses(home, tmp_path):
    source, _ = npz(tmp_path)
    with start(source) as first:
        assert first.stdout.readline() == "parsing\n"
        with start(source) as second:
            second.stdin.close()
            waiting = second.stdout.readline()
            fingerprint = first.communicate()[0].splitlines()[-1]
            assert waiting.startswith("Waiting for another run")
            assert second.stdout.read().splitlines() == [fingerprint] == [load_data(source).fingerprint()]


@posix_only
def test_a_kill_in_mid_write_leaves_nothing_that_is_used_or_kept(home, tmp_path, parses):
    source, _ = npz(tmp_path)
    kill = "stored.write_npy = lambda to, x: os.kill(os.getpid(), 9) if to.name.endswith('3.npy') else write(to, x)"
    (killed := start(source, kill)).communicate()
    (partial,) = entries(home)
    assert killed.returncode == -signal.SIGKILL
    assert (partial / "2.npy").stat().st_size
    assert load_data(source).num_nodes == load_data(source).num_nodes == 12
    assert (len(parses), len(entries(home)), partial.exists()) == (1, 1, False)


@posix_only
def test_a_disk_that_fills_up_warns_and_is_left_empty(home, tmp_path):
    source, _ = npz(tmp_path)
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))"
    *_, warning, fingerprint = start(source, limit).communicate()[0].splitlines()
    assert "cannot be kept" in warning and "File too large" in warning
    assert not entries(home)
    assert fingerprint == load_data(source).fingerprint()


def test_a_users_files_in_the_cache_folder_are_watched_and_left_alone(home):
    mine = home / "datasets" / "mine"
    (mine / "partial").mkdir(parents=True)
    for name, text in {"lock": "mine", "partial/a": "mine", "source.json": '"/gone"', "e.csv": "1,2\n"}.items():
        (mine / name).write_text(text)
    (mine / "n.csv").write_text("id\n1\n2\n3\n")
    assert load_data(mine / "e.csv", nodes=mine / "n.csv").num_edges == 1
    (mine / "e.csv").write_text("1,2\n2,3\n")
    assert load_data(mine / "e.csv", nodes=mine / "n.csv").num_edges == 2
    assert (mine / "lock").read_text() == (mine / "partial" / "a").read_text() == "mine"
    assert len(list(home.glob("datasets/*/*-*/"))) == 1
