"""`graphssl inspect`."""

from collections.abc import Sequence

from graphssl.cli.flags import Parser
from graphssl.config.fields import fields_of
from graphssl.config.groups import DataSettings
from graphssl.config.reading import ReadOptions
from graphssl.errors import as_flags


def inspect(arguments: Sequence[str]) -> None:
    """Describe a data set and how its columns will be treated, and suggest a pretraining command."""
    parser = Parser("inspect", inspect.__doc__)
    section, fields = parser.add_argument_group("data"), fields_of([DataSettings])
    for name in ("data", "split"):
        section.add_argument(f"--{name}", help=as_flags(fields[name].help).replace("%", "%%"))
    parser.add_group("reading", ReadOptions)
    typed = parser.typed(arguments)

    from graphssl.api import inspection

    print(inspection.inspect(**typed).text(as_flags))
