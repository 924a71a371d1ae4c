"""`graphssl compare` and `graphssl report`."""

import logging
from collections.abc import Sequence
from contextlib import nullcontext

from graphssl.cli.commands import _folder, _run_parser, start
from graphssl.cli.flags import Parser
from graphssl.cli.hosts import Hosts
from graphssl.cli.process import tune_process
from graphssl.cli.terminal import for_terminal, progress_bar
from graphssl.config.fields import convert_all, fields_of, read_settings
from graphssl.config.methods import METHODS
from graphssl.config.reading import ReadOptions
from graphssl.config.study import STUDY_GROUPS, ReportSettings, study_fields
from graphssl.errors import InputError


def compare(arguments: Sequence[str]) -> None:
    """Rank several methods beside their baselines, name the checkpoint to use, and write report.html."""
    parser = _run_parser("compare", compare.__doc__)
    varying = {name for method in METHODS.values() for name in (*method.one_graph, *method.collection)}
    parser.add_group("report", ReportSettings)
    for title, group in STUDY_GROUPS.items():
        parser.add_group(title, group, varying)
    for name, method in METHODS.items():
        parser.add_group(f"{name}, and other methods that have these", method.options, varying)
    typed = parser.typed(arguments)
    out, resume, config = typed.pop("out", None), typed.pop("resume", False), typed.pop("config", None)
    reporting = convert_all({"tensorboard": typed.pop("tensorboard", None)}, fields_of([ReportSettings]))
    given = read_settings(typed, config, study_fields())
    if resume and out is None:
        raise InputError("--resume needs the study's folder. Give it with --out.")

    start(Hosts(), given, out if resume else None)
    from graphssl.study.comparing import compare as run
    from graphssl.study.results import REPORT

    _say_less()
    with nullcontext(out) if resume else _folder(out, "study") as folder, progress_bar("Runs") as advance:
        study = run(out=folder, resume=resume, on_progress=advance, **reporting, **given)
    print(for_terminal(f"\n{study}\nThe report is {folder / REPORT}"))


def _say_less() -> None:
    """Every run would describe the data and itself again. Show the study's own lines, and each warning once."""
    said: set[str] = set()

    def is_news(record: logging.LogRecord) -> bool:
        wanted = record.levelno >= logging.WARNING or record.name.startswith(
            ("graphssl.study.comparing", "graphssl.cli.terminal")
        )
        if is_new := wanted and record.getMessage() not in said:
            said.add(record.getMessage())
        return is_new

    for handler in logging.getLogger("graphssl").handlers:
        handler.addFilter(is_news)


def report(arguments: Sequence[str]) -> None:
    """Write report.html, and the tables as CSV, Markdown and LaTeX, for a study, a pretraining or a fine-tuning."""
    parser = Parser("report", report.__doc__)
    parser.usage = "%(prog)s FOLDER [flags]"
    parser.add_argument("folder", metavar="FOLDER", help="The folder of the study or the run.")
    parser.add_argument("--data", help="Its data, if that has moved. Default: the data that it records.")
    parser.add_argument("--out", help="A folder for the report. Default: FOLDER.")
    parser.add_group("report", ReportSettings)
    parser.add_group("reading", ReadOptions)
    typed = parser.typed(arguments)
    folder, data, out = typed.pop("folder"), typed.pop("data", None), typed.pop("out", None)
    given = convert_all(typed, fields_of([ReportSettings, ReadOptions]))

    tune_process()
    from graphssl.report.reporting import write_report

    _say_less()
    print(for_terminal(f"The report is {write_report(folder, data, out=out, **given)}"))
