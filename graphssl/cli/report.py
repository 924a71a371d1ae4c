"""`graphssl report`."""

from collections.abc import Sequence

from graphssl.cli.flags import Parser
from graphssl.cli.process import tune_process
from graphssl.config.fields import convert_all, fields_of
from graphssl.config.reading import ReadOptions
from graphssl.config.study import ReportSettings
from graphssl.runtime.printable import printable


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
    keywords = convert_all(typed, fields_of([ReportSettings, ReadOptions]))

    tune_process()
    from graphssl.api.reporting import write_report

    print(f"The report is {printable(write_report(folder, data, out=out, **keywords))}")
