import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import pytest
from flax import nnx

import graphssl
from graphssl import InputError
from graphssl.config.architecture import Architecture
from graphssl.config.groups import RunSettings
from graphssl.config.methods import METHODS
from graphssl.config.options import NoOptions
from graphssl.nn.encoder import Encoder
from graphssl.objectives.dgi.loss import DGI
from graphssl.sampling.samplers import make_sampler
from graphssl.training import epochs, loop
from graphssl.training.checkpointer import TrainCheckpointer
from graphssl.training.objective import Objective, Setup
from tests import models
from tests.graphs import SMALL_FLAGS, SMALL_RUN, cpu_only, inputs_of, random_graph, typed_graph
from tests.messages import refused
from tests.paths import ROOT


class Scripted(Objective):
    """Reports the given losses, while a constant gradient moves the encoder's first bias by `lr` a step."""

    def __init__(self, losses):
        self.losses = nnx.Variable(jnp.array(losses, jnp.float32))
        self.step = nnx.Variable(jnp.int32(0))

    def __call__(self, encoder, graph, key):
        bias = encoder.blocks[0].layer.linear.bias[...].sum()
        loss = self.losses[self.step[...]] + jax.lax.stop_gradient(bias) - bias
        self.step[...] += 1
        return loss, {"draw": jax.random.uniform(key)}


def parts():
    inputs = inputs_of(random_graph(8, 0))
    return Encoder(inputs.schema.shape, Architecture(depth=1, width=4), 0), make_sampler(inputs, 2, 0)


def train(losses, checkpointer=None, deadline=None, **run):
    """The outcome, the steps that the kept weights have taken, and the logged rows."""
    (encoder, sampler), rows = parts(), []
    settings = RunSettings(**{"epochs": len(losses), "lr": 1.0, **run})
    outcome = loop.train(
        encoder,
        Scripted(losses),
        sampler,
        settings,
        checkpointer,
        lambda row, _: rows.append(row),
        deadline=deadline,
    )
    return outcome, round(float(encoder.blocks[0].layer.linear.bias[0])), rows


def test_early_stopping_restores_the_best_weights():
    outcome, steps, rows = train([5, 4, 6, 3, 3, 7, 4, 1], patience=3)
    assert (outcome.ending, outcome.epochs, outcome.kept_epoch, steps) == ("stopped early", 7, 4, 4)
    assert [row["loss"] for row in rows] == pytest.approx([5, 4, 6, 3, 3, 7, 4])
    assert len({row["draw"] for row in rows}) == 7


def test_patience_waits_until_the_loss_has_fallen_below_its_start():
    outcome, steps, _ = train([5, 9, 8, 7, 6, 4, 6, 6, 1], patience=2)
    assert (outcome.ending, outcome.epochs, outcome.kept_epoch, steps) == ("stopped early", 8, 6, 6)


def test_each_run_past_its_deadline_takes_one_epoch_and_can_be_resumed(tmp_path):
    losses, checkpointer = [8, 7, 6, 5, 4, 3, 2, 1], TrainCheckpointer(tmp_path)
    for done in (1, 2):
        outcome, steps, _ = train(losses, checkpointer, deadline=time.monotonic())
        assert (outcome.ending, outcome.epochs, steps) == ("stopped early", done, done)
    outcome, steps, rows = train(losses, checkpointer, deadline=time.monotonic() + 3600)
    assert (outcome.ending, steps) == ("finished", 8)
    assert [row["loss"] for row in rows] == pytest.approx(losses[2:])


def test_without_patience_the_last_weights_are_kept():
    outcome, steps, _ = train([1, 2, 3, 4, 5, 6, 7, 8])
    assert (outcome.ending, outcome.kept_epoch, steps) == ("finished", 8, 8)


def test_patience_and_best_weights_survive_a_resume(tmp_path):
    losses = [5, 4, 6, 3, 3, 7, 4, 1]
    train(losses, TrainCheckpointer(tmp_path), patience=3, epochs=5)
    outcome, steps, rows = train(losses, TrainCheckpointer(tmp_path), patience=3)
    assert (outcome.ending, outcome.epochs, steps) == ("stopped early", 7, 4)
    assert rows == train(losses, patience=3)[2][5:]


class Exploding(Scripted):
    def __call__(self, encoder, graph, key):
        loss, metrics = super().__call__(encoder, graph, key)
        return loss + jnp.where(self.step[...] == 6, jnp.nan, 0), metrics


def test_a_loss_that_is_not_finite_keeps_the_state_before_it(tmp_path):
    (encoder, sampler), checkpointer = parts(), TrainCheckpointer(tmp_path)
    outcome = loop.train(encoder, Exploding([1] * 9), sampler, RunSettings(epochs=9, lr=1.0), checkpointer)
    assert (outcome.ending, outcome.epochs, checkpointer.saved_epoch()) == ("diverged", 5, 5)
    assert encoder.blocks[0].layer.linear.bias[0] == pytest.approx(5, abs=1e-3)
    assert len((tmp_path / "metrics.jsonl").read_text().splitlines()) == 5


