"""The pretrained encoder beside its baselines, on the same splits and with the same probe."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from graphssl.data.columns import Matrix
from graphssl.data.dataset import Dataset, Level
from graphssl.data.splits import SplitRule
from graphssl.evaluation import baselines
from graphssl.evaluation.probes import Probe
from graphssl.inference import embed
from graphssl.inputs.schema import Inputs
from graphssl.nn.encoder import Encoder
from graphssl.settings.groups import FinetuneSettings


@dataclass(frozen=True)
class Row:
    """Test scores as fractions, one for each seed. `std` is `None` unless the seeds changed something."""

    mean: float
    std: float | None
    values: list[float]
    validation: float


def compare(
    encoder: Encoder,
    data: Dataset,
    inputs: Inputs,
    level: Level,
    rule: SplitRule,
    settings: FinetuneSettings,
    on_score: Callable[[int, int], None] | None = None,
) -> dict[str, Row]:
    """The table's rows by name. With folds, a seed's score is the mean over its folds."""
    seeds = range(settings.seed, settings.seed + settings.seeds)
    splits = {seed: rule.draw(data, level, seed) for seed in seeds}
    codes = data.target(level).values
    makers: dict[str, Callable[[int], Matrix]] = {
        "pretrained": lambda _: embed(encoder, inputs, level),
        "untrained": lambda seed: baselines.untrained(encoder.architecture, inputs, level, seed),
        "raw": lambda _: baselines.raw(data, inputs.nodes, level),
        "propagated": lambda _: baselines.propagated(data, inputs.nodes, level),
    }
    rows: dict[str, Row] = {}
    for name, make in makers.items():
        varies = name == "untrained" or rule.kind != "given"
        tests, validations = [], []
        for done, seed in enumerate(seeds):
            if done == 0 or name == "untrained":
                probe = Probe(make(seed), codes, settings.probe, settings.metric)
            if done == 0 or varies:
                scores = probe.score(splits[seed], seed)
            tests.append(float(np.mean([score.test for score in scores])))
            validations.append(float(np.mean([score.validation for score in scores])))
            if on_score:
                on_score(len(rows) * len(seeds) + done + 1, len(makers) * len(seeds))
        std = float(np.std(tests, ddof=1)) if varies and len(seeds) > 1 else None
        rows[name] = Row(float(np.mean(tests)), std, tests, float(np.mean(validations)))
    return rows
