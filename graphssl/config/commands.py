"""Settings written out as a command or a Python call that the user can copy."""

import os
import shlex
from collections.abc import Mapping
from typing import Any

from graphssl.config.reading import FILES
from graphssl.errors import flag_words
from graphssl.runtime.printable import one_line


def needs_python(settings: Mapping[str, Any]) -> bool:
    """Return whether any of the data is a Python object. `settings` has `data` only as a name or a path."""
    return "data" not in settings or any(not isinstance(settings.get(name, ""), str) for name in FILES)


def command_text(command: str, settings: Mapping[str, Any]) -> str:
    """Return the shell command with these settings or, if any of the data is a Python object, the Python call.

    In a call, a variable of the setting's name stands for each object.
    """
    if not needs_python(settings):
        words = [word for name, value in settings.items() for word in flag_words(name, value)]
        return " ".join(["graphssl", command, *map(_quoted, words)])
    keywords = [
        f"{name}={name if name in FILES and not isinstance(value, str) else repr(value)}"
        for name, value in settings.items()
    ]
    return f"graphssl.{command}({', '.join(keywords if 'data' in settings else ['data', *keywords])})"


def _quoted(word: str) -> str:
    """Quote a word for the shell, with the shell's own escapes for characters that could act on a terminal."""
    if one_line(word) == word:
        return shlex.quote(word)
    plain = (
        chr(byte) if 32 <= byte < 127 and chr(byte) not in "'\\" else f"\\x{byte:02x}" for byte in os.fsencode(word)
    )
    return f"$'{''.join(plain)}'"
