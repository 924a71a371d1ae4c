"""The model that is kept has learned from all labels, unless the split is the user's."""

import json
import os
import signal
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import graphssl
from graphssl.evaluation.evaluator import Evaluator
from graphssl.evaluation.predictions import Predictions
from graphssl.runs.checkpoint.learned_rows import LearnedRows
from tests.graphs import cpu_only, two_kinds
from tests.messages import refused
from tests.study.test_study import confusion_of
from tests.workflows.test_finetuning import NODES, PRETRAIN, load, shuffled, towns, weights

OURS = NODES | {"split": "random:0.1,0.1"}
LABELLED = [f"n{node}" for node in range(120) if node % 6]


def partly_labelled(seed=0):
    """100 of the 120 nodes have a label."""
    graph = towns(seed)
    for node, values in graph.nodes.items():
        del values["part"]
        if node not in LABELLED:
            del values["label"]
    return graph


def marked(table):
    return sorted(table["id"][table["labelled"] == 1])


@pytest.fixture(scope="module")
def encoder():
    return graphssl.pretrain(partly_labelled(), "dgi", **PRETRAIN)


@pytest.mark.parametrize("mode", ["linear", "full", "scratch"])
def test_the_score_is_the_splits_and_the_model_learns_from_every_label(encoder, mode):
    data, settings = graphssl.load_data(partly_labelled()), {"mode": mode, **({} if mode == "linear" else OURS)}
    refitted, scored = (graphssl.finetune(encoder, data, no_refit=choice, **settings) for choice in (False, True))
    assert (refitted.rows, refitted.kept["test"]) == (scored.rows, scored.kept["test"])
    assert (refitted.kept["refitted"], scored.kept["refitted"]) == (True, False)

    table = pd.DataFrame(scored.model.predict(data)).assign(truth=data.labels())
    test = table.query("split == 'test'")
    assert np.mean(test.prediction == test.truth) == pytest.approx(scored.kept["test"])
    assert marked(table) == sorted(table.id[table.split == "train"])
    whole = refitted.model.predict(data)
    assert "split" not in whole
    assert marked(whole) == sorted(LABELLED)

    # Only a model that learned from the test labels can follow them when they change.
    target = data.target("node")
    values = np.where(table.split == "test", (target.values + 1) % 3, target.values)
    split = scored.model.manifest.split.rows(data)
    with pytest.MonkeyPatch.context() as patch:  # Labels also stratify the draw.
        patch.setattr("graphssl.data.splits.rules.SplitRule.draw", lambda *_, **__: [split])
        changed = replace(data, targets={"node": replace(target, values=values)})
        followed = graphssl.finetune(encoder, changed, **settings).model.predict(data)["prediction"]
    assert np.mean(followed[split.test] == changed.labels()[split.test]) > 0.7


def test_the_users_own_split_is_never_refitted(encoder):
    results = graphssl.finetune(encoder, load(towns()))
    assert not results.kept["refitted"]
    assert marked(results.model.predict(load(towns()))) == sorted(f"n{node}" for node in range(0, 120, 4))


def test_labelled_nodes_are_found_by_id_but_not_in_another_graph(encoder):
    model, grown = graphssl.finetune(encoder, partly_labelled()).model, shuffled(partly_labelled())
    grown.add_node("a newcomer with a long id", x=np.zeros(4))
    grown.add_edge("a newcomer with a long id", "n1")
    assert marked(model.predict(grown)) == sorted(LABELLED)
    assert "labelled" not in model.predict(partly_labelled(seed=1))


def test_labelled_graphs_are_found_by_id_but_not_in_another_collection():
    def collection(graphs, ids):
        return replace(graphssl.load_data(graphs), given_ids={"graph": np.array(ids)})

    graphs = [nx.path_graph(size) for size in range(3, 13)]
    learned = LearnedRows.of(collection(graphs, range(10)), "graph", np.array([1, 2, 7]))
    backwards = collection([*graphs[::-1], graphs[1]], [*range(9, -1, -1), 10])
    assert backwards.ids()[learned.in_other(backwards, "graph")].tolist() == ["7", "2", "1"]
    assert not learned.in_other(collection(two_kinds(10), range(10)), "graph").any()


def test_a_refitted_encoder_is_refused_on_its_own_labels(encoder):
    tuned = graphssl.finetune(encoder, partly_labelled(), mode="full", **OURS).model.encoder
    with refused("fine-tuned on the labels"):
        graphssl.finetune(tuned, partly_labelled())


@cpu_only
def test_a_run_that_stops_in_its_refit_resumes_to_the_same_weights(encoder, tmp_path):
    starts, data, settings = [], partly_labelled(), {"mode": "scratch", **OURS}

    def stop_in_the_last_training(row, _):
        if row["epoch"] == 2:
            starts.append(row)
            if len(starts) == 3:
                os.kill(os.getpid(), signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt, match="resume=True"):
            graphssl.finetune(encoder, data, out=tmp_path, on_epoch=stop_in_the_last_training, **settings)
    finally:
        signal.signal(signal.SIGINT, previous)
    epochs = []
    resumed = graphssl.finetune(
        encoder, data, out=tmp_path, resume=True, on_epoch=lambda row, _: epochs.append(row["epoch"])
    )
    assert epochs[0] > 2
    np.testing.assert_array_equal(
        weights(resumed.model), weights(graphssl.finetune(encoder, data, **settings).model)
    )
    lines = map(json.loads, (tmp_path / "metrics.jsonl").read_text().splitlines())
    assert {line["fold"] for line in lines} == {0, None}


def test_the_report_shows_the_scored_fit_and_fits_nothing(encoder, tmp_path, monkeypatch):
    results = graphssl.finetune(encoder, partly_labelled(), out=tmp_path)
    truth, _, outputs = Predictions.read(tmp_path / "test-outputs.npz").pooled()
    monkeypatch.setattr(Evaluator, "fit", pytest.fail)
    counts = confusion_of(graphssl.write_report(tmp_path))
    np.testing.assert_array_equal(counts, metrics.confusion_matrix(truth, outputs.argmax(axis=1)))
    assert np.trace(counts) / 80 == pytest.approx(results.kept["test"])
