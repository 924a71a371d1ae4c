"""`compare` and `report`, on a user's files whose names try to be markup."""

import csv
import html
import json
import re
import shlex
import shutil
import struct
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from tensorboardX.proto.event_pb2 import Event

import graphssl
from graphssl.cli.main import main
from graphssl.config.finetuning import FinetuneRequest
from graphssl.evaluation.predictions import FoldPredictions, Predictions
from graphssl.evaluation.results import Results
from graphssl.report import curves, prediction_plots, reporting, tables
from graphssl.study import runner
from graphssl.study.budgets import budget_split
from graphssl.study.evaluator import StudyEvaluator
from graphssl.workflows.finetuning import prepare_finetuning
from tests import browser, graphs
from tests.messages import refused
from tests.paths import FIXTURE_FOLDER

SCRIPT = "<script>alert(1)</script>"
CLASSES = (SCRIPT, r"$\nope{$ & _50%", "<img src=http://127.0.0.1:9/x>")
NAME = "=a|<b>_1"
ENCODER = {"encoder": "gcn", "depth": 1, "width": 8, "activation": "relu"}
SMALL = {**ENCODER, "epochs": 3, "tuning_epochs": 3}
METHODS = ["dgi", "masked-feature"]
FIXTURES = FIXTURE_FOLDER / "format-1"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("files"), np.random.default_rng(0)
    graph = nx.planted_partition_graph(3, 30, 0.25, 0.02, seed=0)
    nx.to_pandas_edgelist(graph).to_csv(folder / f"{NAME}.csv", index=False)
    block = np.arange(90) // 30
    nodes = pd.DataFrame(np.eye(3)[block] + rng.normal(size=(90, 3)), columns=["a", "b", "c"])
    parts = np.tile(["train", "validation", "test", "test", "test"], 18)
    nodes.assign(id=range(90), kind=np.array(CLASSES)[block], part=parts).to_csv(folder / "nodes.csv", index=False)
    reading = {"nodes": str(folder / "nodes.csv"), "label": "kind", "split": "column:part"}
    return str(folder / f"{NAME}.csv"), reading


@pytest.fixture(scope="module")
def data(files):
    return graphssl.load_data(files[0], **files[1])


@pytest.fixture(scope="module")
def study(files, tmp_path_factory):
    out = tmp_path_factory.mktemp("studies") / "study"
    return graphssl.compare(
        files[0], METHODS, out=out, seeds=2, budgets=[12], tensorboard=True, **files[1], **SMALL
    )


@pytest.fixture
def copy(study, tmp_path):
    return shutil.copytree(study.folder, tmp_path / "copy")


@pytest.fixture
def fitted(monkeypatch):
    """List the rows that are fitted and the runs that are trained. No map is drawn."""
    calls, predict, pretrain = [], StudyEvaluator.predictions, runner.run_pretraining
    monkeypatch.setattr(reporting, "embedding_map", lambda *_: None)
    monkeypatch.setattr(
        StudyEvaluator, "predictions", lambda self, *row: calls.append(row[:2]) or predict(self, *row)
    )
    monkeypatch.setattr(
        runner, "run_pretraining", lambda *run, **more: calls.append(run[2].name) or pretrain(*run, **more)
    )
    return calls


def text_of(page):
    return html.unescape(re.sub(r"<[^>]*>", "", page.read_text(encoding="utf-8").partition("</style>")[2]))


def confusion_of(page):
    counts = re.findall(r'style="background: rgb[^>]*>(\d+)<', page.read_text(encoding="utf-8"))
    return np.array(counts, int).reshape(int(len(counts) ** 0.5), -1)


def test_a_study_has_the_scores_that_finetune_gives(study, data):
    assert set(study.rows) == {*METHODS, "untrained-dgi", "raw", "propagated", "scratch"}
    alone = graphssl.finetune(study.folder / "runs" / "masked-feature-1", seed=1)
    for own, name in {"masked-feature": "pretrained", "untrained-dgi": "untrained", "raw": "raw"}.items():
        assert study.rows[own].values[1] == pytest.approx(alone.rows[name].mean)
    scratch = graphssl.finetune(data=data, mode="scratch", seed=1, epochs=3, **ENCODER)
    assert study.rows["scratch"].values[1] == pytest.approx(scratch.rows["scratch"].mean)
    assert study.best == max(METHODS, key=lambda name: study.rows[name].validation)
    assert graphssl.load(study.checkpoint).manifest.training.method == study.best
    assert (study.verdict.question, study.verdict.baseline) == ("pretraining", "untrained-dgi")
    assert study.best_model.row == max(study.rows, key=lambda name: study.rows[name].validation)
    assert str(study).endswith(str(study.checkpoint))
    assert graphssl.Study.read(study.folder / "study.json") == study


