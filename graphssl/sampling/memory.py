"""How much memory there is for training."""

import jax
import numpy as np
import psutil

from graphssl.config.architecture import Architecture
from graphssl.runtime.memory_limits import cgroup_limits, ulimit_room

GB = 1e9
# The compiler and the compiled programs take about this much.
_OVERHEAD = 0.3 * GB
_LARGE_VIEW = 2**25


def recomputes_views(nodes: int, architecture: Architecture) -> bool:
    """Return whether views are so large that it pays to compute them twice rather than keep them."""
    return nodes * architecture.width >= _LARGE_VIEW


def is_accelerated() -> bool:
    return jax.default_backend() != "cpu"


def capacity(gigabytes: float | None) -> float:
    """Return in bytes the setting `memory`, an accelerator's memory, or what the machine and its limits allow."""
    if gigabytes is not None:
        return gigabytes * GB
    if is_accelerated():
        return float((jax.local_devices()[0].memory_stats() or {}).get("bytes_limit", np.inf))
    allowed = [_resident() + room for room in ulimit_room()]
    return min([psutil.virtual_memory().total, *cgroup_limits(), *allowed])


def held() -> float:
    """Return the bytes that the process needs beside its steps. Mapped files give way, so they do not count."""
    if is_accelerated():
        return float((jax.local_devices()[0].memory_stats() or {}).get("bytes_in_use", 0))
    return _resident() + _OVERHEAD


def _resident() -> int:
    used = psutil.Process().memory_info()
    return used.rss - getattr(used, "shared", 0)
