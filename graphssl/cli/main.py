"""The entry point, which picks the command and turns errors into one message and an exit code."""

import shlex
import sys
import traceback
from collections.abc import Sequence
from threading import Event

from graphssl.cli.compare import compare
from graphssl.cli.downloads import download_bars
from graphssl.cli.embed import embed
from graphssl.cli.finetune import finetune
from graphssl.cli.hosts import abandon_others
from graphssl.cli.inspect import inspect
from graphssl.cli.plugins import run_plugins
from graphssl.cli.predict import predict
from graphssl.cli.pretrain import pretrain
from graphssl.cli.report import report
from graphssl.cli.terminal import for_terminal, library_messages
from graphssl.cli.termination import EXIT_CODE, ending_on_sigterm
from graphssl.errors import DivergedError, InputError, Interrupted, WorkerLostError, unknown

COMMANDS = {
    "inspect": inspect,
    "pretrain": pretrain,
    "finetune": finetune,
    "compare": compare,
    "report": report,
    "embed": embed,
    "predict": predict,
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit code.

    That is 0 on success, 1 if training diverged or lost a process, 2 for bad input, 130 after Ctrl-C and 143 after
    SIGTERM.
    """
    name, *flags = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if name in ("-h", "--help"):
        print("usage: graphssl COMMAND [flags]\n\nSelf-supervised graph pretraining.\n")
        print(*(f"  {name:10}{command.__doc__}" for name, command in COMMANDS.items()), sep="\n")
        print("\ngraphssl COMMAND --help lists a command's flags.")
        return 0
    plugins: list[str] = []
    terminated = Event()
    try:
        if name not in COMMANDS:
            raise unknown("command", name, COMMANDS)
        with ending_on_sigterm() as terminated, library_messages(), download_bars():
            plugins = run_plugins(flags)
            COMMANDS[name](flags)
    except InputError as error:
        return _stop(f"error: {error}", 2)
    except (DivergedError, WorkerLostError) as error:
        return _stop(f"error: {error}", 1)
    except OSError as error:
        return _stop(f"error: {error}. Check the path, its permissions and the free space.", 2)
    except KeyboardInterrupt as interrupt:
        names_command = isinstance(interrupt, Interrupted) and interrupt.command
        again = f" --plugin {shlex.join(plugins)}" if plugins and names_command else ""
        return _stop(f"Interrupted. {interrupt}{again}".strip(), EXIT_CODE if terminated.is_set() else 130)
    except Exception:
        abandon_others(1, traceback.format_exc())
        raise
    return 0


def _stop(message: str, code: int) -> int:
    print(for_terminal(message), file=sys.stderr)
    abandon_others(code)
    return code
