"""How much memory a training step takes, and how much there is."""

from dataclasses import dataclass

import jax
import numpy as np
import psutil

from graphssl.inputs.schema import Inputs
from graphssl.sampling.limits import cgroup_limits, ulimit_room
from graphssl.sampling.samples import Size
from graphssl.settings.architecture import Architecture

GB = 1e9
# The compiler, and the compiled programs.
_OVERHEAD = 0.3 * GB
_LARGE_VIEW = 2**25


@dataclass(frozen=True)
class Load:
    """What a step computes."""

    architecture: Architecture
    hops: tuple[int | None, ...]  # Of each layer.
    parameters: int
    passes: float = 1  # How often the encoder runs. A pass without a gradient counts half.
    decoder_hops: int = 0  # Rounds of messages after the encoder's.
    head_arrays: int = 2  # Arrays of the encoder's width that the objective keeps for each scored row.
    in_turn: bool = False  # Whether the passes go through `Encoder.view_rows`.


def takes_turns(nodes: int, architecture: Architecture) -> bool:
    """Whether views are so large that their memory counts for more than computing them twice."""
    return nodes * architecture.width >= _LARGE_VIEW


def step_bytes(inputs: Inputs, load: Load, size: Size) -> float:
    """On one device, for batches of this size. `docs/scale.md` has the formula."""
    settings, shape = load.architecture, inputs.schema.shape
    dense = shape.nodes if isinstance(inputs.nodes, np.ndarray) else 0
    ways, width = 1 + shape.directed, settings.width
    on_edges = (settings.encoder, settings.aggregation) == ("sage", "max") or shape.edges
    per_slot = 3 * width if on_edges else 8 * settings.heads if settings.encoder == "gat" else 4
    mapped = {"sage": 2, "rgcn": 1 + min(max(shape.types, 1), settings.bases)}.get(settings.encoder, 1)
    per_output = (
        2 + (settings.norm != "none") + (settings.dropout > 0) + {"gin": 1, "gat": 3}.get(settings.encoder, 0)
    )

    rounds, rows, values = list(size.rounds), size.nodes, 0
    for depth, hops in enumerate((*load.hops, *[1] * load.decoder_hops)):
        # These layers sum narrow features before they map them.
        sums_first = not depth and 0 < dense < width and settings.encoder in ("gcn", "gin", "sage") and not on_edges
        values += ways * rows * (dense if sums_first else mapped * width)
        for _ in range(1 if hops is None else hops):
            rows, slots = rounds.pop() if rounds else (rows, size.edges)
            values += ways * slots * per_slot
        values += rows * width * per_output
    batch = size.nodes * dense + 8 * size.entries + size.edges * (8 + shape.edges)
    passes = 1 if load.in_turn and takes_turns(size.nodes, settings) else load.passes
    return 4 * (passes * values + 2 * batch + load.head_arrays * rows * width + 8 * load.parameters)


def is_accelerated() -> bool:
    return jax.default_backend() != "cpu"


def capacity(given: float | None) -> float:
    """Return in bytes `--memory`, or an accelerator's memory, or what the machine and its limits allow."""
    if given is not None:
        return given * GB
    if is_accelerated():
        return float((jax.local_devices()[0].memory_stats() or {}).get("bytes_limit", np.inf))
    allowed = [_resident() + room for room in ulimit_room()]
    return min([psutil.virtual_memory().total, *cgroup_limits(), *allowed])


def held() -> float:
    """What the process needs beside its steps. Mapped files do not count: they give way."""
    if is_accelerated():
        return float((jax.local_devices()[0].memory_stats() or {}).get("bytes_in_use", 0))
    return _resident() + _OVERHEAD


def _resident() -> int:
    used = psutil.Process().memory_info()
    return used.rss - getattr(used, "shared", 0)
