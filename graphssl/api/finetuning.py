"""`graphssl.finetune`."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec.structs import asdict, replace

from graphssl import files
from graphssl.api.encoder import PretrainedEncoder, load
from graphssl.data.load import OBJECTS
from graphssl.data.splits import SplitRule
from graphssl.errors import InputError
from graphssl.evaluation.comparison import compare
from graphssl.report.results import Results
from graphssl.settings.fields import build, fields_of, read_settings, to_yaml
from graphssl.settings.groups import FinetuneSettings


def finetune(
    encoder: PretrainedEncoder | str | os.PathLike[str] | None = None,
    data: Any = None,
    *,
    out: str | os.PathLike[str] | None = None,
    config: str | os.PathLike[str] | None = None,
    on_score: Callable[[int, int], None] | None = None,
    **settings: Any,
) -> Results:
    """Score a frozen encoder on labels, beside an untrained encoder, raw features and propagated features.

    Args:
        encoder: An encoder, or the folder of a run. Default: the config's `checkpoint`.
        data: Anything that `graphssl.load_data` takes. Default: the data that the encoder records.
        out: A folder for `results.json` and `config.yaml`. Without one, nothing is written.
        config: A YAML file of settings. Keywords win over it.
        on_score: Called with the number of scores done and their total.
        **settings: Any flag of `graphssl finetune`, such as `task="node"`, `probe="svm"` or `seeds=5`.

    Raises:
        InputError: Bad data or settings, no labels for the task, or `out` already holds a run.
    """
    chosen = build(FinetuneSettings, read_settings(settings, config, fields_of([FinetuneSettings])))
    folder = None if out is None else Path(out).expanduser()
    if folder is not None:
        files.require_no_run(folder, "Choose another --out.")
    if not isinstance(encoder, PretrainedEncoder):
        if (checkpoint := encoder or chosen.checkpoint) is None:
            raise InputError("There is no encoder to score. Give --checkpoint the folder of a pretraining run.")
        encoder = load(checkpoint)
    dataset = encoder.dataset(chosen.data if data is None else data)
    level = dataset.level(chosen.task)
    rule = SplitRule.choose(chosen.split, dataset, level)
    inputs = encoder.inputs(dataset)

    varied = ["untrained encoder's weights"] if rule.kind == "given" else ["split", "untrained encoder's weights"]
    results = Results(
        data=dataset.name,
        task=level,
        mode=chosen.mode,
        metric=chosen.metric,
        probe=chosen.probe,
        split=str(rule),
        setting="transductive" if encoder.was_trained_on(dataset) else "transfer",
        seeds=list(range(chosen.seed, chosen.seed + chosen.seeds)),
        varied=varied if chosen.seeds > 1 else [],
        rows=compare(encoder.network, dataset, inputs, level, rule, chosen, on_score),
    )
    if folder is not None:
        checkpoint = str(encoder.folder.resolve()) if encoder.folder else None
        chosen = replace(chosen, checkpoint=checkpoint, data=dataset.source or OBJECTS, task=level, split=str(rule))
        files.require_no_run(folder, "Choose another --out.")
        files.write_atomically(folder / files.CONFIG, to_yaml(asdict(chosen)))
        files.write_atomically(folder / files.RESULTS, results.to_json().encode())
    return results
