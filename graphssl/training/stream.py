"""Epochs of a `StreamSampler`: a thread draws batches ahead, and each compiled step runs on all devices."""

import time
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from itertools import count
from typing import Any

import jax
import numpy as np
from jax import Array
from jax.sharding import Mesh, PartitionSpec

from graphssl.graph.batch import Graph
from graphssl.runtime.compiler import compiler_options
from graphssl.runtime.devices import AXIS, DeviceMesh
from graphssl.sampling.packing import FeatureTable
from graphssl.sampling.samplers import GraphBatches, StreamSampler
from graphssl.training.epochs import CompiledStep, StepConstants, TrainState, end_epoch, step_keys, train_step

_PREFETCHED_BATCHES = 3


@cache
def compiled_step(program: CompiledStep, steps: int, mesh: Mesh | None, small_steps: bool = False) -> Any:
    """Compile a function from weights, constants, table, batch and (seed, epoch, step) to weights and metrics."""

    def step(carry: Any, constants: StepConstants, table: FeatureTable, packed: Graph, place: Array) -> Any:
        key = step_keys(place[0], place[1], steps, mesh is not None)[place[2]]
        if mesh is not None:
            packed = jax.tree.map(lambda array: array[0], packed)
            key = jax.random.fold_in(key, jax.lax.axis_index(AXIS))
        return train_step(program, constants, table, carry, (packed, key))

    whole = PartitionSpec()
    specs = whole, whole, whole, PartitionSpec(AXIS), whole
    shared = (
        step if mesh is None else jax.shard_map(step, mesh=mesh, in_specs=specs, out_specs=whole, check_vma=False)
    )
    return jax.jit(shared, compiler_options=compiler_options(small_steps))


_end_epoch = jax.jit(end_epoch, static_argnums=0)


class StreamedEpochs:
    """Runs the epochs from `first` on, in order. `waited` is the time in which the devices had no batch."""

    def __init__(
        self,
        program: CompiledStep,
        constants: StepConstants,
        sampler: StreamSampler,
        device_mesh: DeviceMesh,
        seed: int,
        first: int,
    ) -> None:
        self._program, self._sampler, self._device_mesh, self._seed = program, sampler, device_mesh, seed
        mesh = device_mesh.mesh if device_mesh.size > 1 else None
        self._step = compiled_step(program, sampler.steps, mesh, isinstance(sampler, GraphBatches))
        self._fixed = device_mesh.replicated((constants, sampler.table))
        self._places = (divmod(step, sampler.steps) for step in count(first * sampler.steps))
        self._thread = ThreadPoolExecutor(1, "sampler")
        self._pending: deque[Future[Any]] = deque(self._submit_next() for _ in range(_PREFETCHED_BATCHES))
        self.waited = 0.0

    def _submit_next(self) -> Future[Any]:
        return self._thread.submit(self._draw, *next(self._places))

    def _draw(self, epoch: int, step: int) -> tuple[list[Any], int, Any]:
        drawn = [self._sampler.draw(epoch, step, shard) for shard in self._device_mesh.own_shards]
        level = max(map(self._sampler.level, drawn))
        return drawn, level, self._packed(drawn, level)

    def _packed(self, drawn: list[Any], level: int) -> Any:
        return self._device_mesh.sharded([self._sampler.pack(shard, level) for shard in drawn])

    def _next(self, running: list[Any]) -> Any:
        """Return the next batch. At most one step waits behind the running one, so that batches do not pile up."""
        pending = self._pending.popleft()
        jax.block_until_ready(running[-2:-1])
        if not pending.done() or self._device_mesh.processes > 1:
            jax.block_until_ready(running[-1:])
        began = time.perf_counter()
        drawn, level, batch = pending.result()
        self.waited += time.perf_counter() - began
        self._pending.append(self._submit_next())
        return (
            batch
            if (common := self._device_mesh.max_over_processes(level)) == level
            else self._packed(drawn, common)
        )

    def __call__(self, state: TrainState, count: int) -> tuple[TrainState, dict[str, Any]]:
        """Run one epoch, and return the new state and the epoch's mean metrics."""
        metrics: list[Any] = []
        with self._device_mesh.detecting_lost_workers():
            carry, epoch = self._device_mesh.replicated(state[:3]), int(state.epoch)
            for step in range(self._sampler.steps):
                place = np.array([self._seed, epoch, step], np.uint32)
                carry, figures = self._step(carry, *self._fixed, self._next(metrics), place)
                metrics.append(figures)
            carry = self._device_mesh.local(carry)
            log = jax.tree.map(lambda *values: np.mean(values, keepdims=True), *jax.device_get(metrics))
        return _end_epoch(self._program, state, carry, log["loss"][0]), log

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)
