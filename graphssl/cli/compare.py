"""`graphssl compare`."""

from collections.abc import Sequence

from graphssl.cli.flags import Parser
from graphssl.cli.run_flags import RunFlags, run_parser, settings_that_methods_default
from graphssl.cli.terminal import progress_bar
from graphssl.config.fields import build_group, convert_all, fields_of
from graphssl.config.methods import METHODS
from graphssl.config.study import STUDY_GROUPS, ReportSettings, StudyRequest
from graphssl.errors import InputError, as_flags
from graphssl.runtime.printable import printable


def compare(arguments: Sequence[str]) -> None:
    """Rank several methods beside their baselines, name the checkpoint to use, and write report.html."""
    flags = RunFlags.parse(_parser(), arguments)
    settings = dict(flags.settings)
    typed = {"tensorboard": settings.pop("tensorboard", None)}
    reporting = build_group(ReportSettings, convert_all(typed, fields_of([ReportSettings])))
    request = StudyRequest.parse(settings, flags.config)
    if flags.resume and flags.out is None:
        raise InputError("`resume=True` needs the study's folder. Give it with `out=`.")
    flags.start_jax(request.run.devices)
    from graphssl.api import comparing
    from graphssl.study.results import REPORT

    with flags.folder("study") as folder, progress_bar("Runs") as advance:
        assert folder is not None
        study = comparing.compare(
            **settings,
            out=folder,
            config=flags.config,
            resume=flags.resume,
            tensorboard=reporting.tensorboard,
            on_progress=advance,
        )
    print(f"\n{printable(study.text(as_flags))}\nThe report is {printable(folder / REPORT)}")


def _parser() -> Parser:
    parser, varying = run_parser("compare", compare.__doc__), settings_that_methods_default()
    parser.add_group("report", ReportSettings)
    for title, group in STUDY_GROUPS.items():
        parser.add_group(title, group, varying)
    for name, method in METHODS.items():
        parser.add_group(f"{name}, and other methods that have these", method.options, varying)
    return parser
