"""Choosing a run's sampler and its sizes, and refusing a run that cannot fit in memory."""

import dataclasses
import logging
from collections.abc import Callable, Container
from dataclasses import dataclass
from functools import cached_property

import jax
import numpy as np
from msgspec.structs import replace

from graphssl.config.groups import RunSettings
from graphssl.errors import InputError
from graphssl.features.schema import Inputs
from graphssl.sampling import memory
from graphssl.sampling.clusters import ClusterSampler
from graphssl.sampling.cost import StepCost, step_bytes
from graphssl.sampling.memory import GB
from graphssl.sampling.neighbours import NeighbourSampler
from graphssl.sampling.node_sampler import NodeSampler
from graphssl.sampling.saint import SaintSampler
from graphssl.sampling.samplers import GraphBatches, Sampler, WholeGraph
from graphssl.sampling.samples import Indices, SampleSize
from graphssl.sampling.targets import NodeTargets

logger = logging.getLogger(__name__)

# On a CPU a larger step is slow, whether or not it fits.
_MOST_CPU_STEP_BYTES = 1.5 * GB
_FAN_OUTS = {1: (25,), 2: (10, 10), 3: (10, 5, 3)}
_DEEP_FAN_OUT = (6, 4, 3, 2)  # Each further hop has a fan-out of 1.
_TARGETS, _SUBGRAPH_NODES, _CLUSTER_NODES, _WALK_LENGTH = 1024, 8192, 128, 3
# A sampled run takes this many steps for each epoch of its whole-graph defaults.
_STEPS_PER_WHOLE_EPOCH = 2
_MOST_EPOCH_STEPS = 50


@dataclass(frozen=True, eq=False)
class SamplingSpec:
    """What a run trains, as far as its batches depend on it."""

    inputs: Inputs
    cost: StepCost
    make_targets: Callable[[], NodeTargets]
    graphs: Indices | None = None  # The graphs of a collection that train, or `None` for all.
    is_one_batch: bool = False  # Whether a collection is one batch.
    is_validated: bool = False
    optimize_layout: bool = False  # Whether `WholeGraph` may renumber the nodes and make features sparse.
    # Each pair is the name of a sampler that cannot serve, and the reason.
    unsupported: tuple[tuple[str, str], ...] = ()

    @cached_property
    def targets(self) -> NodeTargets:
        return self.make_targets()

    @property
    def hops(self) -> int:
        return sum(filter(None, self.cost.hops)) + self.cost.decoder_hops

    @property
    def is_batched(self) -> bool:
        return self.inputs.data.is_collection and not self.is_one_batch

    def why_unsupported(self, sampler: str) -> str | None:
        """Return the reason why this sampler cannot serve the run, or `None` if it can."""
        if sampler != "full" and self.inputs.data.is_collection:
            return f"it cuts up one graph, and {self.inputs.data.name} is a collection"
        if sampler == "neighbor" and None in self.cost.hops:
            return f"the layer {self.cost.architecture.encoder} does not set its `hops`"
        return dict(self.unsupported).get(sampler)


def build_sampler(spec: SamplingSpec, run: RunSettings) -> Sampler:
    """Build the sampler for settings that have been through `resolve_sampler`."""
    assert run.sampler != "auto"
    if run.sampler != "full":
        sampler = _node_sampler(spec, run)
        sampler.steps = run.epoch_steps or 1
        return sampler
    if spec.is_batched:
        return GraphBatches(spec.inputs, run.batch_size, run.seed, spec.graphs, run.devices or 1)
    return WholeGraph(spec.inputs, spec.optimize_layout)


def _node_sampler(spec: SamplingSpec, run: RunSettings) -> NodeSampler:
    common = spec.inputs, spec.targets, run.seed, run.devices or 1, run.batch_size
    if run.sampler == "cluster":
        return ClusterSampler(*common, run.clusters or 1)
    if run.sampler == "saint":
        return SaintSampler(*common, run.saint_by or "walk", run.walk_length or _WALK_LENGTH)
    # A baseline may make more or fewer hops than the encoder.
    return NeighbourSampler(*common, (*run.fan_out, *run.fan_out[-1:] * spec.hops)[: spec.hops])


