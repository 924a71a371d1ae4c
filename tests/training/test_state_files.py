"""The state for resuming: its names, its folder's name, damage, and clearing it away."""

import re
import shutil

import networkx as nx
import numpy as np
import pytest
import safetensors.numpy

import graphssl
from graphssl.report import reporting
from graphssl.training.checkpointer import TrainCheckpointer
from graphssl.training.epochs import TrainState
from graphssl.training.state_files import remove_states
from tests.fixtures.write import sample
from tests.graphs import assert_same
from tests.paths import FIXTURE_FOLDER

RELEASED = FIXTURE_FOLDER / "format-1"
PATTERNS = "run [lr=0.1] *?{a,b}"


def state(epoch):
    weights = {0: {"weight": np.arange(6, dtype=np.float32).reshape(2, 3).T * epoch}}
    return TrainState(weights, {0: weights[0]}, (weights,), np.int32(epoch), (weights,), np.float32(1), np.int32(0))


def names(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def test_the_names_in_a_state_are_those_of_format_1(tmp_path):
    TrainCheckpointer(tmp_path).save(state(2))
    weights = {"params-0-weight", "stats-0-weight", "optimizer-0-0-weight", "best-0-0-weight"}
    saved = safetensors.numpy.load_file(tmp_path / "state" / "2.safetensors")
    assert saved.keys() == weights | {"epoch", "best_loss", "best_epoch"}
    np.testing.assert_array_equal(saved["params-0-weight"], [[0, 6], [2, 8], [4, 10]])


def test_format_1_resumes_twice_in_a_folder_named_like_a_pattern(tmp_path):
    plain, odd = (shutil.copytree(RELEASED / "gcn", tmp_path / name) for name in ("plain", PATTERNS))
    graphssl.pretrain(sample("gcn"), out=odd, resume=True, epochs=4)
    epochs = []
    twice = graphssl.pretrain(
        sample("gcn"), out=odd, resume=True, epochs=5, on_epoch=lambda row, _: epochs.append(row["epoch"])
    )
    once = graphssl.pretrain(sample("gcn"), out=plain, resume=True, epochs=5)
    assert epochs == [5]
    assert_same(twice.embed(sample("gcn")), once.embed(sample("gcn")))
    assert names(odd / "state") == {"5.safetensors", "data.sha256"}


def test_one_changed_bit_is_noticed(tmp_path):
    TrainCheckpointer(tmp_path).save(state(2))
    content = bytearray((path := tmp_path / "state" / "2.safetensors").read_bytes())
    content[-20] ^= 1
    path.write_bytes(content)
    with pytest.raises(graphssl.InputError, match=r"Cannot resume.*checksum"):
        TrainCheckpointer(tmp_path).begin(state(0))


def test_a_users_files_among_the_states_stay(tmp_path):
    shutil.copytree(RELEASED / "gcn" / "state", folder := tmp_path / "state")
    mine = {"notes.txt", "2024/plot.png", "3/notes.txt"}
    for name in mine:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("mine")
    TrainCheckpointer(tmp_path).save(state(4))
    assert names(folder) == mine | {"4.safetensors", "data.sha256"}
    remove_states(folder)
    assert names(folder) == mine


def test_a_fine_tunings_states_go_with_their_folder(tmp_path):
    shutil.copytree(RELEASED / "unfinished" / "state", folder := tmp_path / "state")
    checkpointer = TrainCheckpointer(folder / "scratch-7-all")
    checkpointer.save(state(1))
    checkpointer.log([{"epoch": 1, "loss": 0.5}])
    remove_states(folder)
    assert not folder.exists()


def test_a_study_and_a_fine_tuning_resume_in_folders_named_like_patterns(tmp_path, monkeypatch):
    monkeypatch.setattr(reporting, "embedding_map", lambda *_: None)
    data = graphssl.load_data(nx.karate_club_graph(), label="club")
    small, epochs = {"width": 4, "depth": 1, "epochs": 3, "save_every": 0, "split": "random:0.4,0.3"}, []

    def stop_in_epoch_2(epoch):
        epochs.append(epoch)
        if epochs == [1, 2]:
            raise KeyboardInterrupt

    def on_progress(done, total, detail):
        if found := re.search(r"epoch (\d)", detail):
            stop_in_epoch_2(int(found[1]))

    study = {"out": tmp_path / PATTERNS / "study", "on_progress": on_progress}
    with pytest.raises(KeyboardInterrupt):
        graphssl.compare(data, ["dgi"], seeds=1, no_scratch=True, **small, **study)
    graphssl.compare(data, resume=True, tensorboard=True, **study)
    assert epochs == [1, 2, 3]
    assert (study["out"] / "report.html").is_file()

    epochs.clear()
    tuning = {"out": tmp_path / PATTERNS / "model", "on_epoch": lambda row, _: stop_in_epoch_2(row["epoch"])}
    with pytest.raises(KeyboardInterrupt):
        graphssl.finetune(None, data, mode="scratch", **small, **tuning)
    graphssl.finetune(None, data, resume=True, **tuning)
    assert epochs[:3] == [1, 2, 3]
    assert not (tuning["out"] / "state").exists()
