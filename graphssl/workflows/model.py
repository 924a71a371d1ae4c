"""A fine-tuned model as users hold it."""

import logging
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import jax
import numpy as np
from msgspec.structs import replace

from graphssl.config.fields import convert_all, fields_of
from graphssl.config.finetuning import PredictSettings
from graphssl.config.reading import ReadOptions
from graphssl.data.dataset import Dataset, Level
from graphssl.data.rejected import AllRejectedError, with_rejected
from graphssl.data.splits.link_candidates import LinkCandidates
from graphssl.data.wording import counted
from graphssl.errors import InputError, keyword
from graphssl.evaluation.answers import Predictions
from graphssl.evaluation.metrics import Metric
from graphssl.evaluation.problems import link_questions
from graphssl.evaluation.saved_outputs import read_outputs, write_outputs
from graphssl.features.drift import check_drift
from graphssl.inference.prediction import best_new_links, predict_pairs, predict_rows
from graphssl.nn.snapshot import Snapshot
from graphssl.nn.task_heads import Head
from graphssl.runs.manifest import HeadManifest
from graphssl.runs.saved_split import SavedSplit
from graphssl.runs.store import read_head, write_encoder, write_head
from graphssl.runtime import files
from graphssl.workflows.datasets import data_for
from graphssl.workflows.encoder import PretrainedEncoder, load
from graphssl.workflows.known_links import scored_graph, source_nodes, usual_graph, whole_graph, without_test_links
from graphssl.workflows.pairs import read_pairs

logger = logging.getLogger(__name__)

Table: TypeAlias = dict[str, np.ndarray]
_USUAL_TOP_K = 10