def test_weight_decay_is_added_to_the_gradient():
    encoder, sampler = parts()
    before = np.asarray(encoder.blocks[0].layer.linear.weight[...])
    loop.train(encoder, Scripted([1]), sampler, RunSettings(epochs=1, lr=0.01, weight_decay=0.1))
    np.testing.assert_allclose(
        encoder.blocks[0].layer.linear.weight[...], before - 0.01 * np.sign(before), atol=1e-5
    )


def test_the_cosine_schedule_lowers_the_steps_to_nothing():
    _, steps, _ = train([1] * 9, lr=10.0, schedule="cosine")
    assert steps == round(sum(5 * (1 + np.cos(np.pi * step / 9)) for step in range(9)))


@pytest.mark.parametrize("schedule", ["constant", "cosine"])
def test_runs_that_differ_only_in_their_rates_compile_once(caplog, schedule):
    def compilations(lr, weight_decay, encoder_lr):
        (encoder, sampler), run = (
            parts(),
            RunSettings(epochs=1, lr=lr, weight_decay=weight_decay, schedule=schedule),
        )
        objective = Scripted([1] * 13)  # A shape that no other test has compiled.
        caplog.clear()
        with jax.log_compiles():
            loop.train(encoder, objective, sampler, run, encoder_lr=encoder_lr)
        count = caplog.text.count("Compiling jit(_run_epochs)")
        assert encoder.blocks[0].layer.linear.bias[0] == pytest.approx(encoder_lr, rel=1e-3)
        return count

    assert [compilations(*rates) for rates in [(0.1, 1e-5, 0.1), (0.5, 0.01, 0.2), (0.3, 0.1, 0.03)]] == [1, 0, 0]


@cpu_only
def test_an_objectives_state_and_random_features_resume_exactly(tmp_path):
    def stop_at_three(row, _):
        if row["epoch"] == 3:
            os.kill(os.getpid(), signal.SIGINT)

    graphs = [random_graph(size, size) for size in (5, 8, 6, 7)]
    settings = {"method": "bgrl", "width": 4, "depth": 1, "epochs": 6, "node_features": "random"}
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt, match="Saved after epoch 3"):
            graphssl.pretrain(graphs, out=tmp_path, on_epoch=stop_at_three, **settings)
    finally:
        signal.signal(signal.SIGINT, previous)
    resumed, alone = graphssl.pretrain(graphs, out=tmp_path, resume=True), graphssl.pretrain(graphs, **settings)
    np.testing.assert_array_equal(resumed.embed(graphs), alone.embed(graphs))


@cpu_only
def test_the_length_of_calls_changes_no_bit(monkeypatch):
    graph = random_graph(30, 0)
    whole = graphssl.pretrain(graph, "dgi", width=8, epochs=30).embed(graph)
    monkeypatch.setattr(loop, "_SECONDS_PER_CALL", 0)
    np.testing.assert_array_equal(graphssl.pretrain(graph, "dgi", width=8, epochs=30).embed(graph), whole)


@pytest.mark.parametrize("platform", ["cpu", "cuda", "tpu"])
def test_the_training_program_holds_the_csr_kernel_on_a_cpu_only(platform):
    encoder, sampler = parts()
    objective = DGI(Setup(encoder, inputs_of(random_graph(8, 0)), NoOptions(), 1, np.random.default_rng(0)))
    program, state, constants = epochs.init_training(encoder, objective, RunSettings(), 1)
    arguments = program, state, constants, sampler.table, sampler.epoch(0), 0, 1
    traced = jax.jit(epochs._run_epochs, static_argnums=0).trace(*arguments)
    assert ("cpu_csr_sparse_dense" in traced.lower(lowering_platforms=(platform,)).as_text()) == (platform == "cpu")


@pytest.mark.parametrize("method", sorted(METHODS))
@pytest.mark.parametrize("collection", [False, True])
@pytest.mark.slow
def test_every_training_step_lowers_for_gpus_and_tpus_in_bfloat16(method, collection):
    source = [typed_graph(9, seed) for seed in range(4)] if collection else random_graph(40, 0, sparse=True)
    flags = {"precision": "bfloat16"} | ({"depth": 1} if collection else {"encoder": "gat", "depth": 2})
    pair, inputs, settings = models.model_and_settings(source, method, **flags)
    (program, state, constants), sampler = epochs.init_training(*pair, settings.run, 1), make_sampler(inputs, 4, 0)
    step = jax.tree.map(lambda array: array[0], sampler.epoch(0)), models.KEY
    traced = jax.jit(epochs.train_step, static_argnums=0).trace(program, constants, sampler.table, state[:3], step)
    for platform in ("cuda", "tpu"):
        text = traced.lower(lowering_platforms=(platform,)).as_text()
        assert "lhs_precision_type = bf16" in text and "custom_call @cpu_" not in text


