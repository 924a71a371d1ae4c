"""The table that `Model.predict` returns, for the rows of a data set or for pairs of its nodes."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from jaxtyping import Float, Int, Shaped

from graphssl.data.dataset import Dataset, Level
from graphssl.data.rejected import AllRejectedError, with_rejected
from graphssl.data.splits.link_candidates import LinkCandidates
from graphssl.data.wording import counted
from graphssl.errors import InputError, keyword
from graphssl.evaluation.metrics import Metric, Outputs
from graphssl.evaluation.tasks.links import link_eval_set
from graphssl.features.drift import check_drift
from graphssl.inference.prediction import best_new_links, predict_pairs, predict_rows
from graphssl.nn.snapshot import Snapshot
from graphssl.runs.checkpoint.manifest import HeadManifest
from graphssl.runs.checkpoint.saved_split import SavedSplit
from graphssl.workflows.known_links import (
    inference_graph,
    scored_graph,
    source_nodes,
    whole_graph,
    without_test_links,
)
from graphssl.workflows.pairs import read_pairs

if TYPE_CHECKING:
    from graphssl.workflows.model import Model

logger = logging.getLogger(__name__)

PredictionColumns: TypeAlias = dict[str, np.ndarray]
_DEFAULT_TOP_K = 10


@dataclass(frozen=True)
class LinkQuery:
    """The arguments of `Model.predict` that only a model of links takes."""

    pairs: Any
    top_k: int | None
    sources: list[Any]
    all_edges: bool

    def require_suited_to(self, head: HeadManifest) -> None:
        """Refuse any of these arguments for a model that does not predict links."""
        values = vars(self) | {"pairs": self.pairs is not None}
        if head.task != "link" and (explicit := [name for name, value in values.items() if value]):
            raise InputError(
                f"{keyword(explicit[0])} is for links, and this model predicts for {head.task}s. Leave it out."
            )


def prediction_table(
    model: "Model", data: Dataset, is_own: bool, query: LinkQuery, on_progress: Callable[[int, int], None] | None
) -> PredictionColumns:
    """Return the table of the model's task. `is_own` says whether `data` is what the model was fine-tuned on."""
    task = model.manifest.task
    if task == "link":
        return _link_predictions(model, data, is_own, query, on_progress)
    return _row_predictions(model, data, task, is_own)


def all_rejected_table(head: HeadManifest, error: AllRejectedError) -> PredictionColumns:
    """Return a row for each graph that says why it was rejected. For any other task, raise `error`."""
    if head.task != "graph" or not error.rejected:
        raise error
    logger.warning("%s", error)
    nothing = _output_columns(head, np.zeros((0, len(head.names))))
    return with_rejected({"id": np.zeros(0, str), **nothing}, error.rejected)


def _output_columns(head: HeadManifest, outputs: Outputs) -> PredictionColumns:
    """Name the columns of a head's outputs. Classes also get a column with the likeliest."""
    kind, names = head.kind, head.names
    if kind == "links" or (kind == "regression" and len(names) == 1):
        return {"score" if kind == "links" else "prediction": outputs[:, 0]}
    prefix = "prediction" if kind == "regression" else "probability"
    columns = {f"{prefix}_{name}": column for name, column in zip(names, outputs.T, strict=True)}
    return {"prediction": np.array(names)[outputs.argmax(axis=1)], **columns} if kind == "classes" else columns


def _row_predictions(model: "Model", data: Dataset, level: Level, is_own: bool) -> PredictionColumns:
    """Predict for each node or graph."""
    head, drift = model.manifest, _drift(model, data, level, is_own)
    outputs = predict_rows(Snapshot.of(model.head), model.encoder.embed_dataset(data, level), head.kind)
    columns = {"id": data.ids(level), **_output_columns(head, outputs)}
    if is_own and head.split and not head.refitted:
        columns["split"] = np.full(len(outputs), "", "U10")
        for part, rows in vars(head.split.rows(data)).items():
            columns["split"][[] if rows is None else rows] = part
    if head.learned:
        learned = (head.learned.in_own if is_own else head.learned.in_other)(data, level)
        columns |= {"labelled": learned.astype(np.int8)} if learned.any() else {}
    columns |= _warning_column(drift)
    return with_rejected(columns, data.rejected) if level == "graph" else columns


