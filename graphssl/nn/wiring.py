"""The wiring between an encoder's layers: the virtual node, residual connections and jumping knowledge.

`run_layers` decides what flows where. An `Executor` holds the rows and does the arithmetic: on a batch inside one
compiled program, or on a large graph in chunks.
"""

from typing import Protocol, TypeVar, runtime_checkable

from jax import Array
from jaxtyping import Float

from graphssl.config.architecture import Architecture

Rows = TypeVar("Rows")


@runtime_checkable
class Executor(Protocol[Rows]):
    """The steps that `run_layers` asks for, on whatever holds the rows of all nodes."""

    def mean(self, x: Rows) -> Float[Array, "graphs width"]:
        """Return the mean of each graph's rows."""

    def virtual_node(self, depth: int, total: Float[Array, "graphs width"]) -> Float[Array, "graphs width"]:
        """Apply the virtual node's MLP that follows the layer at `depth`."""

    def convolve(self, depth: int, x: Rows, virtual: Float[Array, "graphs width"] | None) -> Rows:
        """Add each graph's `virtual` row to its nodes, and then project them and pass the layer's messages."""

    def finish(self, depth: int, x: Rows, skip: Rows | None) -> Rows:
        """Apply the layer's activation and norm, and then add `skip`."""

    def keep(self, block: str, x: Rows) -> None:
        """Make `x` this block of the embedding. If the block is filled already, keep the elementwise maximum."""


def block_of_layer(architecture: Architecture, depth: int) -> str | None:
    """Return the name of the embedding's block that a layer's output goes to, if any."""
    if architecture.jumping_knowledge == "concat":
        return f"layer_{depth + 1}"
    return "embedding" if architecture.jumping_knowledge == "max" or depth == architecture.depth - 1 else None


def run_layers(architecture: Architecture, executor: Executor[Rows], x: Rows) -> None:
    """Run every layer, starting from the first one's input `x`. The executor is left with the embedding."""
    virtual = None
    for depth in range(architecture.depth):
        if depth and architecture.virtual_node:
            mean = executor.mean(x)
            virtual = executor.virtual_node(depth - 1, mean if virtual is None else virtual + mean)
        skip = x if depth and architecture.residual else None
        x = executor.finish(depth, executor.convolve(depth, x, virtual), skip)
        if block := block_of_layer(architecture, depth):
            executor.keep(block, x)
