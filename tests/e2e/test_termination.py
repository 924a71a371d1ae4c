"""SIGTERM ends a command, alone or among other processes, and a training saves first."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest

import graphssl

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs SIGTERM")

ENDLESS = ["--depth=1", "--width=4", "--epochs=1000000", "--save-every=1000000", "--method=dgi", "--patience=0"]
# The plugin says when the command has begun, and then waits in Python or in a call that no handler interrupts.
WAITS = "import ctypes, time\nprint(flush=True)\n{}\n"
IN_C = "mutex = ctypes.create_string_buffer(64)\nfor _ in range(2): ctypes.CDLL(None).pthread_mutex_lock(mutex)"


def wait_for_epochs(folder, processes):
    deadline = time.monotonic() + 300
    while not ((metrics := folder / "metrics.jsonl").exists() and metrics.stat().st_size):
        assert time.monotonic() < deadline
        assert all(process.poll() is None for process in processes), processes[0].communicate(timeout=60)
        time.sleep(0.05)


@pytest.mark.parametrize("signalled", [[0, 1, 0], [1]], ids=["scancel", "kill-one"])
def test_two_processes_save_and_end(tmp_path, tu_folder, launch, signalled):
    folder = tmp_path / "run"
    processes = launch("pretrain", "--data", tu_folder, "--out", folder, *ENDLESS)
    wait_for_epochs(folder, processes)
    for index in signalled:
        processes[index].terminate()
    errors = [process.communicate(timeout=60)[1] for process in processes]
    assert [process.returncode for process in processes] == [143 if 0 in signalled else 130, 143], errors
    epochs = json.loads((folder / "metrics.jsonl").read_text().splitlines()[-1])["epoch"]
    assert f"Saved after epoch {epochs}. To go on: graphssl pretrain --resume" in errors[0]
    assert (folder / "state" / f"{epochs}.safetensors").is_file()
    assert graphssl.load(folder).manifest.training.epochs == epochs


@pytest.mark.slow
@pytest.mark.parametrize(("wait", "said"), [("time.sleep(600)", "Interrupted.\n"), (IN_C, "")], ids=["python", "c"])
def test_a_command_that_is_not_training_ends(tmp_path, wait, said):
    (plugin := tmp_path / "waits.py").write_text(WAITS.format(wait))
    command = [sys.executable, "-m", "graphssl", "pretrain", "--plugin", plugin]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            process.stdout.readline()
            time.sleep(0.5)
            process.send_signal(signal.SIGTERM)
            assert (process.communicate(timeout=20)[1], process.returncode) == (said, 143)
        finally:
            process.kill()
