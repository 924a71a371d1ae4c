"""Pretraining, fine-tuning and studies create, lock, resume and finish their folders in one way."""

import logging

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import graphssl
from graphssl.config.finetuning import FinetuneRequest
from graphssl.config.pretraining import PretrainRequest
from graphssl.config.study import StudyRequest
from graphssl.errors import Interrupted
from graphssl.runs.lifecycle import Run, has_state
from graphssl.study.comparing import run_study
from graphssl.study.design import COMPARISON, design_study
from graphssl.workflows.finetuning import FINETUNING
from graphssl.workflows.pretraining import PRETRAINING
from tests.messages import refused

CONFIG = b"data: digits\nepochs: 3\ndevices: 1\nignore:\n- colour\n- copy\n"
SMALL = {"encoder": "gcn", "depth": 1, "width": 8, "epochs": 2}
EACH_KIND = pytest.mark.parametrize(
    ("kind", "requests"),
    [(PRETRAINING, PretrainRequest), (FINETUNING, FinetuneRequest), (COMPARISON, StudyRequest)],
    ids=["pretrain", "finetune", "compare"],
)


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    """Format 1 took `copy` for a feature, and `\\N` for a city."""
    folder, rows = tmp_path_factory.mktemp("tables"), np.arange(60)
    nx.to_pandas_edgelist(nx.circulant_graph(60, [1, 3])).to_csv(folder / "edges.csv", index=False)
    columns = {"city": np.array(["Bern", "Oslo", r"\N"])[rows % 3], "size": rows * 7 % 11, "colour": rows % 5}
    nodes = pd.DataFrame({"id": rows, "label": rows // 30, "copy": np.where(rows < 30, "no", "yes"), **columns})
    nodes.to_csv(folder / "nodes.csv", index=False)
    return {"data": folder / "edges.csv", "nodes": folder / "nodes.csv"}


@pytest.fixture(scope="module")
def data(tables):
    return graphssl.load_data(tables["data"], nodes=tables["nodes"])


def created(kind, folder, data):
    with Run(kind, folder).locked(data, "digest", CONFIG):
        return Run(kind, folder, resume=True)


@EACH_KIND
def test_a_resumed_run_takes_its_saved_settings_and_only_harmless_changes(kind, requests, data, tmp_path):
    run = created(kind, tmp_path, data)
    resumed = run.open(requests.parse({"memory": 2, "ignore": "colour"}), has_data=False)
    assert [resumed.value(name) for name in ("epochs", "memory", "ignore")] == [3, 2, ("colour", "copy")]
    with refused("has no --width, and cannot go on with 9"):
        run.open(requests.parse({"width": 9}), has_data=False)
    with refused("has --ignore colour copy, and cannot go on"):
        run.open(requests.parse({"ignore": "size"}), has_data=False)
    with refused("already holds a run"):
        Run(kind, tmp_path).open(requests(), has_data=False)
    with refused("other data"), run.locked(data, "another digest", b"epochs: 4\n"):
        pass
    assert (tmp_path / "config.yaml").read_bytes() == CONFIG


@EACH_KIND
def test_an_interrupt_says_how_to_go_on_and_frees_the_folder(kind, requests, data, tmp_path):
    run = created(kind, tmp_path, data)
    with pytest.raises(Interrupted) as caught, run.locked(data, "digest", CONFIG):
        with refused("Another process"), run.locked(data, "digest", CONFIG):
            pass
        raise KeyboardInterrupt
    assert caught.value.command == (kind.command, "--resume", "--out", str(tmp_path))
    with run.locked(data, "digest", CONFIG):
        assert has_state(tmp_path)
        run.finish()
    with refused("no run to resume"):
        run.open(requests(), has_data=False)


def test_a_new_run_resumes_by_todays_rules_and_keeps_a_users_comments(tables, tmp_path):
    command = {**tables, **SMALL, "method": "dgi", "ignore": "colour", "out": tmp_path}
    first = graphssl.pretrain(**command)
    assert (tmp_path / "state" / "format").read_text() == "2"
    config = tmp_path / "config.yaml"
    config.write_text(edited := "# Mine.\n" + config.read_text().replace("epochs: 2", "epochs: 2  # Too few."))

    resumed = graphssl.pretrain(**command | {"epochs": 3}, resume=True)
    assert config.read_text() == edited.replace("epochs: 2", "epochs: 3")
    assert (resumed.manifest.training.epochs, resumed.manifest.data.format_1) == (3, False)
    assert resumed.manifest.schema == first.manifest.schema
    city, _ = resumed.manifest.schema.input_features
    assert (city.name, city.values) == ("city", ("Bern", "Oslo"))


def test_a_resumed_run_cannot_hold_out_nodes_that_its_first_epochs_saw(tables, tmp_path):
    def stop(*_):
        raise KeyboardInterrupt

    nodes, parts = pd.read_csv(tables["nodes"]), np.tile(["train", "validation", "test"], 20)
    nodes.assign(part=parts).to_csv(path := tmp_path / "nodes.csv", index=False)
    run = {"out": tmp_path / "run", "split": "column:part", "inductive": True}
    with pytest.raises(Interrupted):
        graphssl.pretrain(tables["data"], "dgi", nodes=path, on_epoch=stop, **run, **SMALL)
    nodes.assign(part=np.roll(parts, 1)).to_csv(path, index=False)
    with refused("began on other data"):
        graphssl.pretrain(out=run["out"], resume=True)


def test_a_study_describes_its_data_once_and_passes_on_its_failures(data, tmp_path, caplog, monkeypatch):
    monkeypatch.setattr("graphssl.objectives.bgrl.loss.BGRL", lambda _: 1 / 0)
    settings = {"methods": ["dgi", "bgrl"], "seeds": 2, "no_budgets": True, "no_scratch": True, **SMALL}
    settings["heads"] = 2  # It has no effect on any of the encoders, which is said once.
    failures = []
    with caplog.at_level(logging.INFO, "graphssl"):
        design = design_study(data, StudyRequest.parse(settings), tmp_path)
        planned = len(caplog.records)
        run_study(design, tmp_path, on_failure=failures.append)
    assert [(failure.row, failure.seed) for failure in failures] == [("bgrl", 0), ("bgrl", 1)]
    speakers = {record.name for record in caplog.records[planned:] if record.levelno == logging.INFO}
    assert speakers == {"graphssl.study.comparing", "graphssl.study.runner"}
    assert len(set(caplog.messages)) == len(caplog.messages)
