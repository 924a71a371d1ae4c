"""What a training step computes, and the memory that it takes."""

from dataclasses import dataclass

import numpy as np

from graphssl.config.architecture import Architecture
from graphssl.features.schema import Inputs
from graphssl.sampling.memory import recomputes_views
from graphssl.sampling.samples import SampleSize


@dataclass(frozen=True)
class LayerCost:
    """How many float32 values a layer keeps for its gradient, in one direction of the edges."""

    per_sender: int  # It keeps this many for each input node, which is the width of `project`.
    per_slot: int  # It keeps this many for each edge slot of each hop.
    per_receiver: int = 0  # It keeps this many for each output node, beside the output itself.
    # Whether it aggregates dense features that are narrower than its output before it maps them.
    aggregates_first: bool = False


@dataclass(frozen=True)
class StepCost:
    """What a step computes: the encoder's part, and the objective's as in `config.options.BatchNeeds`."""

    architecture: Architecture
    hops: tuple[int | None, ...]  # How far the messages of each layer go.
    layers: tuple[LayerCost, ...]
    parameters: int
    passes: float = 1
    decoder_hops: int = 0
    head_arrays: int = 2
    sequential_views: bool = False  # Whether the passes go through `Encoder.view_rows`.


def step_bytes(inputs: Inputs, cost: StepCost, size: SampleSize) -> float:
    """Return the memory of a step on one device. `docs/how-it-works/performance.md` has the formula."""
    settings, shape = cost.architecture, inputs.schema.shape
    dense = shape.nodes if isinstance(inputs.nodes, np.ndarray) else 0
    ways, width = 1 + shape.directed, settings.width
    per_output = width * (2 + (settings.norm != "none") + (settings.dropout > 0))
    # Each hop of a decoder counts as one more of the last layer.
    layers = [*zip(cost.hops, cost.layers, strict=True), *[(1, cost.layers[-1])] * cost.decoder_hops]

    blocks, rows, values = list(size.blocks), size.nodes, 0
    for depth, (hops, layer) in enumerate(layers):
        stays_narrow = depth == 0 and 0 < dense < width and layer.aggregates_first
        values += ways * rows * (dense if stays_narrow else layer.per_sender)
        for _ in range(1 if hops is None else hops):
            rows, slots = blocks.pop() if blocks else (rows, size.edges)
            values += ways * slots * layer.per_slot
        values += rows * (per_output + layer.per_receiver)
    batch = size.nodes * dense + 8 * size.entries + size.edges * (8 + shape.edges)
    passes = 1 if cost.sequential_views and recomputes_views(size.nodes, settings) else cost.passes
    return 4 * (passes * values + 2 * batch + cost.head_arrays * rows * width + 8 * cost.parameters)
