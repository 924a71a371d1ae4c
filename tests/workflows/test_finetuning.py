"""Fine-tuning from end to end. The tests share data and settings, and with them their compiled programs."""

import json
import os
import shlex
import shutil
import signal
from pathlib import Path

import jax
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from flax import nnx
from sklearn import metrics, preprocessing
from sklearn.linear_model import LogisticRegression

import graphssl
from graphssl import InputError
from graphssl.cli.main import main
from graphssl.evaluation.predictors.estimators import ESTIMATORS
from tests.graphs import assert_same, cpu_only, two_kinds
from tests.messages import refused

ENCODER = {"depth": 1, "width": 8, "dropout": 0.2}
PRETRAIN = {**ENCODER, "epochs": 5, "activation": "relu", "patience": 0}
NODES = {"split": "column:part", "epochs": 80, "patience": 10, "dropout": 0.2, "lr": 0.05, "encoder_lr": 0.01}
LINKS = {"epochs": 25, "dropout": 0.2}


def towns(seed=0, prefix="n"):
    """Three communities with noisy features, and a split of their own."""
    graph, rng = nx.planted_partition_graph(3, 40, 0.2, 0.005, seed=seed), np.random.default_rng(seed)
    graph.graph.clear()
    for node, values in graph.nodes(data=True):
        block = values.pop("block")
        part = ("train", "validation", "test", "test")[node % 4]
        values.update(x=np.eye(4)[block] + rng.normal(0, 0.5, 4), label=f"town {block}", part=part)
    return nx.relabel_nodes(graph, lambda node: f"{prefix}{node}")


def load(graph):
    return graphssl.load_data(graph, split="column:part")


def weights(model):
    return np.concatenate(
        [np.ravel(leaf) for leaf in jax.tree.leaves(nnx.state((model.encoder.network, model.head)))]
    )


@pytest.fixture(scope="module")
def encoder():
    return graphssl.pretrain(load(towns()), "dgi", **PRETRAIN)


@pytest.fixture(scope="module")
def link_encoder():
    return graphssl.pretrain(load(towns()), "dgi", hold_out_links=True, seed=3, **PRETRAIN)


@pytest.mark.parametrize("mode", ["linear", "full", "scratch"])
def test_a_node_model_reproduces_its_score_and_predicts_on_another_graph(encoder, tmp_path, mode):
    data, before = load(towns()), encoder.embed(load(towns()))
    results = graphssl.finetune(
        encoder, data, mode=mode, seeds=2, out=tmp_path, **({} if mode == "linear" else NODES)
    )
    own = {"linear": ["pretrained"], "full": ["pretrained", "scratch"], "scratch": ["scratch"]}[mode]
    assert list(results.rows) == [*own, "untrained", "raw", "propagated"]
    assert results.best_model.row == max(results.rows, key=lambda name: results.rows[name].validation)
    strongest = max(list(results.rows)[1:], key=lambda name: results.rows[name].validation)
    assert results.verdict.baseline == {"linear": "untrained", "full": "scratch", "scratch": strongest}[mode]
    assert results.kept["test"] in results.rows[own[0]].values
    assert results.kept["validation"] >= results.rows[own[0]].validation
    assert_same(encoder.embed(data), before)

    model = graphssl.load_model(tmp_path)
    table = pd.DataFrame(model.predict(data)).assign(truth=data.labels()).query("split == 'test'")
    assert np.mean(table.prediction == table.truth) == pytest.approx(results.kept["test"])
    assert np.array_equal(model.encoder.embed(data), before) == (mode == "linear")
    other = towns(1, "new")
    table = pd.DataFrame(model.predict(other, ignore=["part"]))
    assert list(table) == ["id", "prediction", *(f"probability_town {block}" for block in range(3))]
    assert np.mean(table.prediction == [other.nodes[node]["label"] for node in table.id]) > 0.85
    np.testing.assert_allclose(table.iloc[:, 2:].sum(axis=1), 1)
    assert not (tmp_path / "state").exists()


