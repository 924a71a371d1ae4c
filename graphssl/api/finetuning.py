"""`graphssl.finetune`."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, Unpack

from graphssl.config.fields import spelling
from graphssl.config.finetuning import FinetuneRequest
from graphssl.config.keywords import FinetuneKeywords, Names, PathLike, Task
from graphssl.config.registry import LAYERS
from graphssl.errors import InputError
from graphssl.evaluation.results import Results
from graphssl.workflows.encoder import PretrainedEncoder
from graphssl.workflows.finetuning import run_finetuning


class LayerName(str):
    """A value of `encoder` that names a layer even if a folder has that name, as the flag's value always does."""


def finetune(
    encoder: PretrainedEncoder | PathLike | None = None,
    data: Any = None,
    *,
    nodes: Any = None,
    label: Names | None = None,
    task: Task | None = None,
    mode: Literal["linear", "full", "scratch"] | None = None,
    metric: str | None = None,
    split: str | None = None,
    seed: int | None = None,
    seeds: int | None = None,
    epochs: int | None = None,
    lr: float | None = None,
    out: PathLike | None = None,
    config: PathLike | None = None,
    resume: bool = False,
    on_score: Callable[[int, int], None] | None = None,
    on_epoch: Callable[[dict[str, float], int], None] | None = None,
    on_progress: Callable[[int, int, str], None] | None = None,
    **settings: Unpack[FinetuneKeywords],
) -> Results:
    """Make a model for a node, link or graph task, and score it beside its baselines.

    Unless the split is the data's own, the model that is kept is then fitted again on all labels or links.
    A setting that is left out, or is `None`, comes from `config`, or else from the defaults for the task.

    Args:
        encoder: A pretrained encoder or the folder of a run, which `checkpoint=` also gives. `mode="scratch"`
            needs none, and there this is the name of a layer, such as "gcn".
        data: Anything that `graphssl.load_data` takes. Default: the data that the encoder records.
        nodes: A table with a row for each node: its id, features and label. It is a path or a pandas frame.
        label: The columns to predict.
        task: What is predicted. Default: what the encoder held out, else nodes, or graphs for a collection.
        mode: "linear" (the default) freezes the encoder, "full" trains it too, and "scratch" trains a new one.
        metric: The metric that chooses and scores, such as "accuracy", "roc-auc", "rmse", "hits@20" or "mrr".
        split: How labels or links are split, such as "random:0.1,0.1", "folds:10" or "scaffold". Default: the
            data's own split, else by time if it has times, else at random.
        seed: The first seed. Default: 0.
        seeds: The number of repeats, each with its own random split and random weights. Default: 1.
        epochs: The most passes over the training part, for whatever is trained by gradient descent.
        lr: Adam's learning rate for the head, and for an encoder from scratch.
        out: A folder for the model, its results and its config. Without one, nothing is written.
        config: A YAML file of settings, such as the `config.yaml` of an earlier run.
        resume: Go on with the unfinished run in `out`.
        on_score: Called with the number of scores done and their total.
        on_epoch: Called after each epoch of each training, with its metrics and the most epochs that it may take.
        on_progress: Called with how much of a step is done, its total, and its name: a row, "intervals" or
            "refitting".
        **settings: Any other flag of `graphssl finetune`, with underscores for dashes, such as `head="mlp"`.

    Returns:
        The results, which print as a table and a verdict. Their `model` predicts.

    Raises:
        InputError: The data or a setting cannot be used, the task has no labels, the encoder has seen what would
            be tested, or `out` already holds a run.
        DivergedError: The loss stopped being finite.

    Example:
        ```python
        results = graphssl.finetune("run", mode="full", seeds=3, out="model")
        print(results)
        predictions = results.model.predict()
        ```
    """
    if not isinstance(encoder, PretrainedEncoder | str | os.PathLike | None):
        raise InputError(f"finetune takes an encoder first, not a {type(encoder).__name__}. Give data as `data=`.")
    names_layer = _names_layer(encoder, mode)
    named = {
        "encoder": str(encoder) if names_layer else None,
        "nodes": nodes,
        "label": label,
        "task": task,
        "mode": mode,
        "metric": metric,
        "split": split,
        "seed": seed,
        "seeds": seeds,
        "epochs": epochs,
        "lr": lr,
    }
    request = FinetuneRequest.parse({**named, **settings}, config)
    folder = None if out is None else Path(out).expanduser()
    checkpoint = None if names_layer else encoder
    return run_finetuning(checkpoint, data, request, folder, resume, on_score, on_epoch, on_progress)


def _names_layer(encoder: object, mode: str | None) -> bool:
    """Return whether `encoder` is the name of a layer. A config or a resumed run may hold the mode."""
    if isinstance(encoder, LayerName):
        return True
    if not isinstance(encoder, str) or Path(encoder).expanduser().is_dir():
        return False
    return spelling(mode) == "scratch" or (mode is None and spelling(encoder) in LAYERS)
