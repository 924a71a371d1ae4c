"""Putting a report's files into a folder, where they replace an unchanged earlier report and nothing else."""

import logging
import os
from functools import partial
from itertools import count
from pathlib import Path

from graphssl.runs.migrations.reports import old_report_files
from graphssl.runtime import files, outputs
from graphssl.study.results import REPORT, TABLES, TENSORBOARD

logger = logging.getLogger(__name__)

_SCORES, _BUDGETS = (
    [f"{TABLES}/{stem}.{ending}" for ending in ("csv", "md", "tex")] for stem in ("scores", "budgets")
)
_COPIES = "earlier-report"


def require_room(
    folder: Path, cure: str, *, scores: bool = True, budgets: bool = True, tensorboard: bool = False
) -> None:
    """Refuse a folder that `publish` would refuse, before the work on a report with these parts."""
    names = [REPORT, *_SCORES * scores, *_BUDGETS * budgets]
    if tensorboard and not (folder / TENSORBOARD).is_dir():
        names.append(TENSORBOARD)
    outputs.require_own(folder, names, cure, partial(_is_among, _unrecorded_report(folder)))


def publish(staged: Path, folder: Path, cure: str, *, tensorboard: bool) -> None:
    """Copy the report in `staged` to `folder`, and remove the files that only the report before it had.

    Earlier curves for TensorBoard stay unless `tensorboard` says that there are new ones.
    """
    contents = {
        path.relative_to(staged).as_posix(): path.read_bytes() for path in staged.rglob("*") if path.is_file()
    }
    unrecorded = _unrecorded_report(folder)
    recognise = partial(_is_among, unrecorded)
    outputs.require_own(folder, contents, cure, recognise)
    _keep_copies(folder, {name: content for name, content in unrecorded.items() if content != contents.get(name)})
    renewed = (f"{TABLES}/", f"{TENSORBOARD}/") if tensorboard else f"{TABLES}/"
    stale = {name for name in (*outputs.recorded(folder), *unrecorded) if name.startswith(renewed)}
    outputs.write_own(folder, contents, cure, recognise)
    outputs.remove_own(folder, stale - contents.keys(), recognise)


def _unrecorded_report(folder: Path) -> dict[str, bytes]:
    """Return the files of a report that graphssl wrote without checksums."""
    return {} if REPORT in outputs.recorded(folder) else old_report_files(folder, (REPORT, *_SCORES, *_BUDGETS))


def _is_among(report: dict[str, bytes], name: str, content: bytes) -> bool:
    return report.get(name) == content


def _keep_copies(folder: Path, contents: dict[str, bytes]) -> None:
    """Keep these files in a new folder. Without checksums, nothing shows whether someone has edited them."""
    if not contents:
        return
    names = (_COPIES if number == 1 else f"{_COPIES}-{number}" for number in count(1))
    copies = next(folder / name for name in names if not os.path.lexists(folder / name))
    for name, content in contents.items():
        with files.creating(copies / name) as stream:
            stream.write(content)
    logger.warning("The earlier report has no checksums to show that it is unchanged, so it is kept in %s", copies)
