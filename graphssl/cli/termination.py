"""Ending a command on SIGTERM, which `kill`, `scancel` and `docker stop` send."""

import os
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from graphssl.runtime.signals import StopRequest, stop_request

EXIT_CODE = 128 + signal.SIGTERM
# Slurm and Kubernetes kill a process 30 seconds after SIGTERM.
_SECONDS_TO_SAVE, _SECONDS_TO_UNWIND = 25, 3


@contextmanager
def ending_on_sigterm() -> Iterator[threading.Event]:
    """Make SIGTERM act as Ctrl-C does and set the yielded event. If stopping takes too long, end the process.

    Nothing changes in a program that calls the command and has chosen for itself what SIGTERM does.
    """
    received, ended = threading.Event(), threading.Event()
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield received
        return

    def stop(*_: object) -> None:
        if received.is_set():  # `timeout` sends it twice, to the process and to its group.
            return
        received.set()
        request.event.set()
        if not request.is_watched:
            raise KeyboardInterrupt

    reader, writer = socket.socketpair()
    with writer, stop_request() as request:
        writer.setblocking(False)
        threading.Thread(target=_enforce, args=(reader, request, ended), daemon=True).start()
        earlier = signal.set_wakeup_fd(writer.fileno())
        signal.signal(signal.SIGTERM, stop)
        try:
            yield received
        finally:
            ended.set()
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            signal.set_wakeup_fd(earlier)


def _enforce(signals: socket.socket, request: StopRequest, ended: threading.Event) -> None:
    """End the process some time after SIGTERM arrives on `signals`.

    Python's handler cannot run while compiled code does, as in a long epoch or a wait for another process.
    """
    with signals:
        while number := signals.recv(1):
            seconds = _SECONDS_TO_SAVE if request.is_watched else _SECONDS_TO_UNWIND
            if number[0] == signal.SIGTERM and not ended.wait(seconds):
                os._exit(EXIT_CODE)
