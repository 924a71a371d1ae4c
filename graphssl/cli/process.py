"""Settings of the whole process, which a command may change and a library must not."""

import atexit
import ctypes
import gc
import hashlib
import os
import platform
import sys
from importlib.metadata import version
from pathlib import Path

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8


def tune_process() -> None:
    """Tune the allocator, the garbage collector and the compilation cache for a command.

    If JAX is imported already, the process belongs to another program, and nothing changes.
    """
    if "jax" in sys.modules:
        return
    keep_freed_memory()
    _collect_seldom()
    if not os.environ.get("GRAPHSSL_NO_COMPILE_CACHE"):
        _cache_compiled_programs()


def keep_freed_memory() -> None:
    """Stop glibc from returning large blocks to the system, which makes each step fault its pages in again."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_ARENA_MAX, 1)
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


def _collect_seldom() -> None:
    """Collect garbage less often. Importing and tracing make a million objects, and each collection visits all."""
    gc.set_threshold(20_000, 10, 10)
    atexit.register(gc.freeze)


def _cache_compiled_programs() -> None:
    """Cache compiled programs by jaxlib and kind of CPU, since several machines may share a home folder."""
    from platformdirs import user_cache_path

    cpu = platform.machine()
    if (cpuinfo := Path("/proc/cpuinfo")).exists():
        lines = cpuinfo.read_text().split("\n\n")[0].splitlines()
        cpu += "".join(line for line in lines if line.startswith(("model name", "flags", "Features")))
    name = f"jaxlib-{version('jaxlib')}-{hashlib.sha256(cpu.encode()).hexdigest()[:12]}"
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(user_cache_path("graphssl") / "compiled" / name))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.1")
