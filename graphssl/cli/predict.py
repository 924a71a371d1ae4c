"""`graphssl predict`."""

import logging
from collections.abc import Sequence
from pathlib import Path

from graphssl.cli.flags import Parser
from graphssl.cli.process import tune_process
from graphssl.cli.terminal import progress_bar
from graphssl.config.fields import fields_of, read_settings
from graphssl.config.inference import PredictSettings
from graphssl.config.reading import ReadOptions
from graphssl.errors import InputError

logger = logging.getLogger(__name__)


def predict(arguments: Sequence[str]) -> None:
    """Write a model's classes, values or link scores, under the data's own ids."""
    parser = Parser("predict", predict.__doc__)
    parser.add_argument("--out", help="A new .csv, .parquet or .npz file. Default: predictions.csv.")
    parser.add_group("prediction", PredictSettings)
    parser.add_group("reading", ReadOptions)
    typed = parser.typed(arguments)
    out = Path(typed.pop("out", "predictions.csv")).expanduser()
    explicit = read_settings(typed, None, fields_of([PredictSettings, ReadOptions]))
    if (folder := explicit.pop("model", None)) is None:
        raise InputError("There is no model to predict with. Give --model the folder of a fine-tuning.")

    tune_process()
    from graphssl.report.export import guard_notice, require_writable, write_table

    require_writable(out)
    from graphssl.workflows.model import load_model

    with progress_bar("Predicting") as advance:
        table = load_model(folder).predict(
            **explicit, on_progress=lambda done, total: advance(done, total, "nodes")
        )
    guarded = write_table(out, table)
    logger.info("Wrote %s predictions to %s", f"{len(next(iter(table.values()))):,}", out)
    if guarded:
        logger.warning("%s", guard_notice(guarded, out))
