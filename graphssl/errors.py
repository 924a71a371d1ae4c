"""The errors that reach users as one message, without a traceback.

A message, a note or a warning names a setting as a Python keyword between backticks, with or without a value:
`id_column=`, `directed=True` or `split='folds:10'`. The terminal passes its text through `as_flags`.
"""

import ast
import re
import shlex
from collections.abc import Iterable
from difflib import get_close_matches

_KEYWORD = re.compile(r"`([a-z][a-z_]*)=([^`\n]*)`")


class InputError(ValueError):
    """Bad data, settings or files. The message names the cause and the cure."""

    @property
    def settings(self) -> tuple[str, ...]:
        """The keywords that the message names, such as `("bipartite", "unipartite")`."""
        return tuple(dict.fromkeys(name for name, _ in _KEYWORD.findall(str(self))))


class DivergedError(ArithmeticError):
    """The loss or the weights stopped being finite."""


class WorkerLostError(ConnectionError):
    """Another process of a run on several has stopped."""


def keyword(name: str, value: object = ...) -> str:
    """Return a setting as a message names it, with its value if one is given."""
    return f"`{name}=`" if value is ... else f"`{name}={value!r}`"


def as_flags(text: str) -> str:
    """Return `text` with its keywords written as flags: `id_column='account'` becomes `--id-column account`."""
    return _KEYWORD.sub(lambda match: " ".join(["--" + match[1].replace("_", "-"), *_words(match[2])]), text)


def _words(literal: str) -> list[str]:
    """Return the shell's words for a value that is written in Python."""
    try:
        value = ast.literal_eval(literal)
    except (ValueError, SyntaxError):
        return [literal] if literal else []
    if isinstance(value, bool):
        return [] if value else ["false"]
    return [shlex.quote(str(item)) for item in (value if isinstance(value, list | tuple) else [value])]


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
