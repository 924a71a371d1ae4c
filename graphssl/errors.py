"""The errors that reach users as one message, without a traceback.

A message, a note or a warning names a setting as a Python keyword between backticks, with or without a value:
`id_column=`, `directed=True` or `split='folds:10'`. The terminal passes its text through `as_flags`.
"""

import ast
import re
import shlex
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

# Messages quote users' text as `repr` does. Quoted text is matched too, so that nothing in it counts as a keyword.
_QUOTED = r"""(?<![\w`'")])(?:'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*")(?!\w)"""
_KEYWORD = re.compile(rf"{_QUOTED}|`(?P<name>[a-z][a-z0-9_]*)=(?P<value>[^`\n]*)`")


class InputError(ValueError):
    """The data, the settings or the files cannot be used. The message names the cause and the cure."""

    @property
    def settings(self) -> tuple[str, ...]:
        """The keywords that the message names, such as `("bipartite", "unipartite")`."""
        return tuple(dict.fromkeys(name for name, _ in _KEYWORD.findall(str(self)) if name))


class DivergedError(ArithmeticError):
    """The loss or the weights stopped being finite."""


class WorkerLostError(ConnectionError):
    """Another process of a run on several processes has stopped."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM stopped a run that can be resumed.

    Args:
        saved: A sentence that says what was saved, if there is anything to say.
        command: The words after `graphssl` of the command that resumes the run.
        call: The Python call that resumes a run on Python objects, which no command can.
    """

    def __init__(self, saved: str = "", *, command: Sequence[str] = (), call: str = "") -> None:
        super().__init__(f"{saved} To go on: {call or shlex.join(['graphssl', *command])}".strip())
        self.command = () if call else tuple(command)


def keyword(name: str, value: object = ...) -> str:
    """Return a setting as a message names it, with its value if one is given."""
    literal = "" if value is ... else repr(value).replace("`", r"\x60")
    return f"`{name}={literal}`"


def flag_words(name: str, value: object) -> list[str]:
    """Return the unquoted words of the command line that give a setting this value."""
    flag = "--" + name.replace("_", "-")
    if isinstance(value, bool):
        return [flag] if value else [flag, "false"]
    items = [str(item) for item in (value if isinstance(value, list | tuple) else [value])]
    if any(re.match(r"-(?!\d+$|\d*\.\d+$)", item) for item in items):  # Such a word would pass for a flag.
        return [f"{flag}={item}" for item in items]
    return [flag, *items]


def as_flags(text: str) -> str:
    """Return `text` with its keywords written as flags: `id_column='account'` becomes `--id-column account`."""
    return _KEYWORD.sub(_as_flag, text)


def _as_flag(match: re.Match[str]) -> str:
    if not match["name"]:
        return match[0]
    try:
        return shlex.join(flag_words(match["name"], ast.literal_eval(match["value"])))
    except (ValueError, SyntaxError):  # The value is missing, or is a placeholder such as NAME.
        return " ".join([*flag_words(match["name"], ()), match["value"]]).rstrip()


def unknown(what: str, name: object, choices: Iterable[str]) -> InputError:
    """Return the error for a name that is not among `choices`, with the nearest one as a suggestion."""
    by_lower = {choice.lower(): choice for choice in choices}
    close = get_close_matches(str(name).lower(), by_lower, n=1)
    message = f"Unknown {what} {name!r}."
    if close:
        message += f" Did you mean {by_lower[close[0]]!r}?"
    if not close or len(by_lower) <= 12:
        message += f" The choices are: {', '.join(by_lower.values()) or 'none'}."
    return InputError(message)