def test_training_keeps_its_best_epoch_and_stops_by_patience(encoder):
    rows = []
    results = graphssl.finetune(
        encoder, load(towns()), mode="scratch", on_epoch=lambda row, _: rows.append(row), **NODES
    )
    scores = [row["validation"] for row in rows]
    assert results.kept["validation"] == scores[results.kept["epoch"] - 1] == max(scores)
    assert len(rows) == results.kept["epoch"] + NODES["patience"] < NODES["epochs"]


def test_the_encoder_has_its_own_learning_rate(encoder):
    def moved(rate):
        settings = NODES | {"epochs": 1, "encoder_lr": rate}
        tuned = graphssl.finetune(encoder, load(towns()), mode="full", **settings).model.encoder
        return np.abs(
            np.subtract(*(each.network.blocks[0].layer.linear.weight[...] for each in (tuned, encoder)))
        ).max()

    assert (moved(1e-3), moved(0.05)) == pytest.approx((1e-3, 0.05), rel=1e-2)


@cpu_only
def test_test_labels_change_no_weight(encoder):
    graph = towns()
    test = [node for node, part in graph.nodes(data="part") if part == "test"]
    nx.set_node_attributes(
        graph, {node: graph.nodes[other]["label"] for node, other in zip(test, test[::-1], strict=True)}, "label"
    )
    honest, changed = (graphssl.finetune(encoder, load(each), mode="full", **NODES) for each in (towns(), graph))
    np.testing.assert_array_equal(weights(honest.model), weights(changed.model))
    assert changed.kept["test"] < honest.kept["test"] - 0.3
    assert [row.validation for row in honest.rows.values()] == [row.validation for row in changed.rows.values()]


def other_test_nodes():
    graph = towns()
    test = [node for node, part in graph.nodes(data="part") if part == "test"]
    nx.set_node_attributes(graph, dict.fromkeys(test, np.full(4, 50.0)), "x")
    graph.add_edges_from((node, "n0") for node in test)
    return graph


@cpu_only
def test_absent_test_nodes_change_no_weight_in_pretraining_or_after():
    models = []
    for graph in (towns(), other_test_nodes()):
        pretrained = graphssl.pretrain(load(graph), "dgi", inductive=True, **PRETRAIN)
        results = graphssl.finetune(pretrained, load(graph), mode="full", **NODES | {"split": None})
        assert results.setting == "inductive"
        models.append((results.model, [row.validation for row in results.rows.values()], results.kept["test"]))
    np.testing.assert_array_equal(weights(models[0][0]), weights(models[1][0]))
    assert models[0][1] == models[1][1]
    assert models[0][2] > 0.8 > models[1][2]


@pytest.mark.parametrize("inductive", [False, True])
def test_from_scratch_the_scalers_come_from_the_rows_that_are_not_hidden(inductive):
    graph, settings = towns(), NODES | ENCODER | {"activation": "relu", "inductive": inductive}
    results = graphssl.finetune("gcn", load(graph), mode="scratch", **settings)
    seen = [values["x"] for values in graph.nodes.values() if not (inductive and values["part"] == "test")]
    np.testing.assert_allclose(results.model.encoder.manifest.schema.features[0].centre, np.mean(seen, axis=0))


