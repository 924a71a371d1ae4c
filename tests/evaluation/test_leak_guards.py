"""The guards against scoring what an encoder has seen. They act before any training, so little is trained here."""

import json
import shutil

import msgspec
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

import graphssl
from graphssl import InputError
from graphssl.config.finetuning import FinetuneRequest
from graphssl.data.recognition.sketch import Sketch
from graphssl.runs.checkpoint import stored_array
from graphssl.runs.checkpoint.exposure import Exposure
from graphssl.runs.checkpoint.saved_split import packed
from graphssl.workflows.encoder import PretrainedEncoder
from graphssl.workflows.finetuning import prepare_finetuning
from graphssl.workflows.leak_guard import has_seen
from tests.messages import refused
from tests.paths import FIXTURE_FOLDER

COUNT = 120
LABELS = "fine-tuned on the labels of"
TINY = {"depth": 1, "width": 8, "epochs": 1}


def tables(seed=0):
    """Edges and nodes numbered from 0, whose classes and parts follow the numbering."""
    rng, number = np.random.default_rng(seed), np.arange(COUNT)
    edges = nx.to_pandas_edgelist(nx.planted_partition_graph(3, COUNT // 3, 0.2, 0.01, seed=seed))
    nodes = pd.DataFrame(rng.normal(size=(COUNT, 4)), columns=list("abcd")).assign(id=number)
    nodes["label"] = np.array(["red", "green", "blue"])[number // 40]
    nodes["part"] = np.array(["train", "validation", "test", "test"])[number % 4]
    return edges, nodes


def load(edges, nodes, label="label"):
    return graphssl.load_data(edges, nodes=nodes, label=label, split="column:part")


def plan(encoder, data, **settings):
    return prepare_finetuning(encoder, data, FinetuneRequest.parse(settings))


def after(encoder, data, **settings):
    """The encoder with the record that fine-tuning it would add."""
    seen = (*encoder.manifest.seen, plan(encoder, data, **settings).task.exposure())
    return PretrainedEncoder(encoder.network, msgspec.structs.replace(encoder.manifest, seen=seen), None)


def having_seen(encoder, data):
    """The encoder as if it had been pretrained on all of `data` instead."""
    seen = (Exposure.of(encoder.manifest.schema, data),)
    manifest = msgspec.structs.replace(encoder.manifest, seen=seen, held_out=None)
    return PretrainedEncoder(encoder.network, manifest, None)


@pytest.fixture(scope="module")
def encoder():
    return graphssl.pretrain(load(*tables()), "dgi", hold_out_links=True, **TINY)


@pytest.fixture(scope="module")
def tuned(encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuned")
    after(encoder, load(*tables()), task="node").save(folder)
    return graphssl.load(folder)


def renamed(edges, nodes):
    names = dict(enumerate(np.random.default_rng(5).permutation(COUNT)))
    return edges.map(names.get), nodes.assign(id=nodes.id.map(names)).sort_values("id")


def grown(edges, nodes):
    more_edges, more_nodes = tables(1)
    more_nodes = more_nodes.assign(id=more_nodes.id + COUNT)
    return pd.concat([more_edges + COUNT, edges]), pd.concat([more_nodes, nodes])


CHANGES = {
    "unchanged": lambda edges, nodes: (edges, nodes),
    "sorted": lambda edges, nodes: (edges[::-1], nodes.sort_values("a")),
    "one cell": lambda edges, nodes: (edges, nodes.assign(a=nodes.a.mask(nodes.id == 4, 0.5))),
    "rescaled": lambda edges, nodes: (edges, nodes.assign(a=nodes.a * 1.1)),
    "header case": lambda edges, nodes: (edges, nodes.rename(columns={"label": "Label"}), "Label"),
    "header and classes": lambda edges, nodes: (
        edges,
        nodes.assign(label=nodes.label.map({"red": 7, "green": 3, "blue": 5})).rename(columns={"label": "kind"}),
        "kind",
    ),
    "new ids and an edge fewer": lambda edges, nodes: renamed(edges[1:], nodes),
    "new ids and features": lambda edges, nodes: renamed(edges[1:], nodes.assign(a=nodes.a * 1.1)),
    "grown": grown,
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_one_learned_label_is_refused_and_none_is_fine(tuned, change):
    edges, nodes = tables()
    assert plan(tuned, load(*change(edges, nodes)), task="node")
    nodes.loc[4, "part"] = "test"
    with pytest.raises(InputError, match=f"{LABELS} 1 of these test nodes"):
        plan(tuned, load(*change(edges, nodes)), task="node")


@pytest.mark.parametrize(("node", "is_learned"), [(4, True), (6, False)])
def test_a_single_node_among_unrelated_ones_is_recognised(tuned, node, is_learned):
    edges, nodes = tables(1)
    columns = [*"abcd", "label"]
    nodes.loc[10, columns] = tables()[1].loc[node, columns]
    if is_learned:
        with pytest.raises(InputError, match=f"{LABELS} 1 of"):
            plan(tuned, load(edges, nodes), task="node")
    else:
        assert plan(tuned, load(edges, nodes), task="node")
    with pytest.raises(InputError, match=f"saw test nodes|{LABELS}"):
        plan(tuned, load(edges, nodes), task="node", inductive=True)


@pytest.mark.parametrize("settings", [{"task": "link"}, {"inductive": True}, {"split": "folds:3"}], ids=str)
def test_unrelated_data_with_the_same_numbers_and_labels_is_other_data(tuned, settings):
    data = load(*tables(1))
    assert not plan(tuned, data, **settings).reused and not has_seen(tuned, data)


@pytest.mark.parametrize("name", ["label", "other"])
def test_another_label_of_the_same_nodes_is_fine(tuned, name):
    edges, nodes = tables()
    nodes = nodes.drop(columns="label").assign(**{name: np.random.default_rng(0).choice(["up", "down"], COUNT)})
    assert plan(tuned, load(edges, nodes, name), task="node", split="folds:3")


def test_a_chain_of_fine_tunings_remembers_each_label(encoder, tuned):
    edges, nodes = tables()
    values = np.random.default_rng(0).lognormal(size=COUNT)
    twice = after(tuned, load(edges, nodes.assign(label=values)), task="node")
    nodes = nodes.assign(size=values).sort_values("b")
    again = {
        "label": nodes.drop(columns="size"),
        "log": nodes.assign(label=np.log(nodes["size"])).drop(columns="size").rename(columns={"label": "log"}),
        "big": nodes.assign(label=nodes["size"] > 1).drop(columns="size").rename(columns={"label": "big"}),
    }
    for name, table in again.items():
        assert plan(encoder, load(edges, table, name), task="node", split="folds:3")
        with refused(LABELS):
            plan(twice, load(edges, table, name), task="node", split="folds:3")


def test_reordered_data_reuses_the_held_out_links(encoder):
    def tested(data):
        found = plan(encoder, data, seed=7)
        assert found.reused
        return data.columns["a"][found.task.links.test.pairs].ravel().tolist()

    assert tested(load(*renamed(*tables()))) == tested(load(*tables()))


@pytest.mark.parametrize("change", ["sorted", "new ids and an edge fewer", "new ids and features"])
def test_one_seen_link_is_refused_and_an_earlier_part_is_fine(encoder, change):
    edges, nodes = tables()
    edges = edges.sample(frac=1, random_state=0)
    earlier = having_seen(encoder, load(edges[:-20], nodes))

    def with_tests(count):
        changed, table = CHANGES[change](edges, nodes.drop(columns="part"))
        part = pd.Series("train", edges.index)
        part.iloc[-count:], part.iloc[-10:] = "test", "validation"
        return graphssl.load_data(changed.assign(part=part), nodes=table, split="column:part")

    assert plan(earlier, with_tests(20), task="link")
    with pytest.raises(InputError, match="saw links"):
        plan(earlier, with_tests(21), task="link")


def test_the_record_lies_in_the_two_files_and_names_no_id_or_class(encoder, tmp_path, monkeypatch):
    edges, nodes = tables()
    data = load(edges.map("customer-{}".format), nodes.assign(id=nodes.id.map("customer-{}".format)))
    after(having_seen(encoder, data), data, task="node").save(tmp_path)
    content = b"".join(path.read_bytes() for path in tmp_path.glob("encoder.*"))
    assert b"customer" not in content and b"green" not in content
    tensors = safetensors.numpy.load_file(tmp_path / "encoder.safetensors")
    record = sum(array.nbytes for name, array in tensors.items() if name.startswith("seen."))
    assert 0 < record < 30 * COUNT + 2 * len(edges)

    monkeypatch.setattr(stored_array, "_MOST_BYTES_READ", 0)
    with refused(LABELS):
        plan(graphssl.load(tmp_path), data, task="node", split="folds:3")
    damaged = bytearray((tmp_path / "encoder.safetensors").read_bytes())
    damaged[-1] ^= 1
    (tmp_path / "encoder.safetensors").write_bytes(damaged)
    unchecked = graphssl.load(tmp_path)
    with pytest.raises(InputError, match="damaged"):
        plan(unchecked, data, task="node", split="folds:3")


@pytest.mark.parametrize("has_source", [True, False])
def test_format_1_refuses_its_labels_in_sorted_rows(encoder, tmp_path, has_source):
    (edges, nodes), folder = tables(), tmp_path / "run"
    edges.to_csv(tmp_path / "edges.csv", index=False)
    nodes.to_csv(tmp_path / "nodes.csv", index=False)
    data = load(tmp_path / "edges.csv", tmp_path / "nodes.csv")
    PretrainedEncoder(encoder.network, encoder.manifest, None).save(folder)
    manifest = json.loads((folder / "encoder.json").read_bytes())
    rows = packed(np.flatnonzero(nodes.part != "test"))
    seen = {"fingerprint": data.fingerprint(), "sketch": Sketch.of(data), "labels": ["label"], "level": "node"}
    manifest |= {"format_version": 1, "held_out": None, "seen": [seen | {"rows": rows}]}
    manifest["data"] |= {"fingerprint": data.fingerprint(), "source": data.source, "reading": data.reading}
    (folder / "encoder.json").write_bytes(msgspec.json.encode(manifest))
    if not has_source:
        (tmp_path / "nodes.csv").unlink()
    old, in_order = graphssl.load(folder), nodes.sort_values("a").rename(columns={"label": "LABEL"})

    assert plan(old, data) and plan(old, load(*tables(1)), split="folds:3")
    with refused(LABELS):
        plan(old, load(edges, in_order, "LABEL"), split="random:0.2,0.2")
    if has_source:
        assert plan(old, load(edges, in_order, "LABEL"))


def test_format_1_stays_marked_when_it_is_saved_again(tmp_path):
    old = graphssl.load(shutil.copytree(FIXTURE_FOLDER / "format-1/model-dot", tmp_path / "old"))
    old.save(tmp_path / "new")
    new = graphssl.load(tmp_path / "new").manifest
    assert (new.format_version, new.data.format_1, new.seen) == (2, True, old.manifest.seen)
