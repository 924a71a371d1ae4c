"""A fine-tuned model as users hold it."""

import logging
import os
from pathlib import Path
from typing import Any, TypeAlias

import jax
import numpy as np
from msgspec.structs import replace

from graphssl import files
from graphssl.api.datasets import data_for
from graphssl.api.encoder import PretrainedEncoder, load
from graphssl.api.pairs import node_numbers, read_pairs
from graphssl.checkpoint.manifest import HeadManifest
from graphssl.checkpoint.saved_split import SavedSplit
from graphssl.checkpoint.store import read_head, write_encoder, write_head
from graphssl.data.dataset import Dataset, Level
from graphssl.data.link_splits import training_graph, with_held_links
from graphssl.data.non_edges import Partners
from graphssl.data.splits import SplitRule
from graphssl.errors import InputError
from graphssl.evaluation.problems import link_questions
from graphssl.metrics import Metric
from graphssl.nn.snapshot import Snapshot
from graphssl.nn.task_heads import Head
from graphssl.prediction import best_new_links, predict_pairs, predict_rows
from graphssl.settings.fields import convert_all, fields_of, flag
from graphssl.settings.finetuning import PredictSettings
from graphssl.settings.reading import Reading

logger = logging.getLogger(__name__)

Table: TypeAlias = dict[str, np.ndarray]
_USUAL_TOP_K = 10


