"""Several devices and several processes, on virtual CPUs and 127.0.0.1."""

import json
import shutil
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
import safetensors.numpy
import yaml

import graphssl
from graphssl.cli.main import main
from graphssl.sampling import samplers
from tests.graphs import SMALL_RUN, assert_same, cpu_only, random_graph, two_kinds, write_tu
from tests.training.test_training import wait_for_epoch

pytestmark = cpu_only

pytestmark = pytest.mark.slow


# Without random changes, and with a single step, so that the loss and the gradients can be compared.
PLAIN = {"depth": 2, "width": 8, "epochs": 1, "batch_size": 12}
STILL = {"augment_rate": 0.0}
ALL_NEIGHBOURS = {"fan_out": 0, "epoch_steps": 1}


@pytest.fixture(scope="module")
def eleven(tmp_path_factory):
    """An odd number of graphs, so that the shards differ in size."""
    return write_tu(tmp_path_factory.mktemp("data") / "ODD", two_kinds(11))


def first_step(folder):
    """Its loss, and Adam's first moments, which are a tenth of its gradients."""
    state = safetensors.numpy.load_file(folder / "state/1.safetensors")
    moments = np.concatenate([np.ravel(state[name]) for name in sorted(state) if "-mu-" in name])
    assert np.count_nonzero(moments) > 100
    return json.loads((folder / "metrics.jsonl").read_text())["loss"], moments


def assert_same_step(one, other):
    (loss, moments), (other_loss, other_moments) = first_step(one), first_step(other)
    assert loss == pytest.approx(other_loss, rel=1e-4)
    np.testing.assert_allclose(moments, other_moments, rtol=2e-3, atol=1e-4 * np.abs(moments).max())


def finished(processes, code=0):
    outputs = [process.communicate(timeout=600) for process in processes]
    assert [process.returncode for process in processes] == [code] * len(processes), outputs
    return outputs


def flags(settings):
    return [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]


def test_one_device_two_devices_and_two_processes_give_the_same_loss_and_gradients(tmp_path, eleven, launch):
    """GraphCL with batch norm, whose negatives and statistics must span the devices."""
    processes = launch("pretrain", "--data", eleven, "--out", tmp_path / "hosts", *flags(PLAIN | STILL))
    for devices in (1, 2):
        graphssl.pretrain(eleven, out=tmp_path / str(devices), devices=devices, **PLAIN, **STILL)
    (first, _), (second, _) = finished(processes)
    assert "on 2 devices" in first and "pretrained encoder" in first and "encoder" not in second
    assert_same_step(tmp_path / "1", tmp_path / "2")
    assert_same_step(tmp_path / "1", tmp_path / "hosts")
    assert graphssl.load(tmp_path / "hosts").embed().shape == (11, 16)


@pytest.mark.parametrize(
    ("method", "settings"),
    [("dgi", {}), ("cca-ssg", STILL), ("bgrl", STILL), ("graphcl", STILL | ALL_NEIGHBOURS)],
)
def test_two_devices_share_a_global_batch(tmp_path, eleven, method, settings):
    data = random_graph(40, 0) if "fan_out" in settings else eleven
    for devices in (1, 2):
        graphssl.pretrain(data, method, out=tmp_path / str(devices), devices=devices, **PLAIN, **settings)
    assert_same_step(tmp_path / "1", tmp_path / "2")


@pytest.mark.parametrize(("collection", "settings"), [(True, {"context_form": "ring"}), (False, {})])
def test_context_learns_on_two_devices(collection, settings):
    data = [random_graph(12 + seed, seed) for seed in range(8)] if collection else random_graph(60, 0)
    losses, settings = [], {"depth": 1, "width": 16, "epochs": 60, "lr": 0.01, "dropout": 0.0, **settings}
    graphssl.pretrain(data, "context", devices=2, on_epoch=lambda row, _: losses.append(row["loss"]), **settings)
    assert np.mean(losses[-10:]) < 0.9 * np.mean(losses[:3])


def test_when_a_process_dies_the_other_stops_and_a_resumed_run_equals_one_left_alone(tmp_path, eleven, launch):
    out = tmp_path / "hosts"
    first, second = launch(
        "pretrain", "--data", eleven, "--out", out, *flags(SMALL_RUN), "--epochs=1000000", "--save-every=0"
    )
    wait_for_epoch(first, out, 3)
    second.kill()
    ((_, errors),) = finished([first], 1)
    assert "Another process of this run has stopped" in errors and "Traceback" not in errors

    total = len((out / "metrics.jsonl").read_bytes().splitlines()) + 2
    processes = launch("pretrain", "--resume", "--out", out, f"--epochs={total}", "--no-probe")
    alone = graphssl.pretrain(eleven, devices=2, **SMALL_RUN | {"epochs": total})
    finished(processes)
    np.testing.assert_allclose(graphssl.load(out).embed(), alone.embed(), rtol=1e-5, atol=1e-5)


