"""Training curves, from `metrics.jsonl` and to TensorBoard."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from graphssl.errors import InputError
from graphssl.runtime import run_files

_NOT_METRICS = ("epoch", "row", "seed", "fold")


@dataclass(frozen=True)
class Curve:
    """The metrics of one training by epoch. The curves of one `group`, a method or a row, share a plot."""

    group: str
    run: str
    epochs: list[int]
    metrics: dict[str, list[float]]


def read_curves(folder: Path, group: str, seed: int) -> list[Curve]:
    """Read a run's curves. The lines of a fine-tuning name their own row, seed and fold."""
    path, curves = folder / run_files.METRICS, dict[tuple[str, str], Curve]()
    try:
        # What follows the last line break was cut off by a crash.
        for line in map(json.loads, path.read_bytes().split(b"\n")[:-1] if path.is_file() else []):
            fold = line.get("fold", 0)
            part = "-all" if fold is None else f"-fold-{int(fold)}" if fold else ""
            key = str(line.get("row", group)), f"seed-{int(line.get('seed', seed))}{part}"
            curve = curves.setdefault(key, Curve(*key, [], {}))
            curve.epochs.append(int(line["epoch"]))
            for name in line.keys() - set(_NOT_METRICS):
                curve.metrics.setdefault(name, []).append(float(line[name]))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged ({error}). Copy it again, or delete it.") from None
    return list(curves.values())


def require_tensorboard() -> None:
    if find_spec("tensorboardX") is None:
        raise InputError("`tensorboard=True` needs tensorboardX: pip install 'graphssl-jax[tensorboard]'")


def write_tensorboard(folder: Path, curves: Sequence[Curve]) -> None:
    """Write a TensorBoard run for each curve."""
    from tensorboardX import SummaryWriter

    for curve in curves:
        with SummaryWriter(str(folder.resolve() / Path(f"{curve.group}-{curve.run}").name)) as writer:
            for name, values in curve.metrics.items():
                for epoch, value in zip(curve.epochs, values, strict=False):
                    writer.add_scalar(name, value, epoch)
