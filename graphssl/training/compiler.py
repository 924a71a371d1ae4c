"""The compiler's options for the training program, and room for what it compiles."""

import gc
from functools import cache
from pathlib import Path
from typing import Any

import jax
import numpy as np

_CPU_OPTIONS = {"xla_cpu_experimental_ynn_fusion_type": ""}
_MAPPINGS = Path("/proc/self/maps")
_MOST_MAPPINGS = 32_000


@cache
def compiler_options() -> dict[str, Any]:
    """The options that speed up this platform. They are experimental, so a jaxlib may not know them."""
    if jax.default_backend() != "cpu":
        return {}
    try:
        jax.jit(lambda x: x, compiler_options=_CPU_OPTIONS).lower(np.float32(0)).compile()
    except jax.errors.JaxRuntimeError:
        return {}
    return _CPU_OPTIONS


def make_room_for_programs() -> None:
    """Drop JAX's compiled programs when the process holds too many, as after a long sweep of settings.

    Each takes hundreds of memory mappings. Linux allows 65,530 by default, and past that the compiler crashes.
    """
    if _MAPPINGS.exists() and _MAPPINGS.read_bytes().count(b"\n") > _MOST_MAPPINGS:
        jax.clear_caches()
        gc.collect()
