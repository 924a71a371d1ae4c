"""Putting off Ctrl-C, or a command's request to stop, until the state can be saved."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field


@dataclass
class StopRequest:
    """A way for the owner of the process, such as the command line on SIGTERM, to end a training as Ctrl-C does."""

    event: threading.Event = field(default_factory=threading.Event)
    is_watched: bool = False  # Whether a training is under way, which saves and ends once the event is set.


_requests: list[StopRequest] = []


@contextmanager
def stop_request() -> Iterator[StopRequest]:
    """Make the trainings inside the block watch a new request."""
    _requests.append(StopRequest())
    try:
        yield _requests[-1]
    finally:
        _requests.pop()


@contextmanager
def deferred_interrupt() -> Iterator[threading.Event]:
    """Make the first Ctrl-C only set the yielded event. A second one raises `KeyboardInterrupt` as usual.

    As `asyncio.run` does, this only borrows Python's default handler. A program's own handler stays in place.
    """
    request = _requests[-1] if _requests else StopRequest()
    is_main = threading.current_thread() is threading.main_thread()
    borrows = is_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler

    def note(*_: object) -> None:
        request.event.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    if borrows:
        signal.signal(signal.SIGINT, note)
    request.is_watched = True
    try:
        yield request.event
    finally:
        request.is_watched = False
        if borrows and signal.getsignal(signal.SIGINT) is note:
            signal.signal(signal.SIGINT, signal.default_int_handler)
