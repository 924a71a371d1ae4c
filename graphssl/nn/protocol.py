"""What an objective may ask of an encoder."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from jax import Array
from jaxtyping import Float, Int, PRNGKeyArray

from graphssl.config.architecture import Architecture
from graphssl.graph.batch import Graph
from graphssl.graph.features import Features
from graphssl.sampling.cost import StepCost


@runtime_checkable
class GraphEncoder(Protocol):
    """A Flax NNX module: an input module, then a backbone of layers, giving an embedding with named blocks.

    Rows of masked nodes come out finite but meaningless. Dropout and DropEdge need a `key`, and `training`
    makes norms use the statistics of the batch.
    """

    architecture: Architecture

    @property
    def width(self) -> int:
        """The number of columns of an embedding."""

    @property
    def embedding_blocks(self) -> dict[str, slice]:
        """The columns of each named block of an embedding, in order."""

    def step_cost(self) -> StepCost:
        """Return what one pass computes, from which a step's memory is estimated."""

    def project(self, features: Features, key: PRNGKeyArray | None = None) -> Float[Array, "nodes projected"]:
        """Run the input module and the first layer's work on each node alone, often most of the encoder's work.

        It commutes with any reordering or replacing of rows, so views that differ only in that share it.
        """

    def __call__(
        self,
        graph: Graph,
        key: PRNGKeyArray | None = None,
        *,
        training: bool = False,
        projected: Float[Array, "nodes projected"] | None = None,
        pooled: bool = False,
    ) -> Float[Array, "rows width"]:
        """Embed the nodes, or if `pooled` the graphs. `projected` stands in for the result of `project`.

        In a batch of sampled neighbours each hop computes fewer rows, and only those of the last come out.
        """

    def views(self, graphs: Sequence[Graph], key: PRNGKeyArray, *, pooled: bool = False) -> list[Array]:
        """Embed several views of one batch for training, each with its own dropout and statistics."""

    def view_rows(self, graphs: Sequence[Graph], key: PRNGKeyArray, rows: Int[Array, " rows"]) -> list[Array]:
        """Return these rows of `views`, which may take less memory than all of them."""
