"""Flags made from the settings' fields. Values stay text here, and `graphssl.config` checks them."""

import argparse
from collections.abc import Container, Mapping, Sequence
from typing import Any, NoReturn

from graphssl.config.fields import Field, Group, fields_of, flag
from graphssl.errors import InputError, as_flags, unknown


class Parser(argparse.ArgumentParser):
    """A parser that returns only the flags that were typed, so that a config file can fill in the rest."""

    def __init__(self, command: str, description: str | None) -> None:
        super().__init__(
            f"graphssl {command}",
            usage="%(prog)s [flags]",
            description=description,
            argument_default=argparse.SUPPRESS,
            allow_abbrev=False,
        )
        self.add_argument(
            "--plugin",
            nargs="+",
            metavar="FILE",
            help="Python files to run first, which register your own methods, layers or augmentations.",
        )

    def add_group(
        self,
        title: str,
        group: type[Group],
        varying: Container[str] = (),
        summary: str | None = None,
        by: str = "method",
    ) -> None:
        """Add a flag for each setting of `group` that has none yet.

        `varying` names the settings for which some method, or whatever `by` names, has a default of its own.
        """
        section = self.add_argument_group(title, summary and summary.replace("%", "%%"))
        for field in fields_of([group]).values():
            if flag(field.name) in self._option_string_actions:
                continue
            text = _help(field, by if field.name in varying else None)
            if field.is_switch:
                section.add_argument(flag(field.name), nargs="?", const=True, metavar="false", help=text)
            else:
                section.add_argument(
                    flag(field.name),
                    nargs="+" if field.several else None,
                    action="extend" if field.several else "store",
                    metavar="NAME" if field.choices else field.name.split("_")[-1].upper(),
                    help=text,
                )

    def typed(self, arguments: Sequence[str]) -> dict[str, Any]:
        """Return the values of the flags among `arguments`, by the names of their settings."""
        values, extra = self.parse_known_args(arguments)
        if extra and extra[0].startswith("-"):
            known = [name for name in self._option_string_actions if name.startswith("--")]
            raise unknown("flag", extra[0].partition("=")[0], known)
        if extra:
            self.error(f"{extra[0]!r} belongs to no flag")
        return {name: value for name, value in vars(values).items() if name != "plugin"}

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}. See {self.prog} --help.")


def defaults_text(defaults: Mapping[str, Any]) -> str:
    """Return settings as the flags that would give them, for a help text."""
    return " ".join(f"{flag(name)} {_shown(value)}" for name, value in defaults.items())


def _shown(value: Any) -> str:
    return " ".join(map(str, value)) if isinstance(value, tuple) else str(value)


def _help(field: Field, varies_by: str | None) -> str:
    text = as_flags(field.help) + (f" One of: {', '.join(field.choices)}." if field.choices else "")
    if field.default not in (None, ()) and not (field.is_switch and not field.default):
        text += f" Default: {_shown(field.default)}{f', or as the {varies_by} sets it' if varies_by else ''}."
    return text.replace("%", "%%")
