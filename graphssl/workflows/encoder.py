"""A pretrained encoder as users hold it."""

import logging
import os
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float

from graphssl.config.reading import ReadRequest
from graphssl.data.dataset import Dataset, Level
from graphssl.features.schema import Inputs
from graphssl.inference import embedding
from graphssl.inference.diagnostics import Diagnostics
from graphssl.nn.encoder import Encoder
from graphssl.runs.checkpoint.manifest import Manifest
from graphssl.runs.checkpoint.store import read_encoder, write_encoder
from graphssl.runtime import files, run_files
from graphssl.workflows.datasets import read_for_encoder
from graphssl.workflows.inputs import encode

logger = logging.getLogger(__name__)


class PretrainedEncoder:
    """Weights with the feature schema that they expect, as `graphssl.pretrain` and `graphssl.load` return them.

    `embed`, `save`, `width` and `diagnostics` are its supported interface.

    Example:
        ```python
        encoder = graphssl.load("runs/cora")
        vectors = encoder.embed()
        ```
    """

    def __init__(
        self, network: Encoder, manifest: Manifest, config: bytes | None, folder: Path | None = None
    ) -> None:
        self.network, self.manifest, self.config, self.folder = network, manifest, config, folder

    @property
    def width(self) -> int:
        """The number of columns of an embedding."""
        return self.network.width

    @property
    def diagnostics(self) -> Diagnostics | None:
        """The `effective_rank`, `mean_similarity` and `collapsed` on its data, or `None` for a run cut short."""
        return self.manifest.diagnostics

    def embed(self, data: Any = None, *, level: Level | None = None) -> Float[np.ndarray, "rows width"]:
        """Embed the nodes or the graphs of a data set.

        Args:
            data: Anything that `graphssl.load_data` takes. Default: the data it was pretrained on.
            level: "node" or "graph". Default: node for one graph and graph for a collection. If it was
                pretrained on a collection, a list counts as one even with a single graph.

        Returns:
            A float32 row for each node or graph, in input order.

        Raises:
            InputError: The data is bad, or lacks a feature that the encoder takes.
        """
        if level is None and isinstance(data, list) and self.manifest.data.graphs > 1:
            level = "graph"
        return self.embed_dataset(self.dataset(data), level)

    def embed_dataset(self, data: Dataset, level: Level | None) -> Float[np.ndarray, "rows width"]:
        """Embed data that was already read for this encoder, or a part of such data."""
        return embedding.embed(self.network, self.inputs(data), data.level(level))

    def inputs(self, data: Dataset) -> Inputs:
        return encode(data, self.manifest.schema, self.manifest.architecture)

    def dataset(self, data: Any, request: ReadRequest | None = None, *, to_train: bool = False) -> Dataset:
        """Read `data` for this encoder or, if it is `None`, the data that the checkpoint records."""
        loaded = read_for_encoder(self.manifest, data, request, to_train=to_train)
        if data is None and not self.manifest.was_trained_on(loaded):
            logger.warning("%s has changed since the encoder was pretrained on it.", loaded.source)
        return loaded

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the checkpoint and its `config.yaml`, for `graphssl.load` to open.

        Args:
            folder: A folder that holds no run yet.

        Raises:
            InputError: The folder already holds a run.
        """
        folder = Path(folder).expanduser()
        run_files.require_no_run(folder)
        write_encoder(folder, self.network, self.manifest)
        if self.config is not None:
            files.write_atomically(folder / run_files.CONFIG, self.config)
        self.folder = folder

    def __repr__(self) -> str:
        shape, training = self.manifest.architecture, self.manifest.training
        how = "trained from scratch" if training.method == "scratch" else f"pretrained with {training.method}"
        if training.tuned_on is not None and training.method != "scratch":
            how += " and fine-tuned"
        return (
            f"<{shape.encoder.upper()} {shape.depth}x{shape.width} encoder, {how} "
            f"on {self.manifest.data.name} for {training.kept_epoch} epochs>"
        )


def load(folder: str | os.PathLike[str]) -> PretrainedEncoder:
    """Open the encoder in a run's folder. No code is run, and nothing is unpickled.

    Args:
        folder: The `out` of a pretraining or a fine-tuning, or a folder that `save` wrote.

    Returns:
        The encoder.

    Raises:
        InputError: The checkpoint is missing, damaged or of a newer format.
    """
    folder = Path(folder).expanduser()
    network, manifest = read_encoder(folder)
    if manifest.training.ending in ("interrupted", "diverged"):
        logger.warning(
            "The run in %s %s after epoch %d.", folder, manifest.training.ending, manifest.training.epochs
        )
    config = folder / run_files.CONFIG
    return PretrainedEncoder(network, manifest, config.read_bytes() if config.is_file() else None, folder)
