"""Whether an edge list's two columns hold one kind of node or two, and which side each node table is of."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from jaxtyping import Bool, Int
from pyarrow import compute as pc

from graphssl.data import names
from graphssl.data.readers.tables.choices import Choices
from graphssl.data.readers.tables.edges import kinds
from graphssl.data.readers.tables.edges.keys import Keyed, node_numbers, row_ids
from graphssl.data.readers.tables.edges.overlap import Overlap
from graphssl.data.readers.tables.feature_files import FeatureFile
from graphssl.data.readers.tables.table import TEXT, Table, as_numpy, coded, joined, matches, positions
from graphssl.data.wording import counted
from graphssl.errors import InputError

_MOST_RATINGS = 11
# Ids such as `P12` may come from one counter, or from two that have the same prefix.
_CODE = r"[\pL_ -]{1,12}\d+"


@dataclass(eq=False)
class Sides:
    """The evidence on an edge list's two `columns`. `keyed` are the node tables and feature files that have ids."""

    table: Table
    columns: tuple[str, str]
    overlap: Overlap
    keyed: list[Keyed]
    choices: Choices

    @property
    def prefixes(self) -> tuple[str, str]:
        return kinds.kind_names(*self.columns)

    def stated(self) -> bool | None:
        """Whether a flag, the record of the encoder's own data or the file's format says that there are two."""
        keys = {names.key(name) for name in self.columns}
        for reading in (self.choices.reading, self.choices.earlier):
            if reading.bipartite and reading.unipartite:
                raise InputError("`bipartite=True` and `unipartite=True` contradict each other. Give one of them.")
            if reading.bipartite or reading.unipartite:
                return reading.bipartite
            if set(map(names.key, reading.unipartite_ends)) == keys and not self.table.bipartite:
                return False
            # Any file without a header has the same columns, so there its own rows may overrule the record.
            if set(map(names.key, reading.bipartite_ends)) == keys and (
                self.table.headed or not self._is_plainly_one()
            ):
                return True
        return None

    def _is_plainly_one(self) -> bool:
        return self.overlap.shows_one_kind() if self.table.bipartite is None else not self.table.bipartite

    def _record(self, setting: str, note: str) -> None:
        """Note the decision, and unless a flag made it, keep it for later rows that might not show it."""
        self.choices.note(self.table, note)
        if not (self.choices.reading.bipartite or self.choices.reading.unipartite):
            self.choices.settled[setting] = self.columns

    def named(self) -> bool | None:
        """Whether the file's format or the columns' names say that there are two."""
        if self.table.bipartite is not None or not self.table.headed:
            return self.table.bipartite
        return kinds.are_two_kinds(*self.columns)

    def _contradict(self, named: bool | None) -> bool:
        """Return whether the ids speak against what the columns' names suggest."""
        if named is None or self.table.bipartite is not None or "_ID(" in self.columns[0]:
            return False
        if named:  # A supplier may be a customer too, but a user is never an item.
            if names.two_kinds(*self.columns) or not self.overlap.share_many(".*"):
                return False
            if self.overlap.share_many(_CODE):
                raise self._undecided()
            return True
        has_ratings = any("rating" in names.words(name) for name in self.table.free)
        is_weak = has_ratings or not kinds.differ_by_direction(*self.columns)
        return is_weak and self.overlap.look_like_two_numberings()

    def are_two(self) -> bool:
        """Decide whether there are two kinds of node, and record a decision that other rows might not repeat."""
        if self.choices.format_1:
            return self._were_two_in_format_1()
        stated, named = self.stated(), self.named()
        if stated is None and self._contradict(named):
            named = None
        answer = named if stated is None else stated
        if not self.overlap.shared.any():
            is_denied = stated is False or (stated is None and self.table.bipartite is False)
            return bool(answer) or (not is_denied and any(map(self._is_of_one_side, self.keyed)))
        if answer is None:
            answer = self._by_tables() if self.keyed else None
            answer = self._by_values() if answer is None else answer
        if not answer and named is not False and (self.table.headed or self._could_be_ratings()):
            first, second = self.columns
            self._record("unipartite_ends", f"an id that is in both {first!r} and {second!r} is one node")
        return answer

    def _were_two_in_format_1(self) -> bool:
        named = names.two_kinds(*self.columns)
        columns = [list(each.source.columns) if isinstance(each.source, Table) else [] for each in self.keyed]
        own = [
            [name for name in found if names.kind_of(name) in (named or ()) or names.key(name) in names.ID[:3]]
            for found in columns
        ]
        are_sided = all(len(found) == 1 and names.kind_of(found[0]) in (named or ()) for found in own)
        return bool(self.stated() or (named and are_sided and self.overlap.shared.any()))

    def _coverage(self, ids: pa.Array) -> list[float]:
        """The share of each column's ids that are among `ids`."""
        is_listed = positions(self.overlap.ids, ids) >= 0
        return [float(is_listed[held].mean()) for held in self.overlap.held]

    def _is_of_one_side(self, keyed: Keyed) -> bool:
        """Where the columns share no id: whether a table lists one of them and little or nothing of the other."""
        shares, is_named = self._coverage(keyed.ids), self._side_named(keyed) is not None
        if self.named() is False:
            return sorted(shares) == [0, 1] and self.overlap.held.sum(axis=1).min() > 1
        return min(shares) < 0.75 if is_named else min(shares) == 0

    def _side_named(self, keyed: Keyed) -> int | None:
        side = kinds.side_named(keyed.column, self.columns) if keyed.column else None
        return kinds.side_named(keyed.source.name.partition(".")[0], self.columns) if side is None else side

    def _by_tables(self) -> bool | None:
        """A table that is named for one column and lacks much of the other is of one side."""
        named = [self._side_named(each) for each in self.keyed]
        coverage = [self._coverage(each.ids) for each in self.keyed]
        if {0, 1} <= set(named):
            return True
        if self.overlap.shows_one_kind():
            return False
        for side, shares in zip(named, coverage, strict=True):
            if side is not None and shares[side] == 1 and shares[1 - side] < 0.75:
                return True
        if named[0] is not None or min(coverage[0]) < 1:
            return None
        # A table of 30 customers also seems to list the products 1 to 20.
        return None if self.table.headed and self.overlap.count_up_differently() else False

    def _could_be_ratings(self) -> bool:
        """Without names an edge list is of one kind, unless its ids look like two numberings."""
        overlap, rest = self.overlap, list(self.table.free)
        if not (overlap.loops or rest) or not overlap.are_counted():
            return False
        is_lopsided = len(self.table) >= 20 and overlap.are_lopsided()
        third = self.table.head(rest[0], 10_000).unique() if rest and not self.table.is_nested(rest[0]) else None
        if third is not None and 1 < len(third) <= _MOST_RATINGS and matches(third, r"(\d|10)(\.[05]0*)?").all():
            return bool(overlap.loops or is_lopsided or self.table.separator == "::")
        return is_lopsided and overlap.loops > 0

    def _by_values(self) -> bool:
        overlap = self.overlap
        if (not self.table.headed and not self._could_be_ratings()) or overlap.shows_one_kind():
            return False
        raise self._undecided()

    def _undecided(self) -> InputError:
        overlap = self.overlap
        (first, second), example = self.columns, overlap.ids[overlap.shared.argmax()].as_py()[:40]
        return InputError(
            f"{self.table.where}: {first!r} has {counted(overlap.held[0].sum(), 'id')} and {second!r} has "
            f"{overlap.held[1].sum():,}, with {overlap.shared.sum():,} in both, such as {example!r}. If the "
            "columns hold two kinds of thing that are numbered apart, as users and films are, give "
            "`bipartite=True`. If an id is the same node in both, give `unipartite=True`."
        )

    def side_of(self, keyed: Keyed) -> int | None:
        """The column whose nodes a table or a feature file lists, or `None` if it lists those of both."""
        shares = self._coverage(keyed.ids)
        if not self.overlap.shared.any() and min(shares) > 0 and self._side_named(keyed) is None:
            return None
        if (side := self._side_named(keyed)) is not None:
            return side
        same = [
            share == 1 and held.sum() == len(keyed.ids)
            for share, held in zip(shares, self.overlap.held, strict=True)
        ]
        for fits in (same, [share == 1 for share in shares], [share > 0 for share in shares]):
            if fits[0] != fits[1]:
                return fits.index(True)
        raise self._unplaced(keyed.source)

    def _unplaced(self, source: Table | FeatureFile) -> InputError:
        first, second = self.prefixes
        return InputError(
            f"{self.table.where} has two kinds of node, and {source.where} does not say which side its ids are of. "
            f"Name the file or its id column {first} or {second}, or write the ids as {first}:ID and {second}:ID. "
            "If an id is the same node in both columns, give `unipartite=True`."
        )

    def keyed_matrix(self, file: FeatureFile) -> Keyed:
        """A matrix without ids has a row for each number on one side."""
        ids = [self.overlap.ids.filter(held) for held in self.overlap.held]
        tops = [None if numbers is None else numbers.max() for numbers in map(node_numbers, ids)]
        fitting = [side for side, top in enumerate(tops) if top in (len(file) - 1, len(file))]
        side = kinds.side_named(file.name.partition(".")[0], self.columns)
        if side is None and len(fitting) != 1:
            raise self._unplaced(file)
        side = fitting[0] if side is None else side
        return Keyed(file, row_ids(file, None, ids[side]), side=side)

    def apart(self) -> tuple[Int[np.ndarray, "rows 2"], pa.Array, Bool[np.ndarray, " ids"], list[Keyed]]:
        """The ends, the ids, each id's side and the node tables, with prefixes wherever the sides share an id."""
        overlap, prefixes = self.overlap, self.prefixes
        typed = [self._typed_ids(each) for each in self.keyed]
        keyed = [
            each if ids is not None or each.side is not None else replace(each, side=self.side_of(each))
            for each, ids in zip(self.keyed, typed, strict=True)
        ]
        of_side = [
            pa.concat_arrays([overlap.ids.filter(held), *(each.ids for each in keyed if each.side == side)])
            for side, held in enumerate(overlap.held)
        ]
        is_for_both = any(each.side is None and ids is None for each, ids in zip(keyed, typed, strict=True))
        is_needed = self.stated() or any(ids is not None for ids in typed) or (positions(*of_side) >= 0).any()
        if is_for_both or not is_needed:
            return overlap.ends, overlap.ids, overlap.held[1], keyed
        self._record(
            "bipartite_ends",
            f"the columns hold different nodes, so the ids become {prefixes[0]}:ID and {prefixes[1]}:ID",
        )
        slots = np.where(overlap.ends < 0, np.int32(-1), 2 * overlap.ends + np.arange(2, dtype=np.int32))
        codes, distinct = coded(pa.array(slots.ravel(), mask=slots.ravel() < 0).fill_null(slots.max(axis=1)[0]))
        place, side = np.divmod(as_numpy(distinct), 2)
        ids = joined(pa.array(prefixes, TEXT).take(side), overlap.ids.take(place))
        keyed = [
            replace(each, ids=own if each.side is None else joined(prefixes[each.side], each.ids))
            for each, own in zip(keyed, typed, strict=True)
        ]
        return np.where(slots < 0, np.int32(-1), codes.reshape(-1, 2)), ids, side.astype(bool), keyed

    def _typed_ids(self, keyed: Keyed) -> pa.Array | None:
        """The ids with their prefixes, if the source gives each row's side in its id or in a column."""
        if has_prefixes(keyed.ids, self.prefixes):
            return keyed.ids
        if not isinstance(table := keyed.source, Table):
            return None
        for name in [name for name in list(table.free)[:200] if not table.is_nested(name)]:
            if len(table.head(name, 100).unique()) <= 2:
                texts = pc.utf8_lower(table.text(name))
                if set(texts.unique()[:3].to_pylist()) == set(self.prefixes):
                    return joined(texts, keyed.ids)
        return None


def has_prefixes(ids: pa.Array, prefixes: tuple[str, str]) -> bool:
    return bool(pc.all(pc.or_(*(pc.starts_with(ids, f"{prefix}:") for prefix in prefixes))).as_py())


def name_features_apart(keyed: list[Keyed], prefixes: tuple[str, str], choices: Choices) -> None:
    """The `name` of drivers and the `name` of races become `driver name` and `race name`."""
    tables = {each.side: each.source for each in keyed if isinstance(each.source, Table)}
    if set(tables) != {0, 1}:
        return
    for table in tables.values():
        table.use(*choices.asked(table, "ignore"))
    roles = (*names.LABEL, *names.TIME, *names.SPLIT, "id", "index")
    both = {name for name in tables[0].free if name in tables[1].free and names.key(name) not in roles}
    for side, prefix in enumerate(prefixes):
        table = tables[side]
        new = {name: f"{prefix} {name}" for name in both - choices.reserved(table)}
        table.columns = {new.get(name, name): column for name, column in table.columns.items()}
        table.free = dict.fromkeys(new.get(name, name) for name in table.free)