@cpu_only
def test_an_interrupted_run_resumes_to_the_same_bits(encoder, tmp_path):
    epochs = []

    def stop_in_the_second_training(row, _):
        epochs.append(row["epoch"])
        if epochs.count(4) == 2 and row["epoch"] == 4:
            os.kill(os.getpid(), signal.SIGINT)

    data, settings = load(towns()), {"mode": "full", **NODES}
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt, match="resume=True"):
            graphssl.finetune(encoder, data, out=tmp_path / "a", on_epoch=stop_in_the_second_training, **settings)
    finally:
        signal.signal(signal.SIGINT, previous)
    with pytest.raises(InputError, match="cannot go on with"):
        graphssl.finetune(encoder, data, out=tmp_path / "a", resume=True, lr=0.5)
    with pytest.raises(InputError, match="began on other data"):
        graphssl.finetune(encoder, load(other_test_nodes()), out=tmp_path / "a", resume=True)
    epochs.clear()
    config = tmp_path / "a" / "config.yaml"  # As released before there were samplers.
    assert "sampler: full\n" in config.read_text()
    config.write_text(config.read_text().replace("sampler: full\n", ""))
    graphssl.finetune(
        encoder,
        data,
        out=tmp_path / "a",
        resume=True,
        sampler="full",
        on_epoch=lambda row, _: epochs.append(row["epoch"]),
    )
    assert epochs[0] == 5
    graphssl.finetune(encoder, data, out=tmp_path / "b", **settings)
    for name in ("encoder.safetensors", "head.safetensors", "metrics.jsonl", "results.json"):
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()
    with pytest.raises(InputError, match="has finished"):
        graphssl.finetune(encoder, data, out=tmp_path / "a", resume=True)


def test_a_curriculum_reaches_all_labels_before_patience_runs(encoder):
    rows, settings = [], NODES | {"curriculum": "distance", "curriculum_epochs": 15, "patience": 1}
    results = graphssl.finetune(
        encoder, load(towns()), mode="scratch", on_epoch=lambda row, _: rows.append(row), **settings
    )
    assert [row["curriculum_share"] for row in rows[:16]] == pytest.approx(np.linspace(0.5, 1, 16))
    assert results.kept["test"] > 0.8


@pytest.mark.parametrize("mode", ["linear", "full", "scratch"])
def test_a_link_model_reuses_what_was_held_out_and_reproduces_its_score(link_encoder, tmp_path, mode):
    graph, data = towns(), load(towns())
    settings = {"epochs": 25} if mode == "linear" else LINKS
    results = graphssl.finetune(link_encoder, data, mode=mode, no_refit=True, out=tmp_path / "model", **settings)
    assert (results.task, results.metric, list(results.rows)[-2:]) == (
        "link",
        "roc-auc",
        ["common-neighbours", "adamic-adar"],
    )
    assert results.kept["test"] > 0.7

    model = graphssl.load_model(tmp_path / "model")
    table = pd.DataFrame(model.predict(data, pairs="test"))
    truth = [graph.has_edge(*pair) for pair in zip(table.source, table.destination, strict=True)]
    assert table.linked.tolist() == truth
    assert metrics.roc_auc_score(truth, table.score) == pytest.approx(results.kept["test"])
    held = link_encoder.manifest.held_out.links(data).test.pairs
    assert table[table.linked == 1].iloc[:, :2].values.tolist() == data.ids()[held].tolist()

    table.iloc[::-1, :2].to_csv(tmp_path / "pairs.csv", sep=";", index=False, header=mode == "full")
    np.testing.assert_allclose(
        model.predict(data, pairs=tmp_path / "pairs.csv")["score"], table.score[::-1], rtol=1e-5
    )
    assert not np.allclose(model.predict(data, pairs="test", all_edges=True)["score"], table.score)
    new = pd.DataFrame(model.predict(data, top_k=4, sources=["n7", "n50"]))
    assert (new.source.tolist(), new["rank"].tolist()) == (["n7"] * 4 + ["n50"] * 4, [1, 2, 3, 4] * 2)
    assert not any(graph.has_edge(*pair) for pair in zip(new.source, new.destination, strict=True))
    with pytest.raises(InputError, match="has no node 'nobody'"):
        model.predict(data, pairs=[("n1", "nobody")])


def test_mrr_ranks_each_link_among_its_own_rivals(link_encoder):
    results = graphssl.finetune(link_encoder, load(towns()), metric="mrr", epochs=25)
    scores = results.model.predict(load(towns()), pairs="test")["score"].reshape(-1, 101)
    places = pd.DataFrame(-scores).rank(axis=1)[0]
    assert np.mean(1 / places) == pytest.approx(results.kept["test"])