class Model:
    """An encoder with a head. From `graphssl.finetune(...).model` or `graphssl.load_model`.

    Supported: `predict`, `save`, `task` and `encoder`.
    """

    def __init__(
        self, encoder: PretrainedEncoder, head: Head, manifest: HeadManifest, config: bytes | None
    ) -> None:
        self.encoder, self.head, self.manifest, self.config = encoder, head, manifest, config

    @property
    def task(self) -> str:
        return self.manifest.task

    @jax.enable_x64(False)
    def predict(
        self,
        data: Any = None,
        *,
        pairs: Any = None,
        top_k: int | None = None,
        sources: Any = (),
        all_edges: bool = False,
        **reading: Any,
    ) -> Table:
        """Predictions as named columns, ready for `pandas.DataFrame`.

        Args:
            data: Anything that `graphssl.load_data` takes. Default: the data it was fine-tuned on.
            pairs: For links, the pairs of node ids to score, or a table of them, or "test" or "validation".
            top_k: For links, how many new ones to propose for each node. Default: 10, without `pairs`.
            sources: The ids of the nodes to propose links for. Default: all.
            all_edges: On its own data, let the links that it held out carry messages too.
            **reading: Flags of reading, as for `graphssl.load_data`.
        """
        given = convert_all({**reading, "top_k": top_k}, fields_of([PredictSettings, Reading]))
        dataset = data_for(replace(self.encoder.manifest, data=self.manifest.data), data, given)
        logger.info("%s", dataset.with_notes())
        own = self.encoder.manifest.schema.narrow(dataset).fingerprint() == self.manifest.data.fingerprint
        if data is None and not own:
            logger.warning("%s has changed since the model was fine-tuned on it.", dataset.source)
        split = self.manifest.split if own else None
        sources = [sources] if np.isscalar(sources) else list(sources)
        if self.manifest.task == "link":
            return self._links(dataset, split, pairs, given.get("top_k"), sources, all_edges)
        asked = {"pairs": pairs is not None, "top_k": top_k, "sources": sources, "all_edges": all_edges}
        if used := [name for name, value in asked.items() if value]:
            raise InputError(
                f"{flag(used[0])} is for links, and this model predicts for {self.task}s. Leave it out."
            )
        return self._rows(dataset, self.manifest.task, split)

    def _rows(self, data: Dataset, level: Level, split: SavedSplit | None) -> Table:
        outputs = predict_rows(Snapshot.of(self.head), self.encoder.embed(data, level=level), self.manifest.kind)
        table = {"id": data.ids(level), **self._columns(outputs)}
        if split:
            table["split"] = np.full(len(outputs), "", "U10")
            for part, rows in vars(split.rows(data)).items():
                table["split"][[] if rows is None else rows] = part
        return table

    def _links(
        self,
        data: Dataset,
        split: SavedSplit | None,
        pairs: Any,
        top_k: int | None,
        sources: list[Any],
        all_edges: bool,
    ) -> Table:
        asked: np.ndarray
        kind, partners, ids = self.manifest.kind, Partners(data, self.manifest.bipartite), data.ids("node")
        if pairs is not None and (top_k or sources):
            raise InputError(
                "--pairs names the links to score, and --top-k and --sources look for them. Give one kind."
            )
        if pairs is None and kind != "links":
            raise InputError("This model predicts the types of given links. Name them with --pairs.")
        if isinstance(pairs, str) and pairs in ("test", "validation"):
            if split is None:
                raise InputError(
                    f"--pairs {pairs} is a part of the model's own data. Leave out --data, or give a file."
                )
            held, metric = getattr(split.links(data), pairs), Metric(self.manifest.metric, kind)
            asked = link_questions(held, partners, metric, split.seed).asked.reshape(-1, 2)
        elif pairs is not None:
            asked = read_pairs(pairs, data, self.manifest.data.reading)
        else:
            can_start = partners.can_start()
            asked = node_numbers(sources, data) if sources else np.flatnonzero(can_start)
            if not can_start[asked].all():
                raise InputError(
                    f"Links only end at nodes like {ids[asked[~can_start[asked]][0]]}. Give other --sources."
                )

        z = self.encoder.embed(self._message_graph(data, split, all_edges), level="node")
        if pairs is None:
            asked, scores = best_new_links(Snapshot.of(self.head), z, partners, asked, top_k or _USUAL_TOP_K)
            starts = np.flatnonzero(np.diff(asked[:, 0], prepend=-1))
            more = {
                "score": scores,
                "rank": np.arange(len(asked)) + 1 - np.repeat(starts, np.diff(starts, append=len(asked))),
            }
        else:
            more = self._columns(predict_pairs(Snapshot.of(self.head), z, asked, kind))
            more["linked"] = np.asarray(partners.linked()[asked[:, 0], asked[:, 1]]).astype(np.int8)
        return {"source": ids[asked[:, 0]], "destination": ids[asked[:, 1]], **more}

    def _message_graph(self, data: Dataset, split: SavedSplit | None, all_edges: bool) -> Dataset:
        if not all_edges:
            return training_graph(data, SplitRule.parse(split.rule), split.links(data)) if split else data
        if data.links and any(part.on == "edge" for part in self.encoder.manifest.schema.given):
            raise InputError(
                f"The links that {data.name} holds out lack the edge features that the encoder takes. "
                "Leave out --all-edges, or give --data without a split."
            )
        return with_held_links(data) if data.links else data

    def _columns(self, outputs: np.ndarray) -> Table:
        kind, names = self.manifest.kind, self.manifest.names
        if kind == "links" or (kind == "regression" and len(names) == 1):
            return {"score" if kind == "links" else "prediction": outputs[:, 0]}
        prefix = "prediction" if kind == "regression" else "probability"
        table = {f"{prefix}_{name}": column for name, column in zip(names, outputs.T, strict=True)}
        return {"prediction": np.array(names)[outputs.argmax(axis=1)], **table} if kind == "classes" else table

    def write(self, folder: Path) -> None:
        write_head(
            folder, self.head, self.manifest, write_encoder(folder, self.encoder.network, self.encoder.manifest)
        )
        self.encoder.folder = folder

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the encoder, the head and `config.yaml` to a folder that holds no run yet."""
        folder = Path(folder).expanduser()
        files.require_no_run(folder)
        self.write(folder)
        if self.config is not None:
            files.write_atomically(folder / files.CONFIG, self.config)

    def __repr__(self) -> str:
        return f"<{self.task} model of {self.manifest.label!r} on {self.manifest.data.name}>"


def load_model(folder: str | os.PathLike[str]) -> Model:
    """Open the model in a fine-tuning's folder. No code is run, and nothing is unpickled.

    Raises:
        InputError: It holds no model, or one that is damaged or of a newer format.
    """
    folder = Path(folder).expanduser()
    if not (folder / files.HEAD_JSON).is_file():
        cure = "Give the folder of a fine-tuning."
        if (folder / files.ENCODER_JSON).is_file():
            cure = f"It holds an encoder without a head. Make one: graphssl finetune --checkpoint {folder}"
        elif (folder / files.RESULTS).is_file():
            cure = "Its probe only scores. Fine-tune with --probe logistic or --mode full."
        elif (folder / files.STATE).is_dir():
            cure = "Its run is unfinished. Go on with --resume."
        raise InputError(f"There is no model at {folder}. {cure}")
    encoder = load(folder)
    config, encoder.config = encoder.config, None
    return Model(encoder, *read_head(folder, encoder.manifest.tensors_sha256), config)
