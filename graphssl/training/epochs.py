"""The compiled part of training: whole epochs, with early stopping, and no Python between steps."""

from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx
from jax import Array
from jaxtyping import Float, PRNGKeyArray

from graphssl.config.groups import RunSettings
from graphssl.graph.batch import Graph
from graphssl.graph.shards import mean_over_shards
from graphssl.nn.encoder import Encoder
from graphssl.nn.snapshot import GraphDefKey, structure_of
from graphssl.runtime import memmap
from graphssl.runtime.compiler import compiler_options
from graphssl.runtime.workspace import Workspace
from graphssl.sampling.packing import FeatureTable, assemble
from graphssl.sampling.samplers import EpochSampler, GraphBatches
from graphssl.training.objective import Fixed, Objective

MOST_EPOCHS_PER_CALL = 256
_MOST_BYTES_AHEAD = 2**26
# Random features fold the key by this number, which is far from the small ones that objectives use.
_FEATURE_STREAM = 2**31 - 1
_STATE = nnx.Not(nnx.Any(nnx.Param, Fixed))


class TrainState(NamedTuple):
    """Everything that an epoch changes. `params` and `stats` are those of the pair (encoder, objective)."""

    params: Any
    stats: Any
    optimizer: Any
    epoch: Any  # The number of epochs that are done.
    # The encoder's (params, stats) after its best epoch under early stopping, or the pair's if validated.
    best: Any
    best_loss: Any  # In a validated run, this is the negative of the merit.
    best_epoch: Any


class StepConstants(NamedTuple):
    """The values that no epoch changes. They are arrays, so that runs which differ in them share a program."""

    fixed: Any  # The objective's `Fixed` variables.
    lr: Any  # float32
    weight_decay: Any  # float32, or `None` for 0, which then costs a step nothing
    encoder_lr_scale: Any  # The encoder's learning rate as a share of the objective's, or `None` for the same.


@dataclass(frozen=True)
class CompiledStep:
    """What the compiled code depends on. Runs that agree in it, such as other seeds and rates, compile once."""

    structure: GraphDefKey
    patience: int
    decay_steps: int  # It is 0 for a constant learning rate.
    precision: str = "auto"

    def optimizer(self, constants: StepConstants) -> optax.GradientTransformation:
        rate = optax.cosine_decay_schedule(constants.lr, self.decay_steps) if self.decay_steps else constants.lr
        decay = constants.weight_decay
        return optax.chain(
            optax.identity() if decay is None else optax.add_decayed_weights(decay), optax.adam(rate)
        )

    def out_of_patience(self, epoch: Any, best_epoch: Any) -> Any:
        """Return whether the loss has stopped falling.

        Adam's first steps may overshoot, and stopping before the loss is back below its start would keep weights
        that are all but untrained. So patience begins once an epoch has beaten the first.
        """
        return (epoch - best_epoch >= self.patience) & (self.patience > 0) & (best_epoch > 1)


def init_training(
    encoder: Encoder,
    objective: Objective,
    run: RunSettings,
    steps: int,
    encoder_lr: float | None = None,
    validated: bool = False,
) -> tuple[CompiledStep, TrainState, StepConstants]:
    """Split the modules into what is compiled, what is trained and what is constant, for a run of `steps` steps."""
    graphdef, *states = nnx.split((encoder, objective), nnx.Param, Fixed, ...)
    params, fixed, stats = map(nnx.to_pure_dict, states)
    decay_steps, patience = steps * (run.schedule == "cosine"), 0 if validated else run.patience
    program = CompiledStep(structure_of(graphdef), patience, decay_steps, run.precision)
    encoder_lr_scale = None if encoder_lr is None else np.float32(encoder_lr / run.lr)
    constants = StepConstants(fixed, np.float32(run.lr), np.float32(run.weight_decay) or None, encoder_lr_scale)
    optimizer = jax.tree.map(
        lambda leaf: np.zeros(leaf.shape, leaf.dtype), jax.eval_shape(program.optimizer(constants).init, params)
    )
    best = (params, stats) if validated else _encoder_part(params, stats) if patience else None
    state = TrainState(params, stats, optimizer, np.int32(0), best, np.float32(np.inf), np.int32(0))
    return program, jax.device_put(state), jax.device_put(constants)


def _encoder_part(params: Any, stats: Any) -> tuple[Any, Any]:
    return params[0], stats.get(0, {})


def step_keys(seed: Array, epoch: Array, steps: int, sharded: bool = False) -> PRNGKeyArray:
    # On a CPU, JAX's default generator runs as a loop of small kernels, and Philox as one kernel.
    # But JAX cannot compile Philox under `shard_map`.
    key = jax.random.key(seed, impl="threefry2x32" if sharded else "philox4x32")
    return jax.random.split(jax.random.fold_in(key, epoch), steps)


