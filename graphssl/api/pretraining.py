"""`graphssl.pretrain`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Unpack

from graphssl.config.keywords import Names, PathLike, PretrainKeywords
from graphssl.config.pretraining import PretrainRequest, PretrainSettings
from graphssl.data.dataset import Dataset
from graphssl.workflows.encoder import PretrainedEncoder
from graphssl.workflows.holding_out import labelled_level
from graphssl.workflows.pretraining import prepare_pretraining, run_pretraining


def pretrain(
    data: Any = None,
    method: str | None = None,
    *,
    nodes: Any = None,
    label: Names | None = None,
    encoder: str | None = None,
    depth: int | None = None,
    width: int | None = None,
    epochs: int | None = None,
    lr: float | None = None,
    seed: int | None = None,
    split: str | None = None,
    hold_out_links: bool | None = None,
    out: PathLike | None = None,
    config: PathLike | None = None,
    resume: bool = False,
    on_start: Callable[[Dataset, PretrainSettings], None] | None = None,
    on_epoch: Callable[[dict[str, float], int], None] | None = None,
    **settings: Unpack[PretrainKeywords],
) -> PretrainedEncoder:
    """Pretrain an encoder without labels.

    A setting that is left out, or is `None`, comes from `config`, or else from the method's defaults for the data.

    Args:
        data: Anything that `graphssl.load_data` takes. Default: the built-in digits.
        method: "graphcl" (the default), "dgi", "masked-feature", "context", "graphmae", "masked-edge",
            "cca-ssg", "bgrl", or one registered through `graphssl.extend`.
        nodes: A table with a row for each node: its id, features and label. It is a path or a pandas frame.
        label: The columns that are to be predicted later. They are kept out of the features.
        encoder: The message-passing layer: "gcn", "gin", "sage", "gat", "appnp", "rgcn", or a registered one.
        depth: The number of layers.
        width: The number of outputs of each layer.
        epochs: The most passes over the data.
        lr: Adam's learning rate.
        seed: The seed of every random choice. Default: 0.
        split: How labels or links are split, such as "random:0.1,0.1" or "time:0.8,0.1". With `inductive=True`
            or `hold_out_links=True`, pretraining does not see what the split holds out.
        hold_out_links: Leave out the validation and test links, so that `graphssl.finetune` can score on them.
        out: A folder for the run. Without one, nothing is written.
        config: A YAML file of settings, such as the `config.yaml` of an earlier run.
        resume: Go on with the run in `out`.
        on_start: Called before training, with the data as it was read and with all the settings.
        on_epoch: Called after each epoch, with its metrics and the most epochs that the run may take.
        **settings: Any other flag of `graphssl pretrain`, with underscores for dashes, such as
            `augment=["subgraph"]`. The options of a registered method work too, though no type checker knows them.

    Returns:
        The encoder, with `embed` and `save`. Unlike the command, this function does not score it.

    Raises:
        InputError: The data or a setting cannot be used, or `out` already holds a run.
        DivergedError: The loss stopped being finite. `out` keeps the last good state.

    Example:
        ```python
        encoder = graphssl.pretrain("edges.csv", "dgi", nodes="nodes.csv", label="fraud", width=128, out="run")
        vectors = encoder.embed()
        ```
    """
    named = {
        "method": method,
        "nodes": nodes,
        "label": label,
        "encoder": encoder,
        "depth": depth,
        "width": width,
        "epochs": epochs,
        "lr": lr,
        "seed": seed,
        "split": split,
        "hold_out_links": hold_out_links,
    }
    request = PretrainRequest.parse({**named, **settings}, config)
    folder = None if out is None else Path(out).expanduser()
    dataset, resolved = prepare_pretraining(data, request, folder, resume)
    if on_start:
        on_start(dataset, resolved)
    return run_pretraining(dataset, resolved, folder, resume, on_epoch)


def can_be_scored(data: Dataset, settings: PretrainSettings) -> bool:
    """Return whether a pretraining has labels or held-out links to be scored on."""
    return settings.data.hold_out_links or labelled_level(data) in data.targets
