"""What is to be predicted: labels of nodes or graphs, and links that a data set holds out."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np
from jaxtyping import Bool, Float, Int, Shaped

from graphssl.data.columns import Categories
from graphssl.errors import InputError, unknown

Kind: TypeAlias = Literal["classes", "multi-label", "regression"]

# Whole numbers are classes, unless there are more than this many with under `_LEAST_MEMBERS` rows each.
_MOST_SMALL_CLASSES, _LEAST_MEMBERS = 20, 5
# A label's name may say what its whole numbers are. A quantity with few values, such as `age`, is often binned.
_MOST_GROUPS = 10
_CLASS_WORDS = r"\b(labels?|class|category|type|group|cluster|community|id|code|zip|bin|bucket|band)\b"
_COUNT_WORDS = r"\b(counts?|cnt|n|num|total)\b"
_QUANTITY_WORDS = (
    r"\b(age|amount|citations|clicks|cost|days|degree|duration|followers|hours|income|length|likes|minutes|months|"
    r"points|price|quantity|revenue|salary|sales|score|size|views|visits|votes|weight|years?)\b"
)
_TRUTH = {"true": "1", "yes": "1", "false": "0", "no": "0"}


@dataclass(frozen=True, eq=False)
class Split:
    """Row numbers of nodes or graphs. Without a validation part, choices use inner folds of `train`."""

    train: Int[np.ndarray, " train"]
    validation: Int[np.ndarray, " validation"] | None
    test: Int[np.ndarray, " test"]


@dataclass(frozen=True, eq=False)
class Target:
    """The labels of all nodes or of all graphs, with the split and the metric that came with them.

    For classes, `values` holds each row's position in `names`, or -1. For the other kinds it has a column for
    each of `names`, and NaN where a label is blank. A multi-label value is 0 or 1.
    """

    name: str
    kind: Kind
    values: Int[np.ndarray, " rows"] | Float[np.ndarray, "rows columns"]
    names: tuple[str, ...]
    split: Split | None = None
    metric: str | None = None

    def __post_init__(self) -> None:
        if self.kind == "classes":
            return
        allowed = np.isfinite(self.values) if self.kind == "regression" else np.isin(self.values, (0, 1))
        if (bad := np.argwhere(~(allowed | np.isnan(self.values)))).size:
            row, column = bad[0]
            need = "finite" if self.kind == "regression" else "0 or 1"
            raise InputError(
                f"Label {self.names[column]!r} is {self.values[row, column]} in row {row + 1}, and a "
                f"{self.kind} label must be {need}. Correct it, or leave it blank."
            )

    @classmethod
    def of_classes(
        cls, name: str, classes: Categories, split: Split | None = None, metric: str | None = None
    ) -> "Target":
        return cls(name, "classes", classes.codes, classes.names, split, metric)

    @classmethod
    def infer(cls, columns: Mapping[str, Sequence[Any] | np.ndarray]) -> "Target":
        """Infer the labels' kind from columns of numbers or text, with `None`, NaN or empty text for a blank.

        One column holds classes, unless it looks like measurements. Several are multi-label if all their
        values are 0 or 1, and else measurements.
        """
        name, found = ", ".join(columns), {key: Categories.of(values) for key, values in columns.items()}
        numbers = {key: _numbers(classes) for key, classes in found.items()}
        if len(found) == 1 and not _are_measurements(name, numbers[name]):
            return cls.of_classes(name, found[name])
        if texts := [key for key, column in numbers.items() if column is None]:
            raise InputError(
                f"Several labels must each be a number, or yes or no, and {texts[0]!r} holds other text. "
                "Predict it by itself."
            )
        values = np.column_stack([column for column in numbers.values() if column is not None])
        flags = np.isin(values[~np.isnan(values)], (0, 1)).all()
        return cls(name, "multi-label" if flags else "regression", values, tuple(columns))

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the input columns that these labels may have come from."""
        return (self.name,) if self.kind == "classes" else (self.name, *self.names)

    @property
    def labelled(self) -> Bool[np.ndarray, " rows"]:
        return self.values >= 0 if self.kind == "classes" else ~np.isnan(self.values).all(axis=1)

    def varies(self, rows: Int[np.ndarray, " rows"]) -> bool:
        """Return whether these labelled rows differ in any label."""
        columns = self.values[rows].reshape(len(rows), -1).T if len(rows) else []
        return any(len(np.unique(column[~np.isnan(column)])) > 1 for column in columns)

    def positive(self, name: str | None = None) -> int | None:
        """Return the positive one of two classes: the one named, else 1, true or yes, else the rarer."""
        if self.kind != "classes" or len(self.names) != 2:
            if name is not None:
                raise InputError(f"`positive_class=` needs two classes, unlike {self.name!r}. Leave it out.")
            return None
        if name is not None:
            if name not in self.names:
                raise unknown("positive class", name, self.names)
            return self.names.index(name)
        meanings = [_TRUTH.get(name.lower(), name) for name in self.names]
        if "1" in meanings and {"0", "-1"} & set(meanings):
            return meanings.index("1")
        return int(np.sum(self.values == 1) <= np.sum(self.values == 0))

    def strata(self) -> Int[np.ndarray, " rows"]:
        """Return each row's stratum for a stratified split, and -1 for an unlabelled row.

        A row's number is its class, its rarest label, or the decile of its first value.
        """
        if self.kind == "classes":
            return self.values
        if self.kind == "multi-label":
            has = self.values == 1
            strata = np.where(has.any(axis=1), np.where(has, has.sum(axis=0), np.inf).argmin(axis=1) + 1, 0)
        else:
            first = self.values[:, 0]
            strata = 10 * np.searchsorted(np.sort(first), first) // max(np.sum(~np.isnan(first)), 1)
        return np.where(self.labelled, strata, -1)

    def recast(self, kind: Kind) -> "Target":
        """Return the same labels, read as another kind."""
        if kind == self.kind:
            return self
        if kind == "classes":
            if len(self.names) > 1:
                raise InputError(f"Label {self.name!r} has {len(self.names)} columns, and classes take one.")
            return Target.of_classes(self.name, Categories.of(self.values[:, 0]), self.split)
        if self.kind != "classes":
            return replace(self, kind=kind, metric=None)
        if (numbers := _numbers(Categories(self.values, self.names))) is None:
            raise InputError(f"Label {self.name!r} holds text, so it can only be classes. Leave out `label_type=`.")
        return Target(self.name, kind, numbers[:, None], (self.name,), self.split)

    def shown(self) -> Shaped[np.ndarray, "rows ..."]:
        """Return each row's class name, with empty text for a blank, or a copy of the values for other kinds."""
        return np.array([*self.names, ""])[self.values] if self.kind == "classes" else self.values.copy()

    def describe(self, level: str) -> str:
        noun = {"classes": "class", "multi-label": "label", "regression": "value"}[self.kind]
        plural = "" if len(self.names) == 1 else "es" if self.kind == "classes" else "s"
        return f"{len(self.names)} {level} {noun}{plural}"


