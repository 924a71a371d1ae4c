"""Splits of the labelled nodes or graphs into training, validation and test parts."""

import logging
import re
from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Float, Int

from graphssl.data.dataset import Dataset, Level
from graphssl.data.splits.constraints import SplitConstraints, are_ordered, row_times
from graphssl.data.splits.duplicates import duplicate_groups, has_copy_among
from graphssl.data.splits.parts import has_drawn_validation
from graphssl.data.splits.scaffolds import scaffold_split
from graphssl.data.splits.stratified import per_class_split, stratified_folds, stratified_split
from graphssl.data.targets import Split
from graphssl.errors import InputError

logger = logging.getLogger(__name__)

_SHARE = r"\s*(\d*\.\d+)\s*"
_SHARES = f":{_SHARE},{_SHARE}"
_RULES = {
    "given": "",
    "random": _SHARES,
    "per-class": r":(\d+)",
    "folds": r":(\d+)",
    "plain-folds": r":(\d+)",
    "time": _SHARES,
    "scaffold": "",
    "scaffold:chiral": "",
}
_LEAST = {"per-class": 1, "folds": 2, "plain-folds": 2}
_BY_TIME = "time:0.8,0.1"
_WITHOUT_TIME = {"node": "random:0.1,0.1", "graph": "folds:10"}


