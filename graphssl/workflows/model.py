"""A fine-tuned model as users hold it."""

import logging
import os
import shlex
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Unpack

import jax
import numpy as np
from msgspec.structs import replace

from graphssl.config.fields import convert_all, fields_of
from graphssl.config.inference import PredictSettings
from graphssl.config.keywords import ReadKeywords
from graphssl.config.reading import ReadRequest
from graphssl.data.rejected import AllRejectedError
from graphssl.errors import InputError
from graphssl.evaluation.predictions import Predictions
from graphssl.evaluation.predictors.base import SavableModel
from graphssl.evaluation.saved_outputs import OUTPUT_FILES, read_outputs, write_outputs
from graphssl.nn.task_heads import Head
from graphssl.runs.checkpoint.manifest import HeadManifest
from graphssl.runs.checkpoint.store import read_head
from graphssl.runtime import files, run_files
from graphssl.workflows.datasets import read_for_encoder
from graphssl.workflows.encoder import PretrainedEncoder, load
from graphssl.workflows.predicting import LinkQuery, PredictionColumns, all_rejected_table, prediction_table

logger = logging.getLogger(__name__)


class Model:
    """An encoder with a head, as `graphssl.finetune(...).model` and `graphssl.load_model` return it.

    `predict`, `save`, `task` and `encoder` are its supported interface.

    Attributes:
        encoder: The encoder under the head, which `embed` works with as with a pretrained one.

    Example:
        ```python
        model = graphssl.load_model("runs/model")
        table = pandas.DataFrame(model.predict())
        ```
    """

    def __init__(
        self,
        encoder: PretrainedEncoder,
        head: Head,
        manifest: HeadManifest,
        config: bytes | None,
        outputs: Mapping[str, Predictions],
    ) -> None:
        self.encoder, self.head, self.manifest, self.config = encoder, head, manifest, config
        self.outputs = outputs  # They are empty unless `needs_saved_outputs` holds.

    @property
    def task(self) -> str:
        """What the model predicts for: "node", "link" or "graph"."""
        return self.manifest.task

    def predict(
        self,
        data: Any = None,
        *,
        pairs: Any = None,
        top_k: int | None = None,
        sources: Any = (),
        all_edges: bool = False,
        on_progress: Callable[[int, int], None] | None = None,
        **reading: Unpack[ReadKeywords],
    ) -> PredictionColumns:
        """Predict for every node or graph, or score or propose links.

        Args:
            data: Anything that `graphssl.load_data` takes. Default: the data it was fine-tuned on.
            pairs: For links, the pairs of node ids to score, or a table of them, or "test" or "validation".
            top_k: For links, how many new ones to propose for each node. Default: 10, without `pairs`.
            sources: The ids of the nodes to propose links for. Default: all.
            all_edges: Take every held-out link for known, and let it carry messages: the data's own test links too.
            on_progress: Called while links are proposed, with the number of nodes done and their total.
            **reading: How to read the data, as for `graphssl.load_data`.

        Returns:
            Named columns, ready for `pandas.DataFrame`. Where they apply to any row, `labelled` marks those whose
                labels the model learned from, `warning` those that are unlike its training data, and `rejected`
                says why a row has no prediction.

        Raises:
            InputError: The data or the arguments are bad, or a column is mostly unlike the training data.
        """
        head, request = self.manifest, ReadRequest.parse(reading)
        top_k = convert_all({"top_k": top_k}, fields_of([PredictSettings])).get("top_k")
        query = LinkQuery(pairs, top_k, [sources] if np.isscalar(sources) else list(sources), all_edges)
        query.require_suited_to(head)
        try:
            dataset = read_for_encoder(replace(self.encoder.manifest, data=head.data), data, request)
        except AllRejectedError as error:
            return all_rejected_table(head, error)
        logger.info("%s", dataset.with_notes())
        is_own = self.encoder.manifest.schema.narrow(dataset).fingerprint() == head.data.fingerprint
        if data is None and not is_own:
            logger.warning("%s has changed since the model was fine-tuned on it.", dataset.source)
        with jax.enable_x64(False):
            return prediction_table(self, dataset, is_own, query, on_progress)

    def write(self, folder: Path) -> None:
        """Write the encoder and the head into the folder of a run."""
        SavableModel(self.encoder.network, self.head).save(folder, self.encoder.manifest, self.manifest)
        self.encoder.folder = folder

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the encoder, the head and `config.yaml`, for `graphssl.load_model` to open.

        Args:
            folder: A folder that holds no run yet.

        Raises:
            InputError: The folder already holds a run.
        """
        folder = Path(folder).expanduser()
        run_files.require_no_run(folder)
        write_outputs(folder, self.outputs)
        self.write(folder)
        if self.config is not None:
            files.write_atomically(folder / run_files.CONFIG, self.config)

    def __repr__(self) -> str:
        return f"<{self.task} model of {self.manifest.label!r} on {self.manifest.data.name}>"


def needs_saved_outputs(head: HeadManifest) -> bool:
    """Return whether the model has learned from the held-out pairs that `predict` can be asked to score."""
    return head.shape.pairs is not None and head.refitted


def load_model(folder: str | os.PathLike[str]) -> Model:
    """Open the model in a fine-tuning's folder. No code is run, and nothing is unpickled.

    Args:
        folder: The `out` of `graphssl.finetune`, or a folder that `Model.save` wrote.

    Returns:
        The model.

    Raises:
        InputError: The folder holds no model, or one that is damaged or of a newer format.
    """
    folder = Path(folder).expanduser()
    if not (folder / run_files.HEAD_JSON).is_file():
        cure = "Give the folder of a fine-tuning."
        if (folder / run_files.ENCODER_JSON).is_file():
            command = shlex.join(["graphssl", "finetune", "--checkpoint", str(folder)])
            cure = f"It holds an encoder without a head. Make one: {command}"
        elif (folder / run_files.RESULTS).is_file():
            cure = "Its probe only scores. Fine-tune with `probe='logistic'` or `mode='full'`."
        elif (folder / run_files.STATE).is_dir():
            cure = "Its run is unfinished. Go on with `resume=True`."
        raise InputError(f"There is no model at {folder}. {cure}")
    encoder = load(folder)
    config, encoder.config = encoder.config, None
    head, manifest = read_head(folder, encoder.manifest.tensors_sha256)
    parts = OUTPUT_FILES if needs_saved_outputs(manifest) else ()
    outputs = {part: saved for part in parts if (saved := read_outputs(folder, part))}
    return Model(encoder, head, manifest, config, outputs)
