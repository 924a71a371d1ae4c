import functools
import gc
import http.server
import os
import socket
import subprocess
import sys
import threading
from importlib.metadata import version
from pathlib import Path

import jax
import pytest

import graphssl
from graphssl.config.methods import METHODS
from graphssl.config.registry import AUGMENTATIONS, LAYERS
from graphssl.data.storage import download

# Before anything starts JAX.
jax.config.update("jax_num_cpu_devices", 2)
# Most of the tests' time goes into compiling programs that run once, on a few nodes. Commands inherit the choice.
XLA_FLAGS = "--xla_cpu_opt_preset=CPU_OPT_PRESET_FAST_COMPILE --xla_cpu_parallel_codegen_split_count=1"
if version("jaxlib").startswith("0.10."):  # Later ones lack this flag, and an unknown flag aborts the process.
    XLA_FLAGS += " --xla_cpu_use_fusion_emitters=false"
os.environ.setdefault("XLA_FLAGS", XLA_FLAGS)
jax.config.update(
    "jax_disable_most_optimizations", os.environ.setdefault("JAX_DISABLE_MOST_OPTIMIZATIONS", "1") == "1"
)
jax.config.update("jax_numpy_rank_promotion", "raise")
# A GPU would otherwise multiply in TF32, which the references' tolerances do not allow for.
jax.config.update("jax_default_matmul_precision", "highest")

# JAX's CPU collectives listen on the address of the machine's name.
ON_LOOPBACK = """
import functools, runpy
from jax._src.lib import _jax
_jax.make_gloo_tcp_collectives = functools.partial(_jax.make_gloo_tcp_collectives, hostname="127.0.0.1")
runpy.run_module("graphssl", run_name="__main__")
"""


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test that uses a public data set or several processes is not in the quick tier."""
    for item in items:
        if {"shared", "public", "launch"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True, scope="session")
def _own_caches(tmp_path_factory):
    """Commands started by tests share caches that are not the user's, and a GPU with this process."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JAX_COMPILATION_CACHE_DIR", str(tmp_path_factory.mktemp("compiled")))
        patch.setenv("GRAPHSSL_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        yield


@pytest.fixture(autouse=True)
def _room():
    """Drops compiled programs, the tests' own too, before they use up Linux's 65,530 memory mappings."""
    mappings = Path("/proc/self/maps")
    if mappings.exists() and mappings.read_bytes().count(b"\n") > 30_000:
        jax.clear_caches()
        gc.collect()


@pytest.fixture
def forget():
    """Removes what a test has registered: at its end, and whenever it calls this."""
    before = [(table, set(table)) for table in (METHODS, LAYERS, AUGMENTATIONS)]

    def forget():
        for table, names in before:
            for name in set(table) - names:
                del table[name]

    yield forget
    forget()


def _absent(message):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(message)


@pytest.fixture(scope="session")
def shared():
    """Gives the path of a file or folder under `GRAPHSSL_DATA`, such as `shared("tables/Quakers")`."""
    home = download.data_home()

    def find(name):
        if not (home / name).exists():
            _absent(f"{name} is not in {home}: set GRAPHSSL_DATA to a folder that has it")
        return home / name

    return find


@pytest.fixture
def public():
    """Gives the path of a public data set. Tests never download one."""

    def find(name):
        path, files = download.locate(name)
        if not all(file.exists() for file in files):
            _absent(f"{name} is not at {path}: set GRAPHSSL_DATA, or fetch it with graphssl.load_data({name!r})")
        return path

    return find


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves a folder in place of the publishers, and lists the requests."""
    served, requests = tmp_path / "served", []
    served.mkdir()

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

        def copyfile(self, source, target):
            target.write(source.read(100 if "ENZYMES" in self.path else -1))

    with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=served)) as httpd:
        threading.Thread(target=httpd.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        for name in [name for name in vars(download) if name.endswith("_URL")]:
            monkeypatch.setattr(download, name, f"http://127.0.0.1:{httpd.server_port}")
        monkeypatch.setenv("GRAPHSSL_DATA", str(tmp_path / "home"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield served, requests
        httpd.shutdown()


@pytest.fixture
def launch():
    """Starts one command in two processes, and ends them after the test."""
    started = []

    def both(*arguments, second=()):
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            hosts = [f"--coordinator=127.0.0.1:{free.getsockname()[1]}", "--processes=2"]
        environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
        for index, own in enumerate(((), second)):
            command = [sys.executable, "-c", ON_LOOPBACK, *map(str, arguments), *hosts, f"--process-index={index}"]
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
            started.append(subprocess.Popen([*command, *own], env=environment, **pipes))
        return started[-2:]

    yield both
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture(scope="session")
def tu_folder(tmp_path_factory):
    from tests import graphs

    return graphs.write_tu(tmp_path_factory.mktemp("data") / "TOY", graphs.two_kinds(24))


@pytest.fixture(scope="session")
def run_folder(tmp_path_factory, tu_folder):
    """A finished run on `tu_folder`. Copy it before changing it."""
    from tests import graphs

    folder = tmp_path_factory.mktemp("runs") / "run"
    graphssl.pretrain(tu_folder, out=folder, **graphs.SMALL_RUN)
    return folder