@dataclass(frozen=True)
class SplitRule:
    """A parsed value of the `split` setting, such as `folds:10`, which draws the splits that it describes."""

    kind: str
    numbers: tuple[float, ...] = ()
    column: str = ""  # The reader turns this column into the data's own split.
    # What its splits have left out so far. Every seed and fold leaves out the same, which is logged once.
    warnings: list[str] = field(default_factory=list, compare=False, repr=False)

    @classmethod
    def parse(cls, text: str) -> "SplitRule":
        if named := re.fullmatch(r"\s*column:(.+)", text, re.IGNORECASE):
            return cls("column", column=named[1])
        for kind, arguments in _RULES.items():
            if match := re.fullmatch(kind + arguments, text.strip().lower()):
                numbers = tuple(map(float, match.groups()))
                if arguments == _SHARES and not (min(numbers) > 0 and sum(numbers) < 1):
                    raise InputError(f"`split={text!r}` leaves a part empty. Give shares that sum to under 1.")
                if kind in _LEAST and numbers[0] < (least := _LEAST[kind]):
                    raise InputError(f"`split={text!r}` is too small. Give {least} or more.")
                return cls(kind, numbers)
        raise InputError(
            f"Unknown `split={text!r}`. Use given, random:0.1,0.1, per-class:20, folds:10, plain-folds:10, "
            "time:0.8,0.1, scaffold, scaffold:chiral or column:NAME."
        )

    @classmethod
    def choose(cls, text: str | None, data: Dataset, level: Level) -> "SplitRule":
        """Return the rule that was asked for, or else the default for this data."""
        if text is not None:
            return cls.parse(text)
        target = data.target(level)
        if target.split is not None:
            return cls("given")
        times = row_times(data, level)
        if times is not None and are_ordered(times[target.labelled]) and not data.format_1:
            return cls.parse(_BY_TIME)
        return cls.parse(_WITHOUT_TIME[level])

    def __str__(self) -> str:
        numbers = ",".join(np.format_float_positional(number, trim="-") for number in self.numbers)
        return f"{self.kind}:{numbers}{self.column}".removesuffix(":")

    @property
    def is_own(self) -> bool:
        return self.kind in ("given", "column")

    @property
    def is_random(self) -> bool:
        return self.kind in ("random", "per-class") or self.is_folds

    @property
    def is_folds(self) -> bool:
        return self.kind in ("folds", "plain-folds")

    def constraints(self, data: Dataset, level: Level) -> SplitConstraints:
        """Return what a further division of this rule's training part must respect."""
        if data.format_1:
            return SplitConstraints()
        groups = None if self.kind == "plain-folds" else duplicate_groups(data, level)
        return SplitConstraints(groups, row_times(data, level) if self.kind == "time" or self.is_own else None)

    def draw(self, data: Dataset, level: Level, seed: int) -> list[Split]:
        """Return one split, or one for each fold. Only labelled rows take part."""
        target = data.target(level)
        labelled = target.labelled
        if not labelled.any():
            raise InputError(f"Label {target.name!r} is blank for every {level} of {data.name}. Fill some in.")
        if not target.varies(np.flatnonzero(labelled)):
            raise InputError(
                f"Label {target.name!r} has only one class or value in {data.name}, so there is nothing to learn. "
                "Label some of another, or choose another `label=`."
            )
        return [self.checked(split, data, level) for split in self._splits(data, level, seed)]

    def checked(self, split: Split, data: Dataset, level: Level) -> Split:
        """Return the split's labelled rows, without copies of rows in an earlier part.

        Refuse it if too few remain.
        """
        target = data.target(level)
        labelled = target.labelled
        train, test = (part[labelled[part]] for part in (split.train, split.test))
        validation = None if split.validation is None else split.validation[labelled[split.validation]]
        if self.kind != "plain-folds":
            learned = train if validation is None else np.append(train, validation)
            test = self._without_copies(data, level, test, learned, "test")
            if validation is not None:
                validation = self._without_copies(data, level, validation, train, "validation")
        if not target.varies(train) or any(part is not None and not len(part) for part in (validation, test)):
            cure = "Use larger shares, folds, or more labels."
            if self.kind == "time":
                cure = f"Give `split=` other shares. {_ignoring_time(level)}"
            elif (groups := duplicate_groups(data, level)) is not None and self.kind != "plain-folds":
                cure += (
                    f" Only {len(np.unique(groups[labelled])):,} of them differ, and copies stay on one side; "
                    "`split='plain-folds:10'` lets them fall on both."
                )
            raise InputError(
                f"`split='{self}'` of {labelled.sum()} labelled {level}s leaves a part empty, or only "
                f"one class to train on. {cure}"
            )
        return Split(train, validation, test)

    def _warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)
            logger.warning("%s", message)

    def _without_copies(
        self, data: Dataset, level: Level, rows: Int[np.ndarray, " rows"], earlier: Int[np.ndarray, " n"], part: str
    ) -> Int[np.ndarray, " kept"]:
        if self.kind == "time":
            kept = SplitConstraints(duplicate_groups(data, level)).without_copies(rows, earlier)
        else:
            kept = rows[~has_copy_among(data, level, rows, earlier)]
        if len(kept) < len(rows):
            self._warn(
                f"The {part} part leaves out {len(rows) - len(kept):,} of its {len(rows):,} {level}s, "
                "which an earlier part lists too.",
            )
        return kept

    def _splits(self, data: Dataset, level: Level, seed: int) -> list[Split]:
        target = data.target(level)
        codes = target.strata()
        rows = np.flatnonzero(codes >= 0)
        if self.is_own:
            if (own := target.split) is None:
                raise InputError(f"{data.name} has no split of its own. Use `split='random:0.1,0.1'`.")
            if np.intersect1d(own.train, own.test).size:
                raise InputError(f"The split of {data.name} tests {level}s that it trains on. Correct it.")
            return [self._own(own, data, level)]
        if self.kind == "time":
            return [self._by_row_times(data, level, rows)]
        if self.kind.startswith("scaffold"):
            if data.smiles is None or level != "graph":
                raise InputError(
                    f"`split='scaffold'` needs labelled molecules, unlike {data.name}. Use `split='folds:10'`."
                )
            return [scaffold_split(data.smiles, rows, chiral=self.kind == "scaffold:chiral" or data.format_1)]
        groups = self.constraints(data, level).groups
        if self.kind == "random":
            return [stratified_split(codes, self.numbers[0], self.numbers[1], seed, groups)]
        if self.kind == "per-class":
            if target.kind != "classes":
                raise InputError(
                    f"`split='{self}'` needs one class for each {level}. Use `split='random:0.1,0.1'`."
                )
            return [per_class_split(codes, int(self.numbers[0]), target.names, seed, groups)]
        if self.numbers[0] > len(rows):
            raise InputError(
                f"`split='{self}'` needs more than the {len(rows)} labelled {level}s. Use fewer folds."
            )
        return stratified_folds(codes, int(self.numbers[0]), seed, groups)

    def _own(self, own: Split, data: Dataset, level: Level) -> Split:
        """Return the data's split. A validation part that its reader drew is drawn again if there are times."""
        if own.validation is None or not len(own.validation):
            return Split(own.train, None, own.test)
        if has_drawn_validation(own):
            target, constraints = data.target(level), self.constraints(data, level)
            rows = np.union1d(own.train, own.validation)
            rows = rows[target.labelled[rows]]
            if constraints.times is not None and are_ordered(constraints.times[rows]):
                return constraints.with_validation(Split(rows, None, own.test), target.strata(), 0)
        return own

    def _by_row_times(self, data: Dataset, level: Level, rows: Int[np.ndarray, " rows"]) -> Split:
        """Split labelled rows by time. A few without a time could be of any part, so they are in none."""
        times = row_times(data, level)
        if times is not None and 0 < (blank := np.isnan(times[rows])).sum() < len(rows) / 2:
            self._warn(f"The split by time leaves out the labelled {level}s without a time: {blank.sum():,}.")
            rows = rows[~blank]
        what = f"labelled {level}s of {data.name}"
        parts = self.by_time(None if times is None else times[rows], what, _ignoring_time(level))
        return Split(*(rows[part] for part in parts))

    def by_time(
        self, times: Float[np.ndarray, " rows"] | None, what: str, cure: str
    ) -> list[Int[np.ndarray, " part"]]:
        """Return the earliest rows, the next and the latest. Rows of one time stay together, at the nearest cut."""
        if times is None or np.isnan(times).any():
            count = "the" if times is None else f"{np.isnan(times).sum():,} of the"
            raise InputError(
                f"`split='{self}'` finds no time for {count} {what}. Give each one, with `time_column=`. {cure}"
            )
        _, moment, sizes = np.unique(times, return_inverse=True, return_counts=True)
        if len(sizes) < 3:
            raise InputError(
                f"`split='{self}'` needs 3 different times, and the {what} have {len(sizes)}. "
                f"Give the parts with `split='column:NAME'`. {cure}"
            )
        done, wanted = np.cumsum(sizes) / len(times), np.cumsum(self.numbers)
        first = np.abs(done[:-2] - wanted[0]).argmin()
        second = first + 1 + np.abs(done[first + 1 : -1] - wanted[1]).argmin()
        return [np.flatnonzero(np.searchsorted([first, second], moment) == part) for part in range(3)]


def _ignoring_time(level: Level) -> str:
    return f"If time does not matter, use `split='{_WITHOUT_TIME[level]}'`."
