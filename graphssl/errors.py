"""The errors that reach users as one message, without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad data, settings or files. The message names the cause and the cure."""


class DivergedError(ArithmeticError):
    """The loss or the weights stopped being finite."""


class WorkerLostError(ConnectionError):
    """Another process of a run on several has stopped."""


def unknown(what: str, name: object, choices: Iterable[str]) -> InputError:
    """The error for a name that is not among `choices`, with the nearest one as a suggestion."""
    by_lower = {choice.lower(): choice for choice in choices}
    close = get_close_matches(str(name).lower(), by_lower, n=1)
    message = f"Unknown {what} {name!r}."
    if close:
        message += f" Did you mean {by_lower[close[0]]!r}?"
    if not close or len(by_lower) <= 12:
        message += f" The choices are: {', '.join(by_lower.values()) or 'none'}."
    return InputError(message)