def _size(spec: SamplingSpec, run: RunSettings) -> SampleSize:
    if run.sampler != "full":
        return _node_sampler(spec, run).size
    if spec.is_batched:
        return SampleSize(*GraphBatches(spec.inputs, run.batch_size, 0, spec.graphs, run.devices or 1).padded_size)
    data, features = spec.inputs.data, spec.inputs.nodes
    return SampleSize(
        data.num_nodes, len(data.edges.senders), 0 if isinstance(features, np.ndarray) else features.nnz
    )


def expected_bytes(spec: SamplingSpec, run: RunSettings) -> float:
    """Return the memory of a step. Devices that are CPUs share their host's memory."""
    sharing = 1 if memory.is_accelerated() else max((run.devices or 1) // jax.process_count(), 1)
    return sharing * step_bytes(spec.inputs, spec.cost, _size(spec, run))


def resolve_sampler(
    spec: SamplingSpec, run: RunSettings, explicit: Container[str], *, verbose: bool = True
) -> RunSettings:
    """Choose the sampler and each of its sizes that is not `explicit`, and log the choice if `verbose`.

    Raises:
        InputError: The sampler cannot serve, or the run cannot fit in memory.
    """
    capacity, held = memory.capacity(run.memory), memory.held()
    room = capacity - held
    wanted = 0.8 * room if run.memory or memory.is_accelerated() else min(0.8 * room, _MOST_CPU_STEP_BYTES)
    name = run.asked_sampler
    if name == "auto":
        # Views that run in turn save memory, and no time.
        at_once = dataclasses.replace(spec, cost=dataclasses.replace(spec.cost, sequential_views=False))
        is_small = (run.devices or 1) == 1 and expected_bytes(at_once, replace(run, sampler="full")) <= wanted
        name = "full" if is_small else _default_sampler(spec)
    if reason := spec.why_unsupported(name):
        raise InputError(f"`sampler='{name}'` cannot be used: {reason}. Use `sampler='{_default_sampler(spec)}'`.")
    run = _with_sizes(spec, replace(run, sampler=name), explicit)
    if name != "full" and "batch_size" not in explicit:
        run = _halved_to_fit(spec, run, wanted) or run
    if (needed := expected_bytes(spec, run)) > room:
        raise InputError(
            f"This run needs about {(needed + held) / GB:.1f} GB of memory, and there are {capacity / GB:.1f} GB. "
            f"{_memory_advice(spec, run, 0.8 * room)} If there is more memory than that, say so with `memory=`."
        )
    if name == "full" and (run.devices or 1) > 1 and not spec.is_batched:
        cure = "Give `devices=1`" if (other := _default_sampler(spec)) == "full" else f"Use `sampler='{other}'`"
        raise InputError(f"One whole batch cannot be shared among {run.devices} devices. {cure}.")
    text = f"{run.batch_size:,} graphs a step" if spec.is_batched else "the whole graph in each step"
    if name != "full":
        run, text = _with_epochs(spec, run, explicit)
    elif not spec.is_batched and "batch_size" in explicit and "sampler" not in explicit:
        logger.warning(
            "`batch_size=` has no effect on a single graph with `sampler='full'`: a step takes all of it."
        )
    text += f", on {run.devices} devices" if (run.devices or 1) > 1 else ""
    if verbose:
        logger.info("Sampler %s: %s. Expected memory: %.1f GB", name, text, (needed + held) / GB)
    return run


def _default_sampler(spec: SamplingSpec) -> str:
    """Name the sampler for a large graph. Past a few hops, a neighbour sample is mostly single paths."""
    names = ["neighbor", "saint"] if spec.hops <= len(_DEEP_FAN_OUT) else ["saint", "neighbor"]
    return next((name for name in names if not spec.why_unsupported(name)), "full")


def _with_sizes(spec: SamplingSpec, run: RunSettings, explicit: Container[str]) -> RunSettings:
    nodes, devices = spec.inputs.data.num_nodes, run.devices or 1
    if run.sampler == "full":
        if run.epoch_steps:
            logger.warning("`epoch_steps=` has no effect with `sampler='full'`.")
        return run
    if "batch_size" not in explicit:
        usual = _TARGETS if run.sampler == "neighbor" else _SUBGRAPH_NODES
        run = replace(run, batch_size=max(min(usual * devices, nodes // 2), 2 * devices))
    if run.sampler == "cluster":
        clusters = max(nodes // min(_CLUSTER_NODES, max(run.batch_size // (4 * devices), 1)), 1)
        return replace(run, clusters=run.clusters or clusters)
    if run.sampler == "saint":
        by = run.saint_by or "walk"
        return replace(run, saint_by=by, walk_length=run.walk_length or _WALK_LENGTH if by == "walk" else None)
    if len(run.fan_out) > 1 and len(run.fan_out) != spec.hops:
        raise InputError(
            f"`fan_out=` has {len(run.fan_out)} numbers, and this model passes messages {spec.hops} times. "
            "Give one for each time, or one for all."
        )
    fan_out = run.fan_out * spec.hops or _FAN_OUTS.get(spec.hops, _DEEP_FAN_OUT + (1,) * spec.hops)
    return replace(run, fan_out=fan_out[: spec.hops])


def _halved_to_fit(spec: SamplingSpec, run: RunSettings, room: float) -> RunSettings | None:
    """Halve the batch until a step fits in `room`. Return `None` if none does."""
    while expected_bytes(spec, run) > room:
        if run.batch_size < 4 * (run.devices or 1):
            return None
        run = replace(run, batch_size=run.batch_size // 2)
    return run


def _memory_advice(spec: SamplingSpec, run: RunSettings, room: float) -> str:
    name = _default_sampler(spec) if run.sampler == "full" else run.sampler
    if name != run.sampler:
        run = _with_sizes(spec, replace(run, sampler=name), ())
    if (name != "full" or spec.is_batched) and (smaller := _halved_to_fit(spec, run, room)):
        return f"It would fit with `sampler='{name}'` and `batch_size={smaller.batch_size}`."
    return f"No batch size fits: lower `width=` or `depth=`{' or `fan_out=`' * (name == 'neighbor')}."


def _with_epochs(spec: SamplingSpec, run: RunSettings, explicit: Container[str]) -> tuple[RunSettings, str]:
    """Scale the defaults of epochs and patience, which assume one step an epoch, and describe the sampler.

    A validated run takes a whole pass as its epoch, because validation is too slow to do more often.
    """
    per_pass = _node_sampler(spec, run).steps_per_pass
    steps = run.epoch_steps or (per_pass if spec.is_validated else min(per_pass, _MOST_EPOCH_STEPS))
    least = {"epochs": 20, "patience": 5} if spec.is_validated else {"epochs": 1, "patience": 3}
    for name, fewest in least.items():
        if name not in explicit and (usual := getattr(run, name)):
            run = replace(run, **{name: max(-(-usual * _STEPS_PER_WHOLE_EPOCH // steps), fewest)})
    how = {
        "neighbor": f"targets a step, fan-out {' '.join(map(str, run.fan_out))}",
        "cluster": f"nodes a step, from {run.clusters or 0:,} clusters",
        "saint": f"nodes a step, by {run.saint_by}s",
    }[run.sampler]
    share = "" if steps == per_pass else f" ({per_pass:,} make a pass)"
    return replace(run, epoch_steps=steps), f"{run.batch_size:,} {how}, {steps:,} steps an epoch{share}"