def gradients(
    program: CompiledStep, constants: StepConstants, params: Any, stats: Any, graph: Graph, key: PRNGKeyArray
) -> tuple[Any, dict[str, Array], Any]:
    """Return the gradients of the mean loss over all shards, the metrics, and the new `stats`."""

    def loss_of(params: Any) -> tuple[Array, Any]:
        encoder, objective = model = nnx.merge(program.structure.graphdef, params, stats, constants.fixed)
        loss, metrics = objective(encoder, graph, key)
        return loss, ({"loss": loss, **metrics}, nnx.to_pure_dict(nnx.state(model, _STATE)))

    with nullcontext() if program.precision == "auto" else jax.default_matmul_precision(program.precision):
        grads, (metrics, after) = jax.grad(loss_of, has_aux=True)(params)
    return *mean_over_shards((grads, metrics)), after


def train_step(
    program: CompiledStep,
    constants: StepConstants,
    table: FeatureTable,
    carry: Any,
    inputs: tuple[Graph, PRNGKeyArray],
) -> tuple[Any, dict[str, Array]]:
    """Take one step of the optimizer. `carry` is the first three parts of a `TrainState`."""
    (params, stats, optimizer), (packed, key) = carry, inputs
    graph = assemble(table, packed, jax.random.fold_in(key, _FEATURE_STREAM))
    grads, metrics, stats = gradients(program, constants, params, stats, graph, key)
    updates, optimizer = program.optimizer(constants).update(grads, optimizer, params)
    if constants.encoder_lr_scale is not None:
        updates[0] = jax.tree.map(lambda update: update * constants.encoder_lr_scale, updates[0])
    return (optax.apply_updates(params, updates), stats, optimizer), metrics


def end_epoch(program: CompiledStep, state: TrainState, carry: Any, loss: Array) -> TrainState:
    state = state._replace(params=carry[0], stats=carry[1], optimizer=carry[2], epoch=state.epoch + 1)
    if program.patience:
        now, better = (_encoder_part(*carry[:2]), loss, state.epoch), loss < state.best_loss
        state = TrainState(*state[:4], *jax.tree.map(lambda a, b: jnp.where(better, a, b), now, state[4:]))
    return state


def _run_epochs(
    program: CompiledStep,
    state: TrainState,
    constants: StepConstants,
    table: FeatureTable,
    batches: Graph,
    seed: Array,
    count: Array,
) -> tuple[TrainState, dict[str, Float[Array, " epochs"]]]:
    @jax.jit  # This makes `eval_shape` and the loop share one trace.
    def epoch(state: TrainState) -> tuple[TrainState, dict[str, Array]]:
        keys = step_keys(seed, state.epoch, len(batches.n_node))
        carry, metrics = jax.lax.scan(partial(train_step, program, constants, table), state[:3], (batches, keys))
        means = jax.tree.map(jnp.mean, metrics)
        return end_epoch(program, state, carry, means["loss"]), means

    def logged_epoch(carry: tuple[TrainState, Any]) -> tuple[TrainState, Any]:
        after, means = epoch(carry[0])
        row = carry[0].epoch - state.epoch
        return after, jax.tree.map(lambda column, value: column.at[row].set(value), carry[1], means)

    def unfinished(carry: tuple[TrainState, Any]) -> Array:
        now = carry[0]
        return (now.epoch < state.epoch + count) & ~program.out_of_patience(now.epoch, now.best_epoch)

    log = {name: jnp.zeros(MOST_EPOCHS_PER_CALL) for name in jax.eval_shape(epoch, state)[1]}
    return jax.lax.while_loop(unfinished, logged_epoch, (state, log))


@cache
def _compiled(small_steps: bool) -> Any:
    return jax.jit(_run_epochs, static_argnums=0, compiler_options=compiler_options(small_steps))


class PackedEpochs:
    """Runs the epochs from `first` on. Each is packed while the one before it runs, unless it is large."""

    waited = None

    def __init__(
        self, program: CompiledStep, constants: StepConstants, sampler: EpochSampler, seed: int, first: int
    ) -> None:
        self._program, self._constants, self._sampler, self._seed = program, constants, sampler, np.uint32(seed)
        self._batches: Graph | None = sampler.epoch(first)
        size = sum(array.nbytes for array in jax.tree.leaves(self._batches))
        self._packs_ahead = size <= _MOST_BYTES_AHEAD or jax.default_backend() != "cpu"
        self._workspace: Workspace | None = None
        self._run = _compiled(small_steps=isinstance(sampler, GraphBatches))

    def __call__(self, state: TrainState, count: int) -> tuple[TrainState, dict[str, Any]]:
        """Run up to `count` epochs on the same batches. Each one's mean metrics fill the start of a fixed array.

        `count` is data to one compiled loop, so how a run is cut into calls changes no bit of its result.
        """
        batches = self._batches or self._sampler.epoch(int(state.epoch))
        arguments = self._constants, self._sampler.table, batches, self._seed, np.int32(count)
        if self._workspace is None:
            memory = self._run.lower(self._program, state, *arguments).compile().memory_analysis()
            memmap.return_freed_memory()  # Parsing and compiling have freed much.
            self._workspace = Workspace(memory.temp_size_in_bytes, memory.output_size_in_bytes)
        if jax.default_backend() == "cpu":
            self._workspace.prepare()
        after, log = self._run(self._program, state, *arguments)
        self._batches = self._sampler.epoch(int(state.epoch) + count) if self._packs_ahead else None
        return after, jax.device_get(log)

    def close(self) -> None:
        del self._batches
