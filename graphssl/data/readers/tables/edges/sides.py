"""Deciding whether an edge list's two columns hold one kind of node or two, and which side a node table lists."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from jaxtyping import Bool, Int
from pyarrow import compute as pc

from graphssl.data import names
from graphssl.data.readers.tables.context import ReadContext
from graphssl.data.readers.tables.edges import kinds
from graphssl.data.readers.tables.edges.node_sources import NodeSource, node_numbers, row_ids
from graphssl.data.readers.tables.edges.overlap import IdOverlap
from graphssl.data.readers.tables.feature_files import FeatureFile
from graphssl.data.readers.tables.table import TEXT, Table, as_numpy, factorize, index_in, join_ids, matches
from graphssl.data.wording import counted
from graphssl.errors import InputError

_MOST_RATINGS = 11
# Ids such as `P12` may come from one counter, or from two that have the same prefix.
_CODE = r"[\pL_ -]{1,12}\d+"


@dataclass(eq=False)
class SideResolver:
    """Weighs the settings, names, node tables and ids. `matched` holds the node sources that have ids."""

    table: Table
    columns: tuple[str, str]
    overlap: IdOverlap
    matched: list[NodeSource]
    context: ReadContext

    @property
    def prefixes(self) -> tuple[str, str]:
        return kinds.kind_names(*self.columns)

    def stated_two_kinds(self) -> bool | None:
        """Return whether a setting, of this run or of the encoder's own data, says that there are two kinds."""
        keys = {names.key(name) for name in self.columns}
        for options in (self.context.options, self.context.previous):
            if options.bipartite and options.unipartite:
                raise InputError("`bipartite=True` and `unipartite=True` contradict each other. Give one of them.")
            if options.bipartite or options.unipartite:
                return options.bipartite
            if set(map(names.key, options.unipartite_ends)) == keys and not self.table.bipartite:
                return False
            # Any file without a header has the same columns, so there its own rows may overrule the record.
            if set(map(names.key, options.bipartite_ends)) == keys and (
                self.table.has_header or not self._is_plainly_one()
            ):
                return True
        return None

    def _is_plainly_one(self) -> bool:
        return self.overlap.shows_one_kind() if self.table.bipartite is None else not self.table.bipartite

    def _record(self, setting: str, note: str) -> None:
        """Note the decision. Unless a setting made it, record it for later rows that might not show it."""
        self.context.note(self.table, note)
        if not (self.context.options.bipartite or self.context.options.unipartite):
            self.context.inferred_settings[setting] = self.columns

    def named_two_kinds(self) -> bool | None:
        """Return whether the file's format or the columns' names say that there are two kinds."""
        if self.table.bipartite is not None or not self.table.has_header:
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
                raise self._undecided_error()
            return True
        has_ratings = any("rating" in names.words(name) for name in self.table.unassigned)
        is_weak = has_ratings or not kinds.differ_by_direction(*self.columns)
        return is_weak and self.overlap.look_like_two_numberings()

    def are_two_kinds(self) -> bool:
        """Decide whether there are two kinds of node, and record a decision that other rows might not repeat."""
        if self.context.format_1:
            return self._were_two_in_format_1()
        stated, named = self.stated_two_kinds(), self.named_two_kinds()
        if stated is None and self._contradict(named):
            named = None
        answer = named if stated is None else stated
        if not self.overlap.shared.any():
            is_denied = stated is False or (stated is None and self.table.bipartite is False)
            return bool(answer) or (not is_denied and any(map(self._is_of_one_side, self.matched)))
        if answer is None:
            answer = self._by_tables() if self.matched else None
            answer = self._by_values() if answer is None else answer
        if not answer and named is not False and (self.table.has_header or self._could_be_ratings()):
            first, second = self.columns
            self._record("unipartite_ends", f"an id that is in both {first!r} and {second!r} is one node")
        return answer

    def _were_two_in_format_1(self) -> bool:
        named = names.two_kinds(*self.columns)
        columns = [list(each.source.columns) if isinstance(each.source, Table) else [] for each in self.matched]
        own = [
            [name for name in found if names.kind_of(name) in (named or ()) or names.key(name) in names.ID[:3]]
            for found in columns
        ]
        are_sided = all(len(found) == 1 and names.kind_of(found[0]) in (named or ()) for found in own)
        return bool(self.stated_two_kinds() or (named and are_sided and self.overlap.shared.any()))

    def _coverage(self, ids: pa.Array) -> list[float]:
        """Return the share of each column's ids that are among `ids`."""
        is_listed = index_in(self.overlap.ids, ids) >= 0
        return [float(is_listed[held].mean()) for held in self.overlap.in_column]

    def _is_of_one_side(self, matched: NodeSource) -> bool:
        """Return whether a table lists one column's nodes and few of the other's, where the columns share no id."""
        shares, is_named = self._coverage(matched.ids), self._side_named(matched) is not None
        if self.named_two_kinds() is False:
            return sorted(shares) == [0, 1] and self.overlap.in_column.sum(axis=1).min() > 1
        return min(shares) < 0.75 if is_named else min(shares) == 0

    def _side_named(self, matched: NodeSource) -> int | None:
        side = kinds.side_named(matched.column, self.columns) if matched.column else None
        return kinds.side_named(matched.source.name.partition(".")[0], self.columns) if side is None else side

    def _by_tables(self) -> bool | None:
        """Return whether the node tables show two kinds, as one does that lists only the column it is named for."""
        named = [self._side_named(each) for each in self.matched]
        coverage = [self._coverage(each.ids) for each in self.matched]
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
        return None if self.table.has_header and self.overlap.count_up_differently() else False

    def _could_be_ratings(self) -> bool:
        """Return whether a file without a header looks like two numberings. Otherwise it has one kind of node."""
        overlap, rest = self.overlap, list(self.table.unassigned)
        if not (overlap.loops or rest) or not overlap.are_counted():
            return False
        is_lopsided = len(self.table) >= 20 and overlap.are_lopsided()
        third = self.table.head(rest[0], 10_000).unique() if rest and not self.table.is_nested(rest[0]) else None
        if third is not None and 1 < len(third) <= _MOST_RATINGS and matches(third, r"(\d|10)(\.[05]0*)?").all():
            return bool(overlap.loops or is_lopsided or self.table.separator == "::")
        return is_lopsided and overlap.loops > 0

    def _by_values(self) -> bool:
        """Return whether the ids show two kinds of node, and ask the user if they show neither one nor two."""
        overlap = self.overlap
        if (not self.table.has_header and not self._could_be_ratings()) or overlap.shows_one_kind():
            return False
        if overlap.loops and overlap.are_counted() and kinds.are_exclusive_roles(*self.columns):
            return True
        raise self._undecided_error()

    def _undecided_error(self) -> InputError:
        overlap = self.overlap
        (first, second), example = self.columns, overlap.ids[overlap.shared.argmax()].as_py()[:40]
        return InputError(
            f"{self.table.where}: {first!r} has {counted(overlap.in_column[0].sum(), 'id')} and {second!r} has "
            f"{overlap.in_column[1].sum():,}, with {overlap.shared.sum():,} in both, such as {example!r}. If the "
            "columns hold two kinds of thing that are numbered apart, as users and films are, give "
            "`bipartite=True`. If an id is the same node in both, give `unipartite=True`."
        )

    def side_of(self, matched: NodeSource) -> int | None:
        """Return the column whose nodes a table or a feature file lists, or `None` if it lists those of both."""
        shares = self._coverage(matched.ids)
        if not self.overlap.shared.any() and min(shares) > 0 and self._side_named(matched) is None:
            return None
        if (side := self._side_named(matched)) is not None:
            return side
        same = [
            share == 1 and held.sum() == len(matched.ids)
            for share, held in zip(shares, self.overlap.in_column, strict=True)
        ]
        for fits in (same, [share == 1 for share in shares], [share > 0 for share in shares]):
            if fits[0] != fits[1]:
                return fits.index(True)
        raise self._unplaced_error(matched.source)

    def _unplaced_error(self, source: Table | FeatureFile) -> InputError:
        first, second = self.prefixes
        return InputError(
            f"{self.table.where} has two kinds of node, and {source.where} does not say which side its ids are of. "
            f"Name the file or its id column {first} or {second}, or write the ids as {first}:ID and {second}:ID. "
            "If an id is the same node in both columns, give `unipartite=True`."
        )

    def match_matrix(self, file: FeatureFile) -> NodeSource:
        """Return a matrix without ids as the rows of one side's nodes, in the order of their numbers."""
        ids = [self.overlap.ids.filter(held) for held in self.overlap.in_column]
        tops = [None if numbers is None else numbers.max() for numbers in map(node_numbers, ids)]
        fitting = [side for side, top in enumerate(tops) if top in (len(file) - 1, len(file))]
        side = kinds.side_named(file.name.partition(".")[0], self.columns)
        if side is None and len(fitting) != 1:
            raise self._unplaced_error(file)
        side = fitting[0] if side is None else side
        return NodeSource(file, row_ids(file, None, ids[side]), side=side)

    def with_prefixes(
        self,
    ) -> tuple[Int[np.ndarray, "rows 2"], pa.Array, Bool[np.ndarray, " ids"], list[NodeSource]]:
        """Return the ends, the ids, each id's side and the node tables, with prefixes if the sides share an id."""
        overlap, prefixes = self.overlap, self.prefixes
        typed = [self._typed_ids(each) for each in self.matched]
        matched = [
            each if ids is not None or each.side is not None else replace(each, side=self.side_of(each))
            for each, ids in zip(self.matched, typed, strict=True)
        ]
        of_side = [
            pa.concat_arrays([overlap.ids.filter(held), *(each.ids for each in matched if each.side == side)])
            for side, held in enumerate(overlap.in_column)
        ]
        is_for_both = any(each.side is None and ids is None for each, ids in zip(matched, typed, strict=True))
        is_needed = (
            self.stated_two_kinds() or any(ids is not None for ids in typed) or (index_in(*of_side) >= 0).any()
        )
        if is_for_both or not is_needed:
            return overlap.ends, overlap.ids, overlap.in_column[1], matched
        self._record(
            "bipartite_ends",
            f"the columns hold different nodes, so the ids become {prefixes[0]}:ID and {prefixes[1]}:ID",
        )
        slots = np.where(overlap.ends < 0, np.int32(-1), 2 * overlap.ends + np.arange(2, dtype=np.int32))
        codes, distinct = factorize(pa.array(slots.ravel(), mask=slots.ravel() < 0).fill_null(slots.max(axis=1)[0]))
        place, side = np.divmod(as_numpy(distinct), 2)
        ids = join_ids(pa.array(prefixes, TEXT).take(side), overlap.ids.take(place))
        matched = [
            replace(each, ids=own if each.side is None else join_ids(prefixes[each.side], each.ids))
            for each, own in zip(matched, typed, strict=True)
        ]
        return np.where(slots < 0, np.int32(-1), codes.reshape(-1, 2)), ids, side.astype(bool), matched

    def _typed_ids(self, matched: NodeSource) -> pa.Array | None:
        """Return the ids with their prefixes, if the source gives each row's side in its id or in a column."""
        if _has_prefixes(matched.ids, self.prefixes):
            return matched.ids
        if not isinstance(table := matched.source, Table):
            return None
        for name in [name for name in list(table.unassigned)[:200] if not table.is_nested(name)]:
            if len(table.head(name, 100).unique()) <= 2:
                texts = pc.utf8_lower(table.text(name))
                if set(texts.unique()[:3].to_pylist()) == set(self.prefixes):
                    return join_ids(texts, matched.ids)
        return None


def _has_prefixes(ids: pa.Array, prefixes: tuple[str, str]) -> bool:
    return bool(pc.all(pc.or_(*(pc.starts_with(ids, f"{prefix}:") for prefix in prefixes))).as_py())
