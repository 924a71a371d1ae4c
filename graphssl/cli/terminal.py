"""What the terminal shows while a command runs: the library's messages, and progress bars."""

import logging
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

from graphssl.errors import as_flags
from graphssl.runtime.printable import printable

# Without a terminal, progress is a plain line this often.
SECONDS_PER_LINE = 10.0


def for_terminal(text: object) -> str:
    """Return a message with its settings as flags, and without characters that could act on the terminal."""
    return printable(as_flags(str(text)))


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if hasattr(record, "note"):  # Every command shows a data set's warnings among its notes.
            return
        if record.levelno >= logging.WARNING:
            print(f"warning: {for_terminal(record.getMessage())}", file=sys.stderr)
        else:
            print(for_terminal(record.getMessage()), flush=True)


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
def _progress_lines(title: str) -> Iterator[Callable[..., None]]:
    """Log the latest state from a thread, so that a step which reports nothing for long still shows life."""
    state, ended = title, threading.Event()

    def advance(done: int, total: int | None, detail: str = "") -> None:
        nonlocal state
        state = title + (f" {done:,}/{total:,}" if total else "") + (f" {detail}" if detail else "")

    def log() -> None:
        for lines in count(1):
            if ended.wait(SECONDS_PER_LINE):
                return
            logging.getLogger(__name__).info("%s (after %.0f s)", state, lines * SECONDS_PER_LINE)

    thread = threading.Thread(target=log, daemon=True)
    thread.start()
    try:
        yield advance
    finally:
        ended.set()
        thread.join()


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[..., None]]:
    """Yield a function of (done, total, detail) that moves a bar on stderr, or without a terminal logs lines."""
    if not sys.stderr.isatty():
        with _progress_lines(title) as advance:
            yield advance
        return
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn(title),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        refresh_per_second=4,
    ) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total, detail="": bar.update(
            task, completed=done, total=total, description=printable(detail)
        )


@contextmanager
def scoring_progress(title: str) -> Iterator[dict[str, Any]]:
    """Yield the callbacks of `finetune`. They move a bar over the scores, and say what is being worked on."""
    with progress_bar(title) as advance:
        scores: list[int | None] = [0, None]
        step = ""

        def on_score(done: int, total: int) -> None:
            scores[:] = done, total
            advance(done, total)

        def on_progress(done: int, total: int, name: str) -> None:
            nonlocal step
            step = name
            advance(*scores, f"{name}: {done / total:.0%}" if done else name)

        def on_epoch(row: dict[str, float], _: int) -> None:
            advance(*scores, f"{step}: epoch {row['epoch']}")

        yield {"on_score": on_score, "on_epoch": on_epoch, "on_progress": on_progress}
