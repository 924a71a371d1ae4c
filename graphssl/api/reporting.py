"""`graphssl.write_report`."""

from pathlib import Path
from typing import Any, Unpack

import jax

from graphssl.api.format_1_predictions import recompute_predictions
from graphssl.config.keywords import PathLike, ReadKeywords
from graphssl.config.reading import ReadRequest
from graphssl.report.curves import require_tensorboard
from graphssl.report.reporting import make_report
from graphssl.report.saved_runs import open_saved


def write_report(
    folder: PathLike,
    data: Any = None,
    *,
    out: PathLike | None = None,
    tensorboard: bool = False,
    **reading: Unpack[ReadKeywords],
) -> Path:
    """Write `report.html` and `tables/` for a study, a pretraining or a fine-tuning.

    Args:
        folder: The folder of the study or the run.
        data: Its data, if that was Python objects or has moved. Without it, the page says what it lacks.
        out: A folder for the report. Default: `folder`. An earlier report is replaced if nobody has changed it.
        tensorboard: Also write the training curves to `tensorboard/`.
        **reading: The keywords with which `graphssl.load_data` is to read `data`.

    Returns:
        The path of the page.

    Raises:
        InputError: The folder holds nothing to report on, `data` is not its data, or a file is in the way.

    Example:
        ```python
        page = graphssl.write_report("model")
        webbrowser.open(page.resolve().as_uri())
        ```
    """
    request = ReadRequest.parse(reading)
    if tensorboard:
        require_tensorboard()
    with jax.enable_x64(False):
        saved = open_saved(Path(folder).expanduser(), recompute_predictions)
        target = saved.folder if out is None else Path(out).expanduser()
        return make_report(saved, data, request, target, tensorboard=tensorboard)
