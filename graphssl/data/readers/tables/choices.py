"""Which column has which role: as a flag says, as it was for the encoder's own data, or by its usual name."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from graphssl.config.reading import ReadOptions
from graphssl.data import names
from graphssl.data.notes import prefixed
from graphssl.data.readers.tables.table import Table
from graphssl.errors import InputError, keyword, unknown

SETTINGS = (
    "label",
    "ignore",
    "categorical",
    *(name for name in ReadOptions.__struct_fields__ if "_column" in name),
)


def _named(reading: ReadOptions, setting: str) -> tuple[str, ...]:
    value = getattr(reading, setting)
    return (value,) if isinstance(value, str) else value or ()


@dataclass(eq=False)
class Choices:
    """A flag of `reading` must fit some table. One of `earlier` holds only where a table has that column."""

    reading: ReadOptions
    earlier: ReadOptions
    # What the encoder takes as features, and which are therefore no label.
    features: Collection[str] = ()
    format_1: bool = False  # As in `PreviousRun`.
    edges: Table | None = None
    notes: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    # The files that `earlier` had to settle, under `header` or `no_header`.
    headers: dict[str, tuple[str, ...]] = field(default_factory=dict)
    # Settings that repeat what was decided from these rows, for later ones that might not show it.
    settled: dict[str, Any] = field(default_factory=dict)
    _found: set[tuple[str, str]] = field(default_factory=set)

    def keys(self) -> set[str]:
        """Of the names that flags give, but not their positions."""
        named = (name for each in (self.reading, self.earlier) for key in SETTINGS for name in _named(each, key))
        return {names.key(name) for name in named if not name.isdigit()}

    def asked(self, table: Table, setting: str) -> list[str]:
        """The columns of `table` that a flag names. Without a header, `3` is `column_3`."""
        columns: list[str] = []
        if table is self.edges and setting in ("label", "id_column"):
            return columns
        for name in _named(self.reading, setting) or _named(self.earlier, setting):
            spelled = f"column_{name}" if name.isdigit() and not table.headed else name
            if (column := names.matching(spelled, table.columns)) is not None:
                self._found.add((setting, name))
                columns.append(column)
        return columns

    def reserved(self, table: Table, settings: Collection[str] = SETTINGS) -> set[str]:
        """The columns that some flag speaks for, so that none gets a role unasked."""
        return {column for setting in settings for column in self.asked(table, setting)}

    def usual(self, table: Table, usual: Collection[str]) -> list[str]:
        found = [name for name in table.free if names.key(name) in usual]
        reserved = self.reserved(table) if found else ()
        return [name for name in found if name not in reserved]

    def one(self, table: Table, setting: str, usual: Collection[str] = ()) -> str | None:
        """The column for a role, if there is one. It is then no longer free."""
        found = self.asked(table, setting)
        if found and found[0] not in table.free:
            if not getattr(self.reading, setting):
                return None
            raise InputError(f"{table.where}: {found[0]!r} has another role, and cannot be {keyword(setting)} too.")
        if not found and not getattr(self.reading, setting):
            found = self.usual(table, usual)
        if len(found) > 1:
            raise self.ambiguous(table, found, setting)
        table.use(*found)
        return found[0] if found else None

    def ambiguous(self, table: Table, found: list[str], setting: str) -> InputError:
        return InputError(
            f"{table.where}: {names.listed(found)} could each be the {setting.removesuffix('_column')}. "
            f"Choose with {keyword(setting)}. The columns are {names.listed(table.columns)}."
        )

    def note(self, table: Table, text: str) -> None:
        if (note := prefixed(table.name, text)) not in self.notes:
            self.notes.append(note)

    def ignored(self) -> tuple[str, ...]:
        return tuple(name for name in self.reading.ignore if ("ignore", name) in self._found)

    def carried(self) -> dict[str, Any]:
        """The settings of `earlier` that held here, and that it takes to read these tables alike again."""
        always = ("decimal", "date_order", "add_missing_nodes", "id_case")
        carried = {name: getattr(self.earlier, name) for name in always}
        if self.edges is not None and not (self.reading.bipartite or self.reading.unipartite):
            carried |= {"bipartite": self.earlier.bipartite, "unipartite": self.earlier.unipartite}
        for setting in SETTINGS:
            found = tuple(name for name in _named(self.earlier, setting) if (setting, name) in self._found)
            if found and setting != "split_column":
                carried[setting] = found[0] if setting.endswith("_column") else tuple(dict.fromkeys(found))
        return {name: value for name, value in (carried | self.headers | self.settled).items() if value}

    def require_found(self, *settings: str) -> None:
        """Refuse a flag that names no table's column."""
        for setting in settings or [name for name in SETTINGS if name != "ignore"]:
            for table in self.tables:
                self.asked(table, setting)
            for name in _named(self.reading, setting):
                if (setting, name) not in self._found:
                    columns = [column for table in self.tables for column in table.columns]
                    raise unknown(keyword(setting), name, columns[:200])
