import json
import runpy
import shutil
from pathlib import Path
from typing import Literal

import jax.numpy as jnp
import networkx as nx
import pytest

import graphssl
from graphssl import InputError, extend
from graphssl.cli.main import main
from graphssl.config.pretraining import PretrainRequest
from tests.graphs import assert_same, cpu_only, random_graph
from tests.paths import ROOT

EXAMPLE = ROOT / "examples" / "own_method.py"


@pytest.fixture(autouse=True)
def _apart(tmp_path, monkeypatch, forget):
    monkeypatch.chdir(tmp_path)


def test_the_example_trains_saves_and_loads(capsys, forget):
    assert len(EXAMPLE.read_text().splitlines()) < 60
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    assert capsys.readouterr().out == "(1797, 96)\n"
    losses = [json.loads(line)["loss"] for line in Path("runs/barlow/metrics.jsonl").read_text().splitlines()]
    assert losses[-1] < losses[0]
    forget()
    with pytest.raises(InputError, match=r"'contrast', which is not registered.*--plugin"):
        graphssl.load("runs/barlow")


@cpu_only
def test_the_example_trains_on_sampled_neighbours_on_two_devices():
    runpy.run_path(str(EXAMPLE))
    settings = {"encoder": "contrast", "width": 8, "fan_out": 3, "devices": 2, "epochs": 20, "lr": 0.01}
    losses = []
    graphssl.pretrain(random_graph(80, 0), "barlow", on_epoch=lambda row, _: losses.append(row["loss"]), **settings)
    assert sum(losses[-3:]) < 0.8 * sum(losses[:3])


def test_a_plugin_adds_flags_and_resumes(tu_folder, forget):
    plugin = ["--plugin", str(EXAMPLE)]
    flags = ["--method", "barlow", "--redundancy", "0.5", "--depth", "1", "--width", "4", "--no-probe"]
    assert main(["pretrain", *plugin, "--data", str(tu_folder), *flags, "--epochs", "2", "--out", "run"]) == 0
    assert "redundancy: 0.5" in Path("run/config.yaml").read_text()
    forget()
    assert main(["pretrain", "--resume", "--out", "run", "--epochs", "3", *plugin]) == 0
    expected = graphssl.load("run").embed()
    forget()
    # The method is no part of the encoder.
    assert_same(graphssl.load("run").embed(), expected)


@pytest.mark.parametrize("name", ["planted", "planted:Layer", "planted.py"])
def test_loading_never_imports_what_a_checkpoint_names(run_folder, tmp_path, monkeypatch, name):
    Path("planted.py").write_text("open('ran', 'w').close()")
    monkeypatch.syspath_prepend(tmp_path)
    folder = shutil.copytree(run_folder, tmp_path / "run")
    manifest = json.loads((folder / "encoder.json").read_text())
    manifest["architecture"]["encoder"] = name
    (folder / "encoder.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match="not registered"):
        graphssl.load(folder)
    for line in (f"encoder: {name}", f"method: {name}", f"plugin: {name}"):
        (folder / "config.yaml").write_text(line)
        with pytest.raises(InputError, match=r"Unknown|cannot set 'plugin'"):
            graphssl.pretrain(out=folder, resume=True)
    assert not Path("ran").exists()


def test_bad_registrations_are_named():
    class Clashing(extend.Options, frozen=True):
        lr: float = 1.0

    with pytest.raises(InputError, match="has its own layer 'gcn'"):
        extend.register_layer("gcn")
    with pytest.raises(InputError, match="cannot name"):
        extend.register_augmentation("My thing")
    with pytest.raises(InputError, match="setting of every run"):
        extend.register_method("mine", Clashing)
    with pytest.raises(InputError, match="Did you mean 'epochs'"):
        extend.register_method("mine", one_graph={"epoch": 3})


def test_a_layer_with_an_array_that_no_checkpoint_would_hold_is_refused():
    @extend.register_layer("mixed")
    class Mixed(extend.Layer):
        def __init__(self, shape, rng):
            super().__init__(shape, rng)
            self.mix = jnp.asarray(rng.normal(size=3))

    with pytest.raises(InputError, match=r"blocks\.0\.layer\.mix.*nnx\.Param"):
        graphssl.pretrain(nx.path_graph(5), "dgi", encoder="mixed")


def test_an_augmentation_that_is_registered_again_is_the_one_that_runs():
    traced = []
    for version in (1, 2):
        extend.register_augmentation("mine")(lambda key, graph, rate, v=version: traced.append(v) or graph)
        graphssl.pretrain(nx.path_graph(5), "cca-ssg", augment="mine", depth=1, width=4, epochs=1)
    assert set(traced) == {1, 2}


@pytest.mark.parametrize(("typed", "meant"), [("L2", "L2"), ("l2", "L2"), ("soft-max", "soft_max")])
def test_an_options_choices_keep_their_spelling(typed, meant):
    class Kinds(extend.Options, frozen=True):
        kind: Literal["L2", "soft_max"] = "L2"

    extend.register_method("mine", Kinds)(extend.Objective)
    assert PretrainRequest.parse({"method": "mine", "kind": typed}).value("kind") == meant
