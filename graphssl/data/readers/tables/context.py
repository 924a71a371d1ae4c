"""The state that the steps of one reading share: the options, the columns that they name, and the notes."""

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


def _named(options: ReadOptions, setting: str) -> tuple[str, ...]:
    value = getattr(options, setting)
    return (value,) if isinstance(value, str) else value or ()


@dataclass(eq=False)
class ReadContext:
    """Finds the column for each role, and collects the notes and inferred settings of one reading.

    A column that `options` names must exist in some table. One that `previous` names is used only where a table has
    it.

    Attributes:
        options: What the user asked for now.
        previous: How the data of a saved encoder was read.
        features: The columns that the encoder takes as features, which can therefore not be the label.
        format_1: Whether the tables must be read as they were for a run of format 1.
        edges: The edge list, once it is known.
        notes: What the user is told about the reading.
        tables: All tables that were opened.
        headers: The roles of the files whose header `previous` had to settle, under `header` or `no_header`.
        inferred_settings: Settings that repeat what was decided from these rows, since later rows might not show
            it.
    """

    options: ReadOptions
    previous: ReadOptions
    features: Collection[str] = ()
    format_1: bool = False
    edges: Table | None = None
    notes: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    headers: dict[str, tuple[str, ...]] = field(default_factory=dict)
    inferred_settings: dict[str, Any] = field(default_factory=dict)
    _found: set[tuple[str, str]] = field(default_factory=set)

    def named_keys(self) -> set[str]:
        """Return the normalised column names that the settings give. Positions such as `3` are left out."""
        named = (name for each in (self.options, self.previous) for key in SETTINGS for name in _named(each, key))
        return {names.key(name) for name in named if not name.isdigit()}

    def named_columns(self, table: Table, setting: str) -> list[str]:
        """Return the columns of `table` that a setting names. Without a header, `3` means `column_3`."""
        columns: list[str] = []
        if table is self.edges and setting in ("label", "id_column"):
            return columns
        for name in _named(self.options, setting) or _named(self.previous, setting):
            spelled = f"column_{name}" if name.isdigit() and not table.has_header else name
            if (column := names.matching(spelled, table.columns)) is not None:
                self._found.add((setting, name))
                columns.append(column)
        return columns

    def reserved(self, table: Table, settings: Collection[str] = SETTINGS) -> set[str]:
        """Return the columns that any of these settings names. They get no role by their name or content."""
        return {column for setting in settings for column in self.named_columns(table, setting)}

    def with_usual_names(self, table: Table, usual: Collection[str]) -> list[str]:
        """Return the unassigned columns that have one of the `usual` names, and that no setting names."""
        found = [name for name in table.unassigned if names.key(name) in usual]
        reserved = self.reserved(table) if found else ()
        return [name for name in found if name not in reserved]

    def take_column(self, table: Table, setting: str, usual: Collection[str] = ()) -> str | None:
        """Return the column for a role, if there is one, and mark it as used.

        A setting decides. Without one, the column must be the only one with a `usual` name.
        """
        found = self.named_columns(table, setting)
        if found and found[0] not in table.unassigned:
            if not getattr(self.options, setting):
                return None
            raise InputError(f"{table.where}: {found[0]!r} has another role, and cannot be {keyword(setting)} too.")
        if not found and not getattr(self.options, setting):
            found = self.with_usual_names(table, usual)
        if len(found) > 1:
            raise self.ambiguity_error(table, found, setting)
        table.mark_used(*found)
        return found[0] if found else None

    def ambiguity_error(self, table: Table, found: list[str], setting: str) -> InputError:
        """Return the error for several columns that could each have the role of `setting`."""
        return InputError(
            f"{table.where}: {names.listed(found)} could each be the {setting.removesuffix('_column')}. "
            f"Choose with {keyword(setting)}. The columns are {names.listed(table.columns)}."
        )

    def note(self, table: Table, text: str) -> None:
        """Add a note about `table`, unless it is there already."""
        if (note := prefixed(table.name, text)) not in self.notes:
            self.notes.append(note)

    def ignored(self) -> tuple[str, ...]:
        """Return the names in `ignore` that some table has as a column."""
        return tuple(name for name in self.options.ignore if ("ignore", name) in self._found)

    def recorded_settings(self) -> dict[str, Any]:
        """Return the settings that it takes to read these tables in the same way again, apart from `options`."""
        always = ("decimal", "date_order", "add_missing_nodes", "id_case")
        carried = {name: getattr(self.previous, name) for name in always}
        if self.edges is not None and not (self.options.bipartite or self.options.unipartite):
            carried |= {"bipartite": self.previous.bipartite, "unipartite": self.previous.unipartite}
        for setting in SETTINGS:
            found = tuple(name for name in _named(self.previous, setting) if (setting, name) in self._found)
            if found and setting != "split_column":
                carried[setting] = found[0] if setting.endswith("_column") else tuple(dict.fromkeys(found))
        return {name: value for name, value in (carried | self.headers | self.inferred_settings).items() if value}

    def require_found(self, *settings: str) -> None:
        """Refuse a setting that names a column which no table has."""
        for setting in settings or [name for name in SETTINGS if name != "ignore"]:
            for table in self.tables:
                self.named_columns(table, setting)
            for name in _named(self.options, setting):
                if (setting, name) not in self._found:
                    columns = [column for table in self.tables for column in table.columns]
                    raise unknown(keyword(setting), name, columns[:200])