@pytest.mark.parametrize("row", ["propagated", "scratch"])
def test_a_budget_uses_no_label_beyond_it(data, row):
    def outputs(data):
        plan = prepare_finetuning(None, data, FinetuneRequest.parse({"mode": "scratch", "epochs": 3, **ENCODER}))
        return plan, StudyEvaluator(None, plan).predictions(row, 12)

    target, (plan, honest) = data.target("node"), outputs(data)
    split = budget_split(plan.trials, 12)
    assert len(split.train) == 12
    assert list(split.test) == list(target.split.test)
    others = np.setdiff1d(np.arange(90), split.train)
    values = target.values.copy()
    values[others] = np.random.default_rng(0).permutation(values[others])
    with pytest.MonkeyPatch.context() as patch:  # Labels also stratify the draw.
        patch.setattr("graphssl.study.budgets.budget_split", lambda *_: split)
        _, shuffled = outputs(replace(data, targets={"node": replace(target, values=values)}))
    assert shuffled.validation == honest.validation
    graphs.assert_same(shuffled.folds[0].outputs, honest.folds[0].outputs)


def test_an_interrupted_study_goes_on_to_the_same_scores_and_fits_nothing_twice(study, data, tmp_path, fitted):
    def stop(done, total, detail):
        if detail.startswith("masked-feature, seed 1: epoch"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt, match="graphssl compare --resume --out"):
        graphssl.compare(
            data, METHODS, out=tmp_path, seeds=2, budgets=[12], on_progress=stop, split="column:part", **SMALL
        )
    assert fitted.count(("untrained", None)) == 2  # Two methods share it, in each of two seeds.
    assert fitted.count(("raw", None)) == 1  # No seed changes it.
    fitted.clear()
    resumed = graphssl.compare(data, out=tmp_path, resume=True)
    assert fitted == [
        "masked-feature-1",
        ("pretrained", None),
        ("pretrained", 12),
        ("scratch", None),
        ("scratch", 12),
    ]
    assert (resumed.rows, resumed.budgets) == (study.rows, study.budgets)
    assert graphssl.load(tmp_path / "runs" / "masked-feature-1").manifest.data.source == data.source


def test_a_failed_run_loses_nothing_else(study, copy, fitted, monkeypatch, capsys):
    def broken(*_):
        raise RuntimeError("RESOURCE_EXHAUSTED\nand more")

    monkeypatch.setattr("graphssl.objectives.bgrl.loss.BGRL", broken)
    assert main(["compare", "--resume", "--out", str(copy), "--methods", "bgrl", *METHODS]) == 0
    shown = capsys.readouterr()
    assert "bgrl, seed 1: RuntimeError: RESOURCE_EXHAUSTED\n" in shown.out
    assert "Going on without bgrl, seed 0" in shown.err
    assert graphssl.Study.read(copy / "study.json").rows == study.rows
    assert "Failed: bgrl, seed 0" in text_of(copy / "report.html")
    with pytest.raises(graphssl.InputError, match=r"No method could be scored.*RESOURCE_EXHAUSTED"):
        graphssl.compare(methods=["bgrl"], out=copy, resume=True)


def test_without_labels_methods_are_ranked_by_links_that_they_never_saw(tmp_path, fitted):
    graph = nx.planted_partition_graph(3, 30, 0.25, 0.02, seed=0)
    study = graphssl.compare(graph, ["dgi"], out=tmp_path, seeds=1, no_scratch=True, **SMALL)
    assert (study.task, study.unlabelled, study.budgets) == ("link", True, [])
    manifest = graphssl.load(study.checkpoint).manifest
    held = manifest.held_out.links(graphssl.load_data(graph))
    graph.remove_edges_from(np.vstack([held.validation.pairs, held.test.pairs]).tolist())
    pairs = np.vstack([held.test.pairs, held.test.negatives]).tolist()
    scores = [score for *_, score in nx.adamic_adar_index(graph, pairs)]
    expected = metrics.roc_auc_score(np.arange(len(pairs)) < len(held.test.pairs), np.round(scores, 9))
    assert study.rows["adamic-adar"].mean == pytest.approx(expected)
    page = text_of(tmp_path / "report.html")
    assert f"{manifest.diagnostics.effective_rank:.1f} of 8" in page
    assert "ROC curve" in page
    assert "graphssl.compare(data, " in page
    assert "Give them: graphssl.write_report(folder, data)" in text_of(graphssl.write_report(tmp_path))


