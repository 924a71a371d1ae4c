"""The contract that every predictor keeps, on every task."""

import networkx as nx
import numpy as np
import pytest

import graphssl
from graphssl.config.finetuning import FinetuneRequest
from graphssl.evaluation.evaluator import Evaluator
from graphssl.evaluation.predictors.base import FitContext
from graphssl.evaluation.predictors.estimators import ESTIMATORS
from graphssl.evaluation.predictors.heuristics import LinkHeuristic
from graphssl.evaluation.saved_outputs import read_outputs
from graphssl.evaluation.tasks.links import LinkTask
from graphssl.workflows.finetuning import prepare_finetuning

TINY = {"mode": "scratch", "depth": 1, "width": 4, "epochs": 3}
TASKS = {"node": {"split": "folds:2"}, "link": {"task": "link", "norm": "none"}}


def communities():
    graph, rng = nx.planted_partition_graph(2, 30, 0.3, 0.03, seed=0), np.random.default_rng(0)
    nodes = [(node, {"x": rng.normal(size=3) + node // 30, "label": "ab"[node // 30]}) for node in graph]
    plain = nx.Graph()
    plain.add_nodes_from(nodes)
    plain.add_edges_from(graph.edges)
    return graphssl.load_data(plain)


def evaluator_for(task):
    return Evaluator(prepare_finetuning(None, communities(), FinetuneRequest.parse(TINY | TASKS[task])), None)


def predictor_of(task, name):
    evaluator = evaluator_for(task)
    return next(each for each in evaluator.predictors if each.name == name), evaluator.plan.task


@pytest.mark.parametrize(
    ("task", "name", "is_savable"),
    [("node", "scratch", True), ("node", "raw", False), ("link", "adamic-adar", False)],
    ids=["trained head", "probe", "heuristic"],
)
def test_the_kept_outputs_give_the_validation_score_and_hold_no_test_item(task, name, is_savable):
    predictor, task = predictor_of(task, name)
    fitted, test = predictor.fit(task, FitContext(0)), task.eval_set("test")
    scores = [task.metric(fold.truth, fold.outputs) for fold in fitted.validation_folds]
    assert np.mean(scores) == pytest.approx(fitted.validation)
    assert not any(np.isin(fold.items, test.items).any() for fold in fitted.validation_folds)
    assert fitted.predict(test).shape == (len(test.items), task.num_outputs)
    assert (fitted.model is not None) == is_savable


def test_a_training_stops_at_its_deadline():
    predictor, task = predictor_of("node", "scratch")
    assert predictor.fit(task, FitContext(0)).outcome.epochs == 3
    assert predictor.fit(task, FitContext(0, deadline=0)).outcome.epochs == 1


def test_a_probe_past_its_deadline_tries_one_strength_of_each_scaling(monkeypatch):
    predictor, task = predictor_of("node", "raw")
    logistic, tried = ESTIMATORS["logistic"], set()

    def recording(train, strengths):
        for strength, estimator in zip(strengths, logistic.fit(train, strengths), strict=True):
            tried.add(strength)
            yield estimator

    monkeypatch.setitem(ESTIMATORS, "logistic", logistic._replace(fit=recording))
    assert predictor.fit(task, FitContext(0, deadline=0)).validation > 0.5
    assert tried == {strengths[0] for strengths in logistic.grid.values()}


def test_a_probe_run_keeps_an_out_of_fold_output_for_each_training_row(run_folder, tmp_path):
    results = graphssl.finetune(run_folder, split="folds:2", no_refit=True, out=tmp_path)
    table = results.model.predict()
    saved = read_outputs(tmp_path, "validation")
    assert sorted(saved.pooled().items) == np.flatnonzero(table["split"] == "train").tolist()
    assert saved.validation == results.kept["validation"]


def test_a_new_baseline_is_one_class_and_one_line(monkeypatch):
    class PreferentialAttachment(LinkHeuristic):
        name, title = "attachment", "preferential attachment"

        def score(self, data, pairs, on_pairs=None):
            return data.degrees[pairs].prod(axis=1)

    monkeypatch.setattr(LinkTask, "baselines", lambda *_: [PreferentialAttachment()])
    results = graphssl.finetune(None, communities(), no_refit=True, **TINY | TASKS["link"])
    assert list(results.rows) == ["scratch", "attachment"]
    assert "against the strongest baseline, preferential attachment" in str(results)