def _link_predictions(
    model: "Model", data: Dataset, is_own: bool, query: LinkQuery, on_progress: Callable[[int, int], None] | None
) -> PredictionColumns:
    """Score the pairs that `query` names, or propose new links."""
    head, schema, pairs = model.manifest, model.encoder.manifest.schema, query.pairs
    if pairs is not None and (query.top_k or query.sources):
        raise InputError(
            "`pairs=` names the links to score, and `top_k=` and `sources=` look for them. Give one kind."
        )
    if pairs is None and head.kind != "links":
        raise InputError("This model predicts the types of given links. Name them with `pairs=`.")
    split, drift = head.split if is_own else None, _drift(model, data, "node", is_own)
    part = pairs if isinstance(pairs, str) and pairs in ("test", "validation") else None
    candidates = LinkCandidates(data if part or query.all_edges else without_test_links(data), head.bipartite)

    def embeddings() -> Float[np.ndarray, "nodes width"]:
        if query.all_edges:
            return model.encoder.embed_dataset(whole_graph(data, schema), "node")
        graph = scored_graph(data, split) if part and split else inference_graph(data, head, schema, split)
        return model.encoder.embed_dataset(graph, "node")

    if pairs is None:
        sources, count = source_nodes(query.sources, candidates), query.top_k or _DEFAULT_TOP_K
        links, scores = best_new_links(
            Snapshot.of(model.head), embeddings(), candidates, sources, count, on_progress
        )
        starts = np.flatnonzero(np.diff(links[:, 0], prepend=-1))
        ranks = np.arange(len(links)) + 1 - np.repeat(starts, np.diff(starts, append=len(links)))
        columns = {"score": scores, "rank": ranks}
    else:
        links = (
            _held_out_pairs(head, candidates, split, part) if part else read_pairs(pairs, data, head.data.reading)
        )
        if part and head.refitted and not query.all_edges:
            outputs = _outputs_before_refit(model, part).reshape(len(links), -1)
        else:
            outputs = predict_pairs(Snapshot.of(model.head), embeddings(), links, head.kind)
        columns = _output_columns(head, outputs)
        columns["linked"] = np.asarray(candidates.linked()[links[:, 0], links[:, 1]]).astype(np.int8)
    if (drift != "").any():
        first, second = drift[links.T]
        columns |= _warning_column(np.where(first != "", first, second))
    ids = data.ids("node")
    return {"source": ids[links[:, 0]], "destination": ids[links[:, 1]], **columns}


def _held_out_pairs(
    head: HeadManifest, candidates: LinkCandidates, split: SavedSplit | None, part: str
) -> Int[np.ndarray, "pairs 2"]:
    """Return the links and negatives on which one part of the model's split was scored."""
    if split is None:
        raise InputError(f"`pairs='{part}'` is a part of the model's own data. Leave out `data=`, or give a file.")
    held, metric = getattr(split.links(candidates.data), part), Metric(head.metric, head.kind)
    return link_eval_set(held, candidates, metric, split.seed).queries.reshape(-1, 2)


def _outputs_before_refit(model: "Model", part: str) -> Outputs:
    """Return the saved outputs for a part of the split, whose links the model has since learned from."""
    if (saved := model.outputs.get(part)) is None:
        raise InputError(
            f"This model has learned from its {part} links, and its folder lacks the outputs from before that. "
            "Copy the whole run, or fine-tune with `no_refit=True`."
        )
    return saved.pooled().outputs


def _drift(model: "Model", data: Dataset, level: Level, is_own: bool) -> Shaped[np.ndarray, " rows"]:
    """Say how each row is unlike the training data. A column that mostly is raises an `InputError`."""
    return np.full(data.count(level), "") if is_own else check_drift(model.encoder.manifest.schema, data, level)


def _warning_column(drift: Shaped[np.ndarray, " rows"]) -> PredictionColumns:
    if not (count := np.sum(drift != "")):
        return {}
    logger.warning("%s unlike the training data: see the column 'warning'.", counted(count, "row is", "rows are"))
    return {"warning": drift}
