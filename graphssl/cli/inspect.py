"""`graphssl inspect`."""

from collections.abc import Sequence

from graphssl.cli.flags import Parser
from graphssl.settings.fields import fields_of
from graphssl.settings.groups import DataSettings
from graphssl.settings.reading import Reading


def inspect(arguments: Sequence[str]) -> None:
    """Describe a data set and how its columns will be treated, and suggest a pretraining command."""
    parser = Parser("inspect", inspect.__doc__)
    section, fields = parser.add_argument_group("data"), fields_of([DataSettings])
    for name in ("data", "split"):
        section.add_argument(f"--{name}", help=fields[name].help.replace("%", "%%"))
    parser.add_group("reading", Reading)
    typed = parser.typed(arguments)

    from graphssl.api.inspection import inspect as summary

    print(summary(**typed))
