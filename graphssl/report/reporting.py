"""`graphssl.write_report`."""

import logging
import os
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import jax

from graphssl.analysis.summary.labels import Labels
from graphssl.analysis.summary.layout import section
from graphssl.analysis.summary.structure import Structure
from graphssl.analysis.summary.suggestion import Suggestion
from graphssl.config.fields import convert_all, fields_of
from graphssl.config.reading import ReadOptions
from graphssl.data.dataset import Dataset, Level
from graphssl.data.readers.load import OBJECTS
from graphssl.errors import InputError
from graphssl.report.curves import require_tensorboard, write_tensorboard
from graphssl.report.embedding_map import embedding_map
from graphssl.report.lines import budget_plot, training_plots
from graphssl.report.mistakes import mistakes
from graphssl.report.page import Page
from graphssl.report.publishing import publish, require_room
from graphssl.report.reported import ReportedRun, ReportedStudy
from graphssl.report.tables import write_tables
from graphssl.runtime import files
from graphssl.study.results import REPORT, SCORES, STUDY, TABLES, TENSORBOARD, Health, Study, health_cells
from graphssl.workflows.encoder import PretrainedEncoder

logger = logging.getLogger(__name__)

_CURE = "Move it away, or give the report another folder with `out=`."


@jax.enable_x64(False)
def write_report(
    folder: str | os.PathLike[str],
    data: Any = None,
    *,
    out: str | os.PathLike[str] | None = None,
    tensorboard: bool = False,
    **reading: Any,
) -> Path:
    """Write `report.html` and `tables/` for a study, a pretraining or a fine-tuning.

    Args:
        folder: Where it is.
        data: Its data, if that was Python objects or has moved. Without it, the page says what it lacks.
        out: A folder for the report. Default: `folder`. An earlier report is replaced if nobody has changed it.
        tensorboard: Also write the training curves to `tensorboard/`.
        **reading: Flags of reading `data`, as for `graphssl.load_data`.

    Returns:
        The path of the page.

    Raises:
        InputError: The folder holds nothing to report on, `data` is not its data, or a file is in the way.
    """
    folder, given = Path(folder).expanduser(), convert_all(reading, fields_of([ReadOptions]))
    if tensorboard:
        require_tensorboard()
    subject = _subject(folder)
    results, curves = subject.results, subject.curves()
    target = folder if out is None else Path(out).expanduser()
    has_budgets = isinstance(results, Study) and bool(results.budgets)
    require_room(target, _CURE, scores=bool(results), budgets=has_budgets, tensorboard=tensorboard)
    config = (folder / files.CONFIG).read_text("utf-8") if subject.config else ""
    page = Page(subject.kind, subject.data_name, _command(subject), config, results)
    page.training = training_plots(curves, results.title if results else str)
    if isinstance(results, Study):
        page.budgets = budget_plot(results) if results.budgets else None
        page.health = health_cells(results.diagnostics)

    encoder = dataset = None
    with _or_gap(page, "There is no map and no summary of the data.", strict=data is not None):
        encoder = subject.encoder()
        manifest = encoder.manifest
        page.versions = manifest.training.versions
        if not page.health and manifest.diagnostics:
            page.health = health_cells({manifest.training.method: Health.of([manifest])})
        dataset = subject.dataset(encoder, data, given)
        _describe(page, dataset, encoder)
    if results:
        with _or_gap(page, "There is no plot of the predictions."):
            page.pictured, names, sheets = subject.predictions(encoder, dataset)
            plots, page.confusion = mistakes(results, names, sheets)
            page.pictures += plots
    with TemporaryDirectory() as temporary:
        staged = Path(temporary)
        (staged / REPORT).write_bytes(page.html().encode())
        if results:
            write_tables(staged / TABLES, results)
        if tensorboard:
            write_tensorboard(staged / TENSORBOARD, curves)
        publish(staged, target, _CURE, tensorboard=tensorboard)
    return target / REPORT


def _subject(folder: Path) -> ReportedStudy | ReportedRun:
    if (folder / STUDY).is_file():
        return ReportedStudy(folder)
    if (folder / files.ENCODER_JSON).is_file() or (folder / files.RESULTS).is_file():
        return ReportedRun(folder)
    if (folder / SCORES).is_dir() or (folder / files.STATE).is_dir():
        raise InputError(f"What began in {folder} is unfinished. Go on with its command and `resume=True` first.")
    raise InputError(f"There is no study or run at {folder}. Give the `out=` of compare, pretrain or finetune.")


@contextmanager
def _or_gap(page: Page, gap: str, *, strict: bool = False) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if strict:
            raise
        page.gaps.append(f"{gap} {error}")
        logger.warning("%s", page.gaps[-1])


def _describe(page: Page, data: Dataset, encoder: PretrainedEncoder) -> None:
    task = page.results.task if page.results else data.default_level
    level: Level = "graph" if task == "graph" else "node"
    page.counts = {"graphs": data.num_graphs} if data.is_collection else {}
    page.counts |= {"nodes": data.num_nodes, "directed edges" if data.directed else "edges": data.num_edges}
    page.counts |= {f"labelled {each}s": int(target.labelled.sum()) for each, target in data.targets.items()}
    blocks = [
        str(Structure.of(data)),
        *(str(Labels.of(data, each, None, [])) for each in data.targets),
        section("Features", [str(encoder.manifest.schema)]),
        section("Reading", data.notes),
    ]
    page.summary = [block for block in blocks if block]
    if plot := embedding_map(encoder.embed_dataset(data, level), data, level):
        page.pictures.append(plot)
    else:
        page.gaps.append("There is no map: hardly any embeddings differ.")


def _command(subject: ReportedStudy | ReportedRun) -> str:
    """A study's config is short enough to be spelled out. A run's has every setting."""
    config = subject.config
    if isinstance(subject, ReportedStudy):
        return Suggestion(_typed(config), ()).command.replace("pretrain", "compare", 1)
    name, path = "pretrain" if "method" in config else "finetune", str(subject.folder / files.CONFIG)
    if config.get("data") == OBJECTS:
        return f"graphssl.{name}(data=data, config={path!r})"
    return shlex.join(["graphssl", name, "--config", path])


def _typed(config: Mapping[str, Any]) -> dict[str, Any]:
    """A table that was a Python object is left for its variable to stand in."""
    plain = {name: None if value == OBJECTS else value for name, value in config.items() if value != []}
    data = plain.pop("data", None)
    return ({"data": data} if data else {}) | plain | {"out": "study-again"}
