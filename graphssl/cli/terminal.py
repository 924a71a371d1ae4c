"""Messages and progress bars."""

import logging
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def printable(text: object) -> str:
    """Names from users' files stay text: control characters cannot act on the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], str(text))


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
