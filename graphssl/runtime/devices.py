"""The devices that share a run's steps, in this process or in several."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from graphssl.errors import InputError, WorkerLostError

# The name of the mesh axis along which a batch is sharded.
AXIS = "shard"


def _default_size() -> int:
    """Return the default number of devices: one or, if several processes have joined, all of theirs."""
    return jax.device_count() if jax.process_count() > 1 else 1


class DeviceMesh:
    """The devices over which each batch is sharded. A mesh of one device involves no other process.

    Attributes:
        size: The number of devices in all processes.
        processes: The number of processes that take part.
        own_shards: The indices of the shards that this process holds.
        leads: Whether this process holds the first shard, and so writes the run.
    """

    def __init__(self, devices: int | None) -> None:
        self.size = devices or _default_size()
        self.processes = jax.process_count() if self.size > 1 else 1
        each, odd = divmod(self.size, self.processes)
        if odd:
            raise InputError(f"{self.processes} processes cannot share `devices={self.size}`. Give a multiple.")
        if each > (found := jax.local_device_count()):
            in_slurm = self.processes > 1 and "SLURM_LOCALID" in os.environ
            hint = " Under Slurm each task gets one GPU, so start a task for each." if in_slurm else ""
            raise InputError(
                f"`devices={self.size}` asks for {each} here, and JAX has {found} ({jax.default_backend()}). "
                f"Give `devices={found * self.processes}`.{hint}"
            )
        first = each * jax.process_index() if self.processes > 1 else 0
        self.own_shards, self.leads = range(first, first + each), first == 0

    @cached_property
    def mesh(self) -> Mesh:
        owners = range(self.processes) if self.processes > 1 else [None]
        return Mesh([d for owner in owners for d in jax.local_devices(owner)[: len(self.own_shards)]], (AXIS,))

    def replicated(self, tree: Any) -> Any:
        """Put values that are the same in every process on every device."""
        return tree if self.size == 1 else self._spread(tree, PartitionSpec())

    def sharded(self, shards: Sequence[Any]) -> Any:
        """Make this process's batches parts of the global batch, whose first axis is the shards."""
        if self.size == 1:
            return jax.device_put(shards[0])
        return self._spread(jax.tree.map(lambda *arrays: np.stack(arrays), *shards), PartitionSpec(AXIS))

    def _spread(self, tree: Any, spec: PartitionSpec) -> Any:
        sharding = NamedSharding(self.mesh, spec)
        return jax.tree.map(lambda part: jax.make_array_from_process_local_data(sharding, np.asarray(part)), tree)

    def local(self, tree: Any) -> Any:
        """Return replicated values as arrays on this process's default device."""
        return tree if self.size == 1 else jax.device_put(jax.device_get(tree))

    def max_over_processes(self, value: int) -> int:
        """Return the highest `value` that any process gives."""
        if self.processes == 1:
            return value
        with self.detecting_lost_workers():
            return int(multihost_utils.process_allgather(np.int32(value)).max())

    def broadcast(self, tree: Any) -> Any:
        """Return the first process's values in every process."""
        if self.processes == 1:
            return tree
        with self.detecting_lost_workers():
            return jax.device_put(multihost_utils.broadcast_one_to_all(jax.device_get(tree)))

    def require_same(self, *parts: object) -> None:
        """Refuse to go on unless `parts` have the same `repr` in every process."""
        digest = int(hashlib.sha256(repr(parts).encode()).hexdigest()[:7], 16)
        if self.max_over_processes(digest) != -self.max_over_processes(-digest):
            raise InputError(
                "The processes have different data, weights or settings. Give each the same command and files, "
                "and on unlike machines the same `memory=`."
            )

    @contextmanager
    def detecting_lost_workers(self) -> Iterator[None]:
        """Turn JAX's failure to reach a process that has died into a `WorkerLostError`."""
        try:
            yield
        except (jax.errors.JaxRuntimeError, ValueError) as error:
            if self.processes == 1 or not any(word in str(error).lower() for word in ("gloo", "nccl", "peer")):
                raise
            raise WorkerLostError(
                "Another process of this run has stopped. Start all of them again with `resume=True`."
            ) from error