def test_the_types_of_directed_links_are_learned():
    graph = nx.DiGraph(towns().edges)
    nx.set_node_attributes(graph, {node: np.eye(4)[int(node[1:]) % 2] for node in graph}, "x")
    nx.set_edge_attributes(graph, {(a, b): ("even", "odd")[int(a[1:]) % 2] for a, b in graph.edges}, "type")
    settings = {"task": "link", "link_target": "type", "metric": "accuracy", "head": "concat", "epochs": 40}
    results = graphssl.finetune(
        "appnp", graph, mode="scratch", depth=1, width=8, dropout=0, norm="none", teleport=0.9, **settings
    )
    table = pd.DataFrame(results.model.predict(graph, pairs="test"))
    truth = [graph.edges[pair]["type"] for pair in zip(table.source, table.destination, strict=True)]
    assert np.mean(table.prediction == truth) == results.kept["test"] > 0.95


def shuffled(graph):
    copy, rng = nx.Graph(), np.random.default_rng(0)
    copy.add_nodes_from((node, graph.nodes[node]) for node in rng.permutation(list(graph)).tolist())
    copy.add_edges_from(graph.edges)
    return copy


def grown(graph):
    graph.add_edges_from((f"n{node}", f"n{node + 50}") for node in range(20))
    return graph


@pytest.mark.parametrize(
    "disguise", [lambda graph: graph, shuffled, grown, lambda graph: nx.relabel_nodes(shuffled(graph), str.upper)]
)
def test_an_encoder_that_saw_the_answers_is_refused_in_any_disguise(encoder, disguise):
    data = load(disguise(towns()))
    with pytest.raises(InputError, match=r"saw links.*graphssl.pretrain\(data, method='dgi', hold_out_links=True"):
        graphssl.finetune(encoder, data, task="link")
    with pytest.raises(InputError, match=r"saw test nodes.*inductive=True"):
        graphssl.finetune(encoder, data, inductive=True)


def test_other_data_and_an_earlier_part_are_no_leak(encoder):
    assert graphssl.finetune(encoder, load(towns(1)), inductive=True).setting == "inductive"
    assert graphssl.finetune(encoder, load(towns(1))).setting == "transfer"
    later = towns()
    for node in range(60):
        later.add_node(f"new{node}", **later.nodes[f"n{2 * node}"] | {"part": "test"})
        later.nodes[f"n{2 * node}"]["part"] = later.nodes[f"n{2 * node + 1}"]["part"] = ("train", "validation")[
            node % 2
        ]
        later.add_edge(f"new{node}", f"n{2 * node}")
    assert graphssl.finetune(encoder, load(later), inductive=True).setting == "inductive"


def test_another_split_than_the_held_out_one_is_refused(link_encoder):
    with refused("Leave out --split to score what it held out"):
        graphssl.finetune(link_encoder, load(towns()), split="random:0.6,0.2")
    with pytest.raises(InputError, match="without directions"):
        graphssl.finetune(link_encoder, load(towns()), directed=True)


def test_a_fine_tuned_encoder_remembers_its_labels_and_edges(link_encoder):
    tuned = graphssl.finetune(link_encoder, load(towns()), task="node", mode="full", **NODES).model.encoder
    results = graphssl.finetune(tuned, load(towns()))
    assert results.rows["pretrained"].mean > 0.8
    assert results.tuned_before
    assert "Pretraining" not in str(results)
    with refused("was fine-tuned on the labels of"):
        graphssl.finetune(tuned, load(towns()), split="random:0.2,0.2")
    with pytest.raises(InputError, match="saw links"):
        graphssl.finetune(tuned, load(towns()), task="link", seed=3)


