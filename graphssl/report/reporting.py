"""Making a report from a saved study or run: filling in the page, and writing it with the tables."""

import logging
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from graphssl.analysis.summary.labels import LabelSummary
from graphssl.analysis.summary.layout import section
from graphssl.analysis.summary.structure import StructureSummary
from graphssl.config.commands import command_text
from graphssl.config.reading import ReadRequest
from graphssl.data.dataset import Dataset, Level
from graphssl.data.readers.load import OBJECTS
from graphssl.errors import InputError, as_flags
from graphssl.report.curves import write_tensorboard
from graphssl.report.embedding_map import embedding_map
from graphssl.report.line_plots import budget_plot, training_plots
from graphssl.report.page import Page
from graphssl.report.prediction_plots import plot_predictions
from graphssl.report.publishing import publish, require_room
from graphssl.report.saved_runs import SavedRun, SavedStudy
from graphssl.report.tables import write_tables
from graphssl.runtime import run_files
from graphssl.study.results import REPORT, TABLES, TENSORBOARD, MethodDiagnostics, Study, diagnostics_cells
from graphssl.workflows.encoder import PretrainedEncoder

logger = logging.getLogger(__name__)

_CURE = "Move it away, or give the report another folder with `out=`."


def make_report(
    saved: SavedStudy | SavedRun, data: Any, request: ReadRequest, target: Path, *, tensorboard: bool
) -> Path:
    """Write the page and the tables into the folder `target`, and return the page's path.

    `data` and `request` say what to read and how, if that is not the data that the folder records.
    """
    results, curves = saved.results, saved.curves()
    has_budgets = isinstance(results, Study) and bool(results.budgets)
    require_room(target, _CURE, scores=bool(results), budgets=has_budgets, tensorboard=tensorboard)
    config = (saved.folder / run_files.CONFIG).read_text("utf-8") if saved.config else ""
    page = Page(saved.kind, saved.data_name, _repeat_command(saved), config, results)
    page.spell = str if saved.config.get("data") == OBJECTS else as_flags
    page.training = training_plots(curves, results.title if results else str)
    if isinstance(results, Study):
        page.budgets = budget_plot(results) if results.budgets else None
        page.health = diagnostics_cells(results.diagnostics)

    encoder = dataset = None
    with _or_gap(page, "There is no map and no summary of the data.", strict=data is not None):
        encoder = saved.encoder()
        manifest = encoder.manifest
        page.versions = manifest.training.versions
        if not page.health and manifest.diagnostics:
            page.health = diagnostics_cells({manifest.training.method: MethodDiagnostics.of([manifest])})
        dataset = saved.dataset(encoder, data, request)
        _describe(page, dataset, encoder)
    if results:
        with _or_gap(page, "There is no plot of the predictions."):
            page.predictions_source, names, predictions = saved.predictions(encoder, dataset)
            plots, page.confusion = plot_predictions(results, names, predictions)
            page.plots += plots
    with TemporaryDirectory() as temporary:
        staged = Path(temporary)
        (staged / REPORT).write_bytes(page.html().encode())
        if results:
            write_tables(staged / TABLES, results)
        if tensorboard:
            write_tensorboard(staged / TENSORBOARD, curves)
        publish(staged, target, _CURE, tensorboard=tensorboard)
    return target / REPORT


@contextmanager
def _or_gap(page: Page, gap: str, *, strict: bool = False) -> Iterator[None]:
    """Turn an `InputError` inside the block into a line on the page and a warning, unless `strict`."""
    try:
        yield
    except InputError as error:
        if strict:
            raise
        page.gaps.append(f"{gap} {error}")
        logger.warning("%s", page.gaps[-1])


def _describe(page: Page, data: Dataset, encoder: PretrainedEncoder) -> None:
    """Add the summary of the data and the map of its embeddings to the page."""
    task = page.results.task if page.results else data.default_level
    level: Level = "graph" if task == "graph" else "node"
    page.counts = {"graphs": data.num_graphs} if data.is_collection else {}
    page.counts |= {"nodes": data.num_nodes, "directed edges" if data.directed else "edges": data.num_edges}
    page.counts |= {f"labelled {each}s": int(target.labelled.sum()) for each, target in data.targets.items()}
    blocks = [
        str(StructureSummary.of(data)),
        *(str(LabelSummary.of(data, each, None, [])) for each in data.targets),
        section("Features", [str(encoder.manifest.schema)]),
        section("Reading", [*map(page.spell, data.notes)]),
    ]
    page.summary = [block for block in blocks if block]
    if plot := embedding_map(encoder.embed_dataset(data, level), data, level):
        page.plots.append(plot)
    else:
        page.gaps.append("There is no map: hardly any embeddings differ.")


def _repeat_command(saved: SavedStudy | SavedRun) -> str:
    """Return the command that repeats the work. A study's config is short enough to be spelled out."""
    config = saved.config
    if isinstance(saved, SavedStudy):
        return command_text("compare", _study_keywords(config))
    name, path = "pretrain" if "method" in config else "finetune", str(saved.folder / run_files.CONFIG)
    if config.get("data") == OBJECTS:
        return f"graphssl.{name}(data=data, config={path!r})"
    return shlex.join(["graphssl", name, "--config", path])


def _study_keywords(config: Mapping[str, Any]) -> dict[str, Any]:
    """Return the keywords that repeat a study, with `None` for each table that was a Python object."""
    plain = {name: None if value == OBJECTS else value for name, value in config.items() if value != []}
    data = plain.pop("data", None)
    return ({"data": data} if data else {}) | plain | {"out": "study-again"}