def test_graphs_under_folds_are_all_tested(tu_folder, tmp_path, fitted):
    settings = {name: value for name, value in graphs.SMALL_RUN.items() if name != "method"}
    settings |= {"split": "folds:3", "budgets": [8], "no_scratch": True}
    study = graphssl.compare(tu_folder, ["graphcl"], out=tmp_path, seeds=1, **settings)
    assert study.verdict.test_items == confusion_of(tmp_path / "report.html").sum() == 24
    assert len(Predictions.read(tmp_path / "scores" / "8-labels" / "graphcl-0.npz").pooled().items) == 16


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--methods", "dgl"], "Did you mean 'dgi'"),
        (["--methods", "dgi", "--temperature", "1"], "no meaning for dgi.*add graphcl"),
        (["--budgets", "37"], "more than the 36 labels"),
        (["--task", "link", "--budgets", "12"], "this task is links"),
        (["--task", "graph"], "no graph labels"),
        (["--metric", "rmse"], "cannot score classes"),
        (["--split", "folds:3", "--inductive"], "needs one test part"),
        (["--fan-out", "5", "5"], "one number"),
        (["--resume"], "no run to resume"),
    ],
    ids=["method", "option", "budget", "link budget", "task", "metric", "inductive", "fan-out", "resume"],
)
def test_mistakes_are_refused_before_anything_is_written(files, tmp_path, capsys, flags, message):
    reading = [f"--{name}={value}" for name, value in files[1].items()]
    assert main(["compare", "--data", files[0], *reading, "--out", str(tmp_path / "new"), *flags]) == 2
    assert re.search(message, capsys.readouterr().err)
    assert not (tmp_path / "new").exists()


def test_a_study_is_neither_overwritten_nor_changed_midway(copy, data, tmp_path):
    target = data.target("node")
    relabelled = replace(data, targets={"node": replace(target, values=(target.values + 1) % 3)}, source=None)
    (tmp_path / "runs").mkdir()
    for message, arguments in {
        "add --resume": {"out": copy},
        "already has runs": {"out": tmp_path},
        "cannot go on with 4": {"out": copy, "resume": True, "epochs": 4},
        "other data": {"out": copy, "resume": True, "data": relabelled},
    }.items():
        with refused(message):
            graphssl.compare(**arguments)


@pytest.mark.slow
def test_in_a_browser_labels_stay_text_and_nothing_is_fetched(study, tmp_path):
    (tmp_path / "control.html").write_text('<img src="absent.png">')
    with browser.chromium() as session:
        assert browser.visit(session, tmp_path / "control.html") == [(tmp_path / "absent.png").as_uri()]
        session.get_log("browser")
        assert browser.visit(session, study.folder / "report.html") == []
        assert session.get_log("browser") == []  # Its security policy had nothing to block.
        ask = session.execute_script
        for part in (".legend:has(i)", ".confusion", "#data"):
            shown = ask(f"return [...document.querySelectorAll('{part}')].map(each => each.innerText).join()")
            assert all(name in shown for name in CLASSES)
        assert NAME in ask("return document.querySelector('h1').innerText")
        assert ask("return document.scripts.length") == 0
        assert ask("return [...document.images].map(each => each.naturalWidth > 0)") == [True] * 4
        order = ask("return [...document.querySelectorAll('section')].map(each => each.id)")
        assert order == ["verdict", "scores", "budgets", "training", "pictures", "data", "repeat"]
        assert study.sentence in ask("return document.querySelector('#verdict').innerText")
        session.set_window_size(500, 800)
        assert ask("return document.documentElement.scrollWidth <= window.innerWidth")


def test_the_command_on_the_page_repeats_the_study(study, copy, fitted):
    command = re.search(r"graphssl compare .*", text_of(study.folder / "report.html"))[0]
    # Resuming refuses any setting that differs, and fits whatever is new.
    assert main([*shlex.split(command)[1:], "--resume", "--out", str(copy)]) == 0
    assert fitted == []
    assert {"--width", "--nodes", "--split", "--tuning-epochs"} <= set(command.split())


def test_the_tables_hold_the_scores_and_text_stays_text(study):
    with (study.folder / "tables" / "scores.csv").open(encoding="utf-8") as stream:
        rows = list(csv.DictReader(stream))
    assert {row["row"]: float(row["test"]) for row in rows} == {name: row.mean for name, row in study.rows.items()}
    assert rows[0]["data"] == f"'{NAME}"
    budgets = pd.read_csv(study.folder / "tables" / "budgets.csv").set_index("row")
    assert budgets.low["raw"] == pytest.approx(study.budgets[0].differences["raw"].low)
    assert r"=a\|\<b\>\_1" in (study.folder / "tables" / "scores.md").read_text(encoding="utf-8")
    assert r"| \[a\](http\://b)\\n |" in tables.markdown("", [["[a](http://b)\n"]])
    assert r"\textbackslash{}input\{x\} \& 5\% & 1 $\pm$ 2 \\" in tables.latex("", [[r"\input{x} & 5%", "1 ± 2"]])