def test_the_refusals_command_leads_to_a_checkpoint_that_is_accepted(run_folder, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    score = ["finetune", "--inductive", "--split", "random:0.5,0.25", "--checkpoint"]
    assert main([*score, str(run_folder)]) == 2
    command = shlex.split(capsys.readouterr().err.partition("them: graphssl ")[2])
    assert main([*command, "--out", "right", "--no-probe"]) == main([*score, "right", "--seed", "5"]) == 0
    assert "split random:0.5,0.25, inductive" in capsys.readouterr().out


@pytest.mark.parametrize("mode", ["linear", "full"])
def test_after_folds_the_command_keeps_a_model_of_all_labels(run_folder, tmp_path, mode, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = ["--mode", mode, "--split", "folds:2", *["--epochs", "40", "--lr", "0.02"] * (mode == "full")]
    assert main(["finetune", "--checkpoint", str(run_folder), "--out", "model", *flags]) == 0
    assert json.loads(Path("model/results.json").read_text())["kept"]["test"] is None
    assert main(["predict", "--model", "model"]) == 0
    table = pd.read_csv("predictions.csv")
    assert table.id.tolist() == list(range(1, 25))
    if mode == "linear":
        x, labels = graphssl.load(run_folder).embed().astype(float), np.arange(24) % 2
        scaled = {"unit": preprocessing.normalize(x), "standard": preprocessing.scale(x)}
        references = [
            LogisticRegression(C=strength).fit(scaled.get(scaling, x), labels).predict_proba(scaled.get(scaling, x))
            for scaling, strengths in ESTIMATORS["logistic"].grid.items()
            for strength in strengths
        ]
        errors = np.abs(np.array(references)[..., 1] - table.probability_1.to_numpy()).max(axis=1)
        assert errors.min() < 0.05 * table.probability_1.std()
    else:
        assert np.mean(table.prediction == np.arange(24) % 2) > 0.8
        assert main(["finetune", "--config", "model/config.yaml", "--out", "again"]) == 0
        assert_same(weights(graphssl.load_model("again")), weights(graphssl.load_model("model")))


def molecules(count):
    graphs = two_kinds(count)
    for index, graph in enumerate(graphs):
        flags = [index % 2, None if index % 3 == 0 else len(graph) > 6, index == 0]
        graph.graph = {"size": 1000.5 + 10 * len(graph), "flags": flags, "time": index}
    return graphs


def test_values_come_back_in_their_own_unit():
    graphs, settings = (
        molecules(60),
        {"depth": 1, "width": 8, "norm": "none", "dropout": 0, "epochs": 60, "lr": 0.05, "patience": 0},
    )
    results = graphssl.finetune(
        None, graphs, mode="scratch", label="size", split="time:0.6,0.2", no_refit=True, **settings
    )
    table = pd.DataFrame(results.model.predict(graphs)).assign(truth=[graph.graph["size"] for graph in graphs])
    # Graph 56 is a copy of an earlier one, so it is not tested.
    assert table.split.tolist() == ["train"] * 36 + ["validation"] * 12 + ["test"] * 8 + [""] + ["test"] * 3
    test = table.query("split == 'test'")
    error = metrics.root_mean_squared_error(test.truth, test.prediction)
    assert error == pytest.approx(results.kept["test"], rel=1e-3)
    assert error < 0.7 * table.truth.std()  # The mean alone would give 1.
    assert "rmse, lower is better" in str(results)


def test_a_label_that_the_test_part_cannot_score_is_named():
    graphs = molecules(60)
    results = graphssl.finetune(
        graphssl.pretrain(graphs, depth=1, width=4, epochs=1), graphs, label="flags", split="time:0.6,0.2"
    )
    assert "2 of 3 scored: roc-auc is undefined for flags_2" in str(results)
    assert list(results.model.predict(graphs[:2])) == ["id", *(f"probability_flags_{at}" for at in range(3))]


@pytest.mark.parametrize(
    ("labels", "settings", "message"),
    [
        (None, {}, "has no node labels"),
        (["a"] * 20, {}, "only one class"),
        (["a", "b", *[None] * 18], {}, "leaves a part empty"),
        (["a"] * 18 + ["b"] * 2, {"split": "per-class:2"}, "roc-auc is undefined"),
        (["a", "b"] * 10, {"label_type": "regression"}, "holds text"),
        ([0.5, 1.5] * 10, {"split": "per-class:2"}, "needs one class for each node"),
        (None, {"task": "link", "metric": "hits@50"}, "needs 50 non-edges"),
        (None, {"task": "link", "link_target": "type"}, "no one type"),
        (None, {"task": "link", "two_hop_edges": True}, "Two-hop edges give away"),
        (["a", "a", "b", "b", *[None] * 16], {"split": "folds:2"}, "too few labels"),
        (None, {"task": "link", "inductive": True}, "for nodes and graphs"),
        (
            ["a", "b"] * 10,
            {"split": "random:0.3,0.3", "inductive": True, "node_features": "identity"},
            "has none for",
        ),
    ],
)
def test_a_task_that_cannot_work_is_refused_before_any_training(tmp_path, labels, settings, message):
    graph = nx.cycle_graph(21 if labels is None else 20)
    nx.set_node_attributes(graph, dict(enumerate(labels or [])), "label")
    with refused(message):
        graphssl.finetune(None, graph, mode="scratch", out=tmp_path, on_epoch=pytest.fail, **settings)
    assert not list(tmp_path.iterdir())


def test_tables_keep_their_flags_in_a_refusal_and_a_new_node_table_needs_no_label(tmp_path):
    graph, edges, nodes = towns(), tmp_path / "edges.csv", tmp_path / "people.csv"
    nx.to_pandas_edgelist(graph).to_csv(edges, index=False)
    table = pd.DataFrame(
        [{"id": node, "kind": values["label"], "age": values["x"][0]} for node, values in graph.nodes.items()]
    )
    table.to_csv(nodes, index=False)
    pretrained = graphssl.pretrain(edges, "dgi", nodes=nodes, label="kind", **PRETRAIN)
    with pytest.raises(
        InputError, match=r"pretrain --method dgi --nodes \S+people.csv --label kind --data .* --hold-out-links"
    ):
        graphssl.finetune(pretrained, task="link")
    model = graphssl.finetune(pretrained).model
    assert (
        model.predict(nodes=table.drop(columns="kind"))["prediction"].tolist()
        == model.predict()["prediction"].tolist()
    )


def test_a_bipartite_model_proposes_from_the_sending_side_and_can_use_its_given_links():
    pairs = sorted(nx.bipartite.random_graph(30, 20, 0.3, seed=0).edges)
    edges = pd.DataFrame(
        [(f"user{a}", f"item{b}", ("valid", "test", *["train"] * 6)[at % 8]) for at, (a, b) in enumerate(pairs)]
    )
    data = graphssl.load_data(edges.set_axis(["source", "target", "part"], axis=1), directed=True)
    results = graphssl.finetune(
        "gcn", data, mode="scratch", head="bilinear", depth=1, width=4, norm="none", epochs=2
    )
    assert (results.split, list(results.rows)[-1]) == ("given", "three-step-paths")
    new = pd.DataFrame(results.model.predict(data, top_k=2))
    assert (set(new.source.str[:4]), set(new.destination.str[:4]), len(new)) == ({"user"}, {"item"}, 60)
    known = edges[edges[2] != "test"]
    assert not set(zip(new.source, new.destination, strict=True)) & set(zip(known[0], known[1], strict=True))
    scores = [results.model.predict(data, pairs="test", all_edges=choice)["score"] for choice in (False, True)]
    assert not np.allclose(*scores)


def test_a_head_of_another_encoder_or_a_cut_off_one_is_an_error(encoder, link_encoder, tmp_path):
    graphssl.finetune(encoder, load(towns())).model.save(tmp_path / "a")
    link_encoder.save(tmp_path / "b")
    for name in ("head.json", "head.safetensors"):
        shutil.copy(tmp_path / "a" / name, tmp_path / "b")
    with pytest.raises(InputError, match="trained with another encoder"):
        graphssl.load_model(tmp_path / "b")
    (tmp_path / "a" / "head.safetensors").write_bytes(b"cut")
    with pytest.raises(InputError, match="cut off"):
        graphssl.load_model(tmp_path / "a")