# A shell's background jobs, such as a CI run, inherit a SIGINT that is ignored.
AS_IN_A_TERMINAL = """
import runpy, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
runpy.run_module("graphssl", run_name="__main__")
"""


def start(tu_folder, out, *flags):
    command = ["pretrain", "--data", tu_folder, "--out", out, *SMALL_FLAGS, "--no-probe", *flags]
    return subprocess.Popen(
        [sys.executable, "-c", AS_IN_A_TERMINAL, *map(str, command)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def wait_for_epoch(process, out, epoch):
    log = out / "metrics.jsonl"
    while not log.exists() or len(log.read_bytes().splitlines()) < epoch:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.01)


@cpu_only
@pytest.mark.parametrize(("sent", "save_every"), [(signal.SIGKILL, 0), (signal.SIGKILL, 1e6), (signal.SIGINT, 1e6)])
def test_a_stopped_and_resumed_run_equals_one_left_alone(tmp_path, tu_folder, sent, save_every):
    stopped, alone = tmp_path / "stopped", tmp_path / "alone"
    process = start(tu_folder, stopped, "--epochs=1000000", f"--save-every={save_every}")
    try:
        wait_for_epoch(process, stopped, 5)
        with pytest.raises(InputError, match="Another process is training"):
            graphssl.pretrain(out=stopped, resume=True)
        process.send_signal(sent)
        _, errors = process.communicate(timeout=120)
    finally:
        process.kill()
    if sent == signal.SIGINT:
        assert process.returncode == 130
        assert f"graphssl pretrain --resume --out {stopped}" in errors
        assert graphssl.load(stopped).manifest.training.ending == "interrupted"

    total = len((stopped / "metrics.jsonl").read_bytes().splitlines()) + 3
    trained = []
    graphssl.pretrain(out=stopped, resume=True, epochs=total, save_every=99, on_epoch=lambda *_: trained.append(1))
    assert (len(trained) == total) == (sent == signal.SIGKILL and save_every > 0)
    graphssl.pretrain(tu_folder, out=alone, **SMALL_RUN | {"epochs": total})
    for name in ("encoder.safetensors", "metrics.jsonl"):
        assert (stopped / name).read_bytes() == (alone / name).read_bytes()


def test_ctrl_c_without_a_folder_says_that_nothing_was_saved(tu_folder):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt, match="Nothing was saved"):
            graphssl.pretrain(tu_folder, **SMALL_RUN, on_epoch=lambda *_: os.kill(os.getpid(), signal.SIGINT))
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, previous)


def test_metrics_have_a_line_for_each_epoch(run_folder):
    rows = [json.loads(line) for line in (run_folder / "metrics.jsonl").read_text().splitlines()]
    assert [row["epoch"] for row in rows] == [1, 2, 3, 4]
    assert list(rows[0]) == ["epoch", "loss", "view_similarity"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"lr": 0.5}, "has --lr 0.01, and cannot go on with 0.5"),
        ({"epochs": 2}, "has done 4 epochs"),
        ({"data": [nx.path_graph(3)] * 2}, "began on other data"),
    ],
)
def test_resume_refuses_another_run_and_changes_nothing(tmp_path, run_folder, changes, message):
    folder = shutil.copytree(run_folder, tmp_path / "run")
    with refused(message):
        graphssl.pretrain(out=folder, resume=True, **changes)
    for name in ("config.yaml", "metrics.jsonl", "encoder.safetensors"):
        assert (folder / name).read_bytes() == (run_folder / name).read_bytes()


def test_a_damaged_state_is_an_error_and_not_a_fresh_start(tmp_path, run_folder):
    folder = shutil.copytree(run_folder, tmp_path / "run")
    file = folder / "state" / "4.safetensors"
    file.write_bytes(file.read_bytes()[:10])
    with pytest.raises(InputError, match="Cannot resume"):
        graphssl.pretrain(out=folder, resume=True, epochs=6)
    assert (folder / "config.yaml").read_bytes() == (run_folder / "config.yaml").read_bytes()


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="the limit is Linux's")
@pytest.mark.slow
def test_a_sweep_of_settings_does_not_use_up_the_memory_mappings():
    sweep = """
import graphssl, networkx as nx
from graphssl.runtime import compiler
compiler._MOST_MAPPINGS = 0
for dropout in (0.1, 0.2, 0.3):
    print(len(open("/proc/self/maps").readlines()))
    graphssl.pretrain(nx.path_graph(9), "dgi", encoder="gcn", width=4, epochs=1, dropout=dropout)
print(len(open("/proc/self/maps").readlines()))
"""
    root = ROOT
    printed = subprocess.run([sys.executable, "-c", sweep], cwd=root, capture_output=True, check=True).stdout
    _, first, _, last = map(int, printed.split())
    assert last - first < 100  # Each program that stayed would add about 300.