def test_tensorboard_gets_each_runs_losses_once(copy, fitted, monkeypatch):
    assert main(["report", str(copy), "--tensorboard"]) == 0
    (path,) = (copy / "tensorboard" / "dgi-seed-1").iterdir()
    content, logged = path.read_bytes(), {}
    while content:  # A record is a length, a checksum, an event and a checksum.
        (size,) = struct.unpack("<Q", content[:8])
        event, content = Event.FromString(content[12 : 12 + size]), content[16 + size :]
        logged.update((event.step, value.simple_value) for value in event.summary.value if value.tag == "loss")
    lines = map(json.loads, (copy / "runs" / "dgi-1" / "metrics.jsonl").read_text().splitlines())
    assert logged == pytest.approx({line["epoch"]: line["loss"] for line in lines})
    monkeypatch.setattr(curves, "find_spec", lambda _: None)
    with pytest.raises(graphssl.InputError, match=r"pip install .*\[tensorboard\]"):
        graphssl.compare(out=copy / "new", tensorboard=True)


@pytest.mark.parametrize(
    "settings",
    [{}, {"probe": "svm"}, {"mode": "scratch", "epochs": 3, **ENCODER}],
    ids=["logistic", "svm", "scratch"],
)
def test_a_fine_tunings_confusion_gives_its_accuracy(study, data, tmp_path, fitted, settings):
    results = graphssl.finetune(**{"encoder": study.checkpoint} | settings, data=data, out=tmp_path)
    counts = confusion_of(page := graphssl.write_report(tmp_path))
    assert np.trace(counts) / 54 == pytest.approx(next(iter(results.rows.values())).mean)
    assert results.sentence in text_of(page)
    assert f"graphssl finetune --config {tmp_path}" in text_of(page)


def test_a_pretraining_without_scores_has_a_report(run_folder, data, tmp_path):
    folder = shutil.copytree(run_folder, tmp_path / "run")
    page = text_of(graphssl.write_report(folder))
    assert "No verdict" in page
    assert "t-SNE of all 24 graphs" in page
    with pytest.raises(graphssl.InputError, match="not the data that it ran on"):
        graphssl.write_report(folder, graphs.two_kinds(6))
    with pytest.raises(graphssl.InputError, match="no study or run"):
        graphssl.write_report(tmp_path)


@pytest.mark.parametrize("name", ["model-dot", "model-values"])
def test_released_runs_get_a_report_without_their_data(tmp_path, name):
    folder = shutil.copytree(FIXTURES / name, tmp_path / name)
    saved = json.loads((folder / "results.json").read_text())
    assert saved["verdict"]["sentence"] in text_of(graphssl.write_report(folder))
    (folder / "results.json").write_text(json.dumps(saved | {"format_version": 3}))
    with pytest.raises(graphssl.InputError, match="format 3"):
        graphssl.write_report(folder)


def test_long_numbers_keep_their_columns():
    results = Results.read(FIXTURES / "model-values" / "results.json")
    rows = {name: replace(row, validation=7.551e-4, mean=4.741e-4) for name, row in results.rows.items()}
    assert len(re.findall(r"0\.0007551 +0\.0004741", str(replace(results, rows=rows)))) == len(rows)


def test_each_kind_of_task_gets_its_picture():
    rng, results = np.random.default_rng(0), Results.read(FIXTURES / "model-probe" / "results.json")
    truth, outputs = 1.0 * (rng.random((40, 3)) < 0.5), rng.random((40, 3))
    truth[:5, 0], truth[:, 2] = np.nan, 0
    sheets = {"row": FoldPredictions(truth, np.arange(40), outputs)}

    def plot(**changes):
        return prediction_plots.plot_predictions(replace(results, **changes), CLASSES, sheets)[0][0]

    areas = [metrics.roc_auc_score(truth[start:, at], outputs[start:, at]) for at, start in enumerate((5, 0))]
    legend = [meaning for _, meaning in plot(kind="multi-label").legend]
    assert legend == [f"{name} ({100 * area:.1f})" for name, area in zip(CLASSES, areas, strict=False)]
    assert "35 test values" in plot(kind="regression").caption
    assert plot(kind="links", metric="mrr").title.startswith("Ranks")

    codes, scores = rng.integers(20, size=300), rng.random((300, 20))
    found = prediction_plots.confusion("row", list(map(str, range(20))), FoldPredictions(codes, codes, scores))
    expected = metrics.confusion_matrix(codes, scores.argmax(axis=1), labels=list(map(int, found.names[:-1])))
    np.testing.assert_array_equal(np.array(found.counts)[:-1, :-1], expected)
    assert np.sum(found.counts) == 300