def test_processes_with_different_settings_are_refused(tmp_path, eleven, launch):
    processes = launch("pretrain", "--data", eleven, "--out", tmp_path / "run", second=["--lr=0.5"])
    outputs = [process.communicate(timeout=600)[1] for process in processes]
    assert all(process.returncode for process in processes)
    assert any("different data, weights or settings" in errors for errors in outputs)
    assert not (tmp_path / "run").exists()


def test_processes_that_would_not_share_the_work_are_refused(tmp_path, eleven, launch):
    outputs = finished(launch("pretrain", "--data", eleven, "--out", tmp_path / "run", "--devices=1"), 2)
    assert all("Give each --devices 2" in errors for _, errors in outputs)


def test_two_processes_fine_tune_as_one_device_does(tmp_path, launch):
    nx.write_graphml(nx.Graph(nx.karate_club_graph()), path := tmp_path / "club.graphml")
    settings = {"mode": "scratch", "label": "club", "split": "random:0.4,0.3", "width": 4, "depth": 1, "epochs": 3}
    settings |= {"dropout": 0.0, "fan_out": 0, "batch_size": 8}
    processes = launch("finetune", "--data", path, "--out", tmp_path / "model", *flags(settings))
    alone = graphssl.finetune(None, path, **settings).model.predict()["probability_Officer"]
    finished(processes)
    assert yaml.safe_load((tmp_path / "model/config.yaml").read_text())["devices"] == 2
    shared = graphssl.load_model(tmp_path / "model").predict()["probability_Officer"]
    np.testing.assert_allclose(shared, alone, atol=1e-4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--processes=2"], "go together"),
        (["--coordinator=127.0.0.1", "--processes=2", "--process-index=0"], "is no HOST:PORT"),
        (["--coordinator=127.0.0.1:7000", "--processes=2", "--process-index=2"], "Count from 0"),
    ],
)
def test_hosts_that_make_no_sense_are_refused(capsys, arguments, message):
    assert main(["pretrain", *arguments]) == 2
    assert message in capsys.readouterr().err


def test_a_collection_that_streams_trains_as_one_packed_by_epochs(tu_folder, monkeypatch):
    # Before a batch norm, a bias's gradient can be rounding error alone, which Adam turns into whole steps.
    packed = graphssl.pretrain(tu_folder, **SMALL_RUN, norm="none")
    monkeypatch.setattr(samplers, "MOST_BYTES_PER_EPOCH", 0)
    streamed = graphssl.pretrain(tu_folder, **SMALL_RUN, norm="none")
    assert 0 <= streamed.manifest.training.sampler_wait <= 1
    np.testing.assert_allclose(streamed.embed(), packed.embed(), rtol=1e-3, atol=1e-3)


# A limit on the size of files stands in for a full disk.
FILLS_UP = """
import resource, signal, sys, graphssl
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
def fill(row, _):
    if row["epoch"] == 6:
        resource.setrlimit(resource.RLIMIT_FSIZE, (1500, resource.RLIM_INFINITY))
try:
    graphssl.pretrain(out=sys.argv[1], resume=True, epochs=9, save_every=0, on_epoch=fill)
except graphssl.InputError as error:
    sys.exit(str(error))
"""


def test_a_full_disk_is_a_clear_error_and_leaves_the_last_state_whole(tmp_path, tu_folder, run_folder):
    folder = shutil.copytree(run_folder, tmp_path / "run")
    done = subprocess.run([sys.executable, "-c", FILLS_UP, folder], capture_output=True, text=True)
    assert "File too large. The state after epoch 6 is whole" in done.stderr, done.stderr
    assert (folder / "encoder.safetensors").read_bytes() == (run_folder / "encoder.safetensors").read_bytes()
    epochs = []
    resumed = graphssl.pretrain(out=folder, resume=True, on_epoch=lambda row, _: epochs.append(row["epoch"]))
    assert epochs == [7, 8, 9]
    assert_same(resumed.embed(), graphssl.pretrain(tu_folder, **SMALL_RUN | {"epochs": 9}).embed())
