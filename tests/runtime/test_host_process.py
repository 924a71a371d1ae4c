"""Calling the library leaves the program that calls it as it was."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from graphssl.runtime.signals import deferred_interrupt
from tests.paths import ROOT

pytestmark = pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="the limit on mappings is Linux's")

HOST = """
import csv, gc, json, logging, os, random, signal, sys, threading
import jax, matplotlib, networkx as nx, numpy as np
import rich.style  # Importing it draws a random number.

traces = []
@jax.jit
def own(x):
    traces.append(x)
    return x + 1

def settings():
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    variables = {name: value for name, value in os.environ.items() if name.startswith(("JAX", "XLA", "MALLOC"))}
    loggers = [(log.level, list(log.handlers), log.propagate) for log in map(logging.getLogger, ("", "graphssl"))]
    generators = random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2]
    limits = sys.getrecursionlimit(), csv.field_size_limit(), np.geterr(), np.get_printoptions()
    others = [loggers, generators, limits, os.getcwd(), threading.active_count(), dict.copy(matplotlib.rcParams)]
    return [*others, handlers, gc.get_threshold(), variables, {name: jax.config.values[name] for name in options}]

def mappings():
    return len(open("/proc/self/maps").readlines())

own(np.float32(1))
options, compiled = list(jax.config.values), []
before = settings()

import graphssl
from graphssl import extend
from graphssl.runtime import compiler

graph = nx.path_graph(9)
graphssl.inspect(graph)
graphssl.pretrain(graph, "dgi", encoder="gcn", width=4, epochs=1, out=sys.argv[1]).embed(graph)
graphssl.write_report(sys.argv[1], graph)
counts = [mappings()]
compiler._MOST_MAPPINGS = 0
compiler.make_room_for_programs()
counts.append(mappings())
for _ in range(2):
    extend.register_augmentation("none")(lambda key, graph, rate: graph)

jax.monitoring.register_event_duration_secs_listener(lambda event, *_, **__: compiled.append(event))
own(np.float32(2))
tuned = "graphssl.cli.process" in sys.modules
changed = [index for index, (now, then) in enumerate(zip(settings(), before)) if now != then]
print(json.dumps({"changed": changed, "tuned": tuned, "again": [len(traces), compiled], "counts": counts}))
"""


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    done = subprocess.run(
        [sys.executable, "-c", HOST, tmp_path_factory.mktemp("run")], cwd=ROOT, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
    return json.loads(done.stdout)


@pytest.mark.slow
def test_signals_allocator_loggers_and_library_settings_stay_as_they_were(host):
    assert host["changed"] == []
    assert not host["tuned"]


@pytest.mark.slow
def test_the_hosts_programs_are_neither_traced_nor_compiled_again(host):
    assert host["again"] == [1, []]


@pytest.mark.slow
def test_graphssls_own_programs_give_their_mappings_back(host):
    held, left = host["counts"]
    assert held - left > 100


def test_a_hosts_own_handler_of_ctrl_c_stays_in_place_during_training():
    def own(*_):
        pass

    previous = signal.signal(signal.SIGINT, own)
    try:
        with deferred_interrupt():
            assert signal.getsignal(signal.SIGINT) is own
    finally:
        signal.signal(signal.SIGINT, previous)
