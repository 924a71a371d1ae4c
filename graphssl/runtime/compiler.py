"""The compiler's options for the training program, and room for what it compiles."""

import gc
from functools import cache, partial
from pathlib import Path
from typing import Any

import jax
import numpy as np

_CPU_OPTIONS: dict[str, Any] = {"xla_cpu_experimental_ynn_fusion_type": ""}
# XLA's older code generator compiles in a third of the memory. Its code is as fast on small arrays only.
_SMALL_STEP_OPTIONS = {"xla_cpu_use_fusion_emitters": False}
_MAPPINGS = Path("/proc/self/maps")
_MOST_MAPPINGS = 32_000


def compiler_options(small_steps: bool = False) -> dict[str, Any]:
    """Return the options that speed up this platform, less any that this jaxlib does not know."""
    wanted = _CPU_OPTIONS | (_SMALL_STEP_OPTIONS if small_steps else {})
    return {
        name: value for name, value in wanted.items() if jax.default_backend() == "cpu" and _is_known(name, value)
    }


@cache
def _is_known(name: str, value: Any) -> bool:
    try:
        jax.jit(lambda x: x, compiler_options={name: value}).lower(np.float32(0)).compile()
    except jax.errors.JaxRuntimeError:
        return False
    return True


def make_room_for_programs() -> None:
    """Drop graphssl's compiled programs when the process holds too many, as after a long sweep of settings.

    Each takes hundreds of memory mappings. Linux allows 65,530 by default, and past that the compiler crashes.
    """
    if _MAPPINGS.exists() and _MAPPINGS.read_bytes().count(b"\n") > _MOST_MAPPINGS:
        drop_programs()


def drop_programs() -> None:
    """Drop what has been compiled for graphssl's own functions. The calling program keeps what it has compiled."""
    jitted: Any = type(jax.jit(abs))
    for found in gc.get_objects():
        if type(found) is jitted and _module(found).startswith("graphssl."):
            found.clear_cache()
    gc.collect()


def _module(jitted: Any) -> str:
    """Return the name of the module that defines the function which `jax.jit` was given."""
    function = getattr(jitted, "__wrapped__", None)
    return str(getattr(function.func if isinstance(function, partial) else function, "__module__", ""))
