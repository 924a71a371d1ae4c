"""Messages and progress bars."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from graphssl.report.text import printable


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            print(f"warning: {printable(record.getMessage())}", file=sys.stderr)
        else:
            print(printable(record.getMessage()), flush=True)


@contextmanager
def library_messages() -> Iterator[None]:
    """Show what the library logs: facts on stdout, warnings on stderr."""
    logger, handler = logging.getLogger("graphssl"), _Handler()
    level, propagate = logger.level, logger.propagate
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        logger.propagate = propagate


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[..., None]]:
    """A function of (done, total, detail) that moves a bar on stderr, if that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda *_: None
        return
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn(title),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TextColumn("{task.description}"),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        refresh_per_second=4,
    ) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total, detail="": bar.update(task, completed=done, total=total, description=detail)
