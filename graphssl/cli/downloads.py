"""A progress bar for each file that a command downloads."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from graphssl.data.storage import download


@contextmanager
def download_bars() -> Iterator[None]:
    """Make the downloads inside the block move a bar on stderr, if that is a terminal."""
    token = download.watcher.set(_bar if sys.stderr.isatty() else download.watcher.get())
    try:
        yield
    finally:
        download.watcher.reset(token)


@contextmanager
def _bar(file: str) -> Iterator[Callable[[int, int | None], None]]:
    from rich import progress
    from rich.console import Console

    columns = progress.BarColumn(), progress.DownloadColumn(), progress.TimeRemainingColumn()
    with progress.Progress(file, *columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
