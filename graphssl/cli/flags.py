"""Flags made from the settings' fields. Values stay text here, and `settings` converts and checks them."""

import argparse
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

from graphssl.errors import InputError, unknown
from graphssl.settings.fields import Field, Group, fields_of, flag


class Parser(argparse.ArgumentParser):
    """Yields only the flags that were typed, so that a config file can fill in the rest."""

    def __init__(self, command: str, description: str | None) -> None:
        super().__init__(
            f"graphssl {command}",
            usage="%(prog)s [flags]",
            description=description,
            argument_default=argparse.SUPPRESS,
            allow_abbrev=False,
        )

    def add_group(self, title: str, group: type[Group], overrides: Mapping[str, Mapping[str, Any]] = {}) -> None:
        """`overrides` holds, under a name for each situation, the defaults that differ in it."""
        section = self.add_argument_group(title)
        for field in fields_of([group]).values():
            if flag(field.name) in self._option_string_actions:
                continue
            if field.is_switch:
                section.add_argument(flag(field.name), action="store_true", help=field.help)
            else:
                section.add_argument(
                    flag(field.name),
                    nargs="+" if field.several else None,
                    metavar="NAME" if field.choices else field.name.split("_")[-1].upper(),
                    help=_help(field, overrides),
                )

    def typed(self, arguments: Sequence[str]) -> dict[str, Any]:
        values, extra = self.parse_known_args(arguments)
        if extra and extra[0].startswith("-"):
            known = [name for name in self._option_string_actions if name.startswith("--")]
            raise unknown("flag", extra[0].partition("=")[0], known)
        if extra:
            self.error(f"{extra[0]!r} belongs to no flag")
        return vars(values)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}. See {self.prog} --help.")


def _help(field: Field, overrides: Mapping[str, Mapping[str, Any]]) -> str:
    def shown(value: Any) -> str:
        return " ".join(map(str, value)) if isinstance(value, tuple) else str(value)

    text = field.help + (f" One of: {', '.join(field.choices)}." if field.choices else "")
    if field.default in (None, ()):
        return text
    special = [
        f"{where}: {shown(values[field.name])}" for where, values in overrides.items() if field.name in values
    ]
    return f"{text} Default: {'; '.join([shown(field.default), *special])}."