class Model:
    """An encoder with a head. From `graphssl.finetune(...).model` or `graphssl.load_model`.

    Supported: `predict`, `save`, `task` and `encoder`.
    """

    def __init__(
        self,
        encoder: PretrainedEncoder,
        head: Head,
        manifest: HeadManifest,
        config: bytes | None,
        outputs: Mapping[str, Predictions] = {},
    ) -> None:
        """A refitted link model needs the `outputs` of the fit that was scored, by part."""
        self.outputs = outputs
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
        on_progress: Callable[[int, int], None] | None = None,
        **reading: Any,
    ) -> Table:
        """Predictions as named columns, ready for `pandas.DataFrame`.

        Where they apply to any row, `labelled` marks those whose labels the model learned from, `warning` those
        that are unlike its training data, and `rejected` says why a row has no prediction.

        Args:
            data: Anything that `graphssl.load_data` takes. Default: the data it was fine-tuned on.
            pairs: For links, the pairs of node ids to score, or a table of them, or "test" or "validation".
            top_k: For links, how many new ones to propose for each node. Default: 10, without `pairs`.
            sources: The ids of the nodes to propose links for. Default: all.
            all_edges: Take every held-out link for known, and let it carry messages: the data's own test links too.
            on_progress: Called while links are proposed, with the number of nodes done and their total.
            **reading: Flags of reading, as for `graphssl.load_data`.
        """
        given = convert_all({**reading, "top_k": top_k}, fields_of([PredictSettings, ReadOptions]))
        task, sources = self.manifest.task, [sources] if np.isscalar(sources) else list(sources)
        asked = {"pairs": pairs is not None, "top_k": top_k, "sources": sources, "all_edges": all_edges}
        if task != "link" and (used := [name for name, value in asked.items() if value]):
            raise InputError(f"{keyword(used[0])} is for links, and this model predicts for {task}s. Leave it out.")
        try:
            dataset = data_for(replace(self.encoder.manifest, data=self.manifest.data), data, given)
        except AllRejectedError as error:
            if task != "graph" or not error.rejected:
                raise
            logger.warning("%s", error)
            nothing = self._columns(np.zeros((0, len(self.manifest.names))))
            return with_rejected({"id": np.zeros(0, str), **nothing}, error.rejected)
        logger.info("%s", dataset.with_notes())
        own = self.encoder.manifest.schema.narrow(dataset).fingerprint() == self.manifest.data.fingerprint
        if data is None and not own:
            logger.warning("%s has changed since the model was fine-tuned on it.", dataset.source)
        if task == "link":
            return self._links(dataset, own, pairs, given.get("top_k"), sources, all_edges, on_progress)
        return self._rows(dataset, task, own)

    def _marks(self, data: Dataset, level: Level, own: bool) -> np.ndarray:
        """Say how each row is unlike the training data. A column that mostly is raises an `InputError`."""
        return np.full(data.count(level), "") if own else check_drift(self.encoder.manifest.schema, data, level)

    def _rows(self, data: Dataset, level: Level, own: bool) -> Table:
        head, marks = self.manifest, self._marks(data, level, own)
        outputs = predict_rows(Snapshot.of(self.head), self.encoder.embed_dataset(data, level), head.kind)
        table = {"id": data.ids(level), **self._columns(outputs)}
        if own and head.split and not head.refitted:
            table["split"] = np.full(len(outputs), "", "U10")
            for part, rows in vars(head.split.rows(data)).items():
                table["split"][[] if rows is None else rows] = part
        if head.learned:
            learned = (head.learned.in_own if own else head.learned.in_other)(data, level)
            table |= {"labelled": learned.astype(np.int8)} if learned.any() else {}
        table |= _warnings(marks)
        return with_rejected(table, data.rejected) if level == "graph" else table

    def _links(
        self,
        data: Dataset,
        own: bool,
        pairs: Any,
        top_k: int | None,
        sources: list[Any],
        all_edges: bool,
        on_progress: Callable[[int, int], None] | None,
    ) -> Table:
        head, schema, ids = self.manifest, self.encoder.manifest.schema, data.ids("node")
        if pairs is not None and (top_k or sources):
            raise InputError(
                "`pairs=` names the links to score, and `top_k=` and `sources=` look for them. Give one kind."
            )
        if pairs is None and head.kind != "links":
            raise InputError("This model predicts the types of given links. Name them with `pairs=`.")
        split, marks = head.split if own else None, self._marks(data, "node", own)
        part = pairs if isinstance(pairs, str) and pairs in ("test", "validation") else None
        partners = LinkCandidates(data if part or all_edges else without_test_links(data), head.bipartite)

        def embeddings() -> np.ndarray:
            if all_edges:
                return self.encoder.embed_dataset(whole_graph(data, schema), "node")
            graph = scored_graph(data, split) if part and split else usual_graph(data, head, schema, split)
            return self.encoder.embed_dataset(graph, "node")

        if pairs is None:
            asked, count = source_nodes(sources, partners), top_k or _USUAL_TOP_K
            asked, scores = best_new_links(
                Snapshot.of(self.head), embeddings(), partners, asked, count, on_progress
            )
            starts = np.flatnonzero(np.diff(asked[:, 0], prepend=-1))
            ranks = np.arange(len(asked)) + 1 - np.repeat(starts, np.diff(starts, append=len(asked)))
            more = {"score": scores, "rank": ranks}
        else:
            asked = self._held_pairs(partners, split, part) if part else read_pairs(pairs, data, head.data.reading)
            if part and head.refitted and not all_edges:
                more = self._columns(self._scored_outputs(part, len(asked)))
            else:
                more = self._columns(predict_pairs(Snapshot.of(self.head), embeddings(), asked, head.kind))
            more["linked"] = np.asarray(partners.linked()[asked[:, 0], asked[:, 1]]).astype(np.int8)
        if (marks != "").any():
            first, second = marks[asked.T]
            more |= _warnings(np.where(first != "", first, second))
        return {"source": ids[asked[:, 0]], "destination": ids[asked[:, 1]], **more}

    def _held_pairs(self, partners: LinkCandidates, split: SavedSplit | None, part: str) -> np.ndarray:
        if split is None:
            raise InputError(
                f"`pairs='{part}'` is a part of the model's own data. Leave out `data=`, or give a file."
            )
        held, metric = getattr(split.links(partners.data), part), Metric(self.manifest.metric, self.manifest.kind)
        return link_questions(held, partners, metric, split.seed).asked.reshape(-1, 2)

    def _scored_outputs(self, part: str, pairs: int) -> np.ndarray:
        """Give the outputs from before the refit, since the model has now learned from these pairs."""
        if (saved := self.outputs.get(part)) is None:
            raise InputError(
                f"This model has learned from its {part} links, and its folder lacks the outputs from before that. "
                "Copy the whole run, or fine-tune with `no_refit=True`."
            )
        return saved.pooled().outputs.reshape(pairs, -1)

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
        write_outputs(folder, self.outputs)
        self.write(folder)
        if self.config is not None:
            files.write_atomically(folder / files.CONFIG, self.config)

    def __repr__(self) -> str:
        return f"<{self.task} model of {self.manifest.label!r} on {self.manifest.data.name}>"


def _warnings(marks: np.ndarray) -> Table:
    if not (count := np.sum(marks != "")):
        return {}
    logger.warning("%s unlike the training data: see the column 'warning'.", counted(count, "row is", "rows are"))
    return {"warning": marks}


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
            cure = "Its probe only scores. Fine-tune with `probe='logistic'` or `mode='full'`."
        elif (folder / files.STATE).is_dir():
            cure = "Its run is unfinished. Go on with `resume=True`."
        raise InputError(f"There is no model at {folder}. {cure}")
    encoder = load(folder)
    config, encoder.config = encoder.config, None
    head, manifest = read_head(folder, encoder.manifest.tensors_sha256)
    parts = ("validation", "test") if manifest.task == "link" and manifest.refitted else ()
    outputs = {part: saved for part in parts if (saved := read_outputs(folder, part))}
    return Model(encoder, head, manifest, config, outputs)