def _numbers(classes: Categories) -> Float[np.ndarray, " rows"] | None:
    try:
        return np.array([*(float(_TRUTH.get(name.lower(), name)) for name in classes.names), np.nan])[classes.codes]
    except ValueError:
        return None


def _are_measurements(name: str, numbers: Float[np.ndarray, " rows"] | None) -> bool:
    if numbers is None:
        return False
    given = numbers[~np.isnan(numbers)]
    distinct = np.unique(given)
    many = len(distinct) > max(_MOST_SMALL_CLASSES, len(given) / _LEAST_MEMBERS)
    if many or (distinct != np.floor(distinct)).any():
        return True
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).lower()
    if len(distinct) <= 2 or re.search(_CLASS_WORDS, words):
        return False
    if re.search(_COUNT_WORDS, words) or (re.search(_QUANTITY_WORDS, words) and len(distinct) > _MOST_GROUPS):
        return True
    # Classes are numbered from 0 or 1, with few gaps.
    return len(distinct) > _MOST_SMALL_CLASSES and bool(
        distinct[0] not in (-1, 0, 1) or distinct[-1] > 2 * len(distinct)
    )


@dataclass(frozen=True, eq=False)
class HeldLinks:
    """Held-out links, which are not among a `Dataset`'s edges, and the non-edges to score them against.

    `negatives` is one set for all links. `ranking_negatives` holds, for each link, the nodes that its second end is
    ranked against. What is `None` is drawn when it is needed.
    """

    pairs: Int[np.ndarray, "pairs 2"]
    negatives: Int[np.ndarray, "negatives 2"] | None = None
    ranking_negatives: Int[np.ndarray, "pairs negatives"] | None = None


@dataclass(frozen=True, eq=False)
class GivenLinks:
    """A data set's own split of its links. Its edges are the training part."""

    validation: HeldLinks
    test: HeldLinks
    metric: str | None = None
