"""The balance of a target's labels, in all and in each part of a split."""

from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Int

from graphssl.analysis.summary.homophily import Homophily, homophily
from graphssl.analysis.summary.layout import SummaryStatistics, number, percent, section, shortened
from graphssl.data.dataset import Dataset, Level
from graphssl.data.targets import Split, Target
from graphssl.data.wording import counted
from graphssl.runtime.text_tables import table


@dataclass(frozen=True)
class LabelSummary:
    """The labels of the nodes or of the graphs.

    `balance` has the rows of each class or the positives of each label, most first, or each value's statistics.
    `blank` counts each label's or value's blanks, and `parts` the labelled rows in each part of the split.
    """

    name: str
    kind: str
    labelled: int
    unlabelled: int
    balance: dict[str, int] | dict[str, SummaryStatistics]
    blank: dict[str, int]
    parts: dict[str, int]
    homophily: Homophily | None
    text: str = field(repr=False)

    @classmethod
    def of(cls, data: Dataset, level: Level, rule: str | None, splits: list[Split]) -> "LabelSummary":
        """Describe the labels. `splits` are those that `rule` gives, or none if the labels cannot be split."""
        target = data.target(level)
        labelled, rows = int(target.labelled.sum()), data.count(level)
        parts = _parts(target, splits[0]) if len(splits) == 1 else {}
        blanks = [] if target.kind == "classes" else np.isnan(target.values).sum(axis=0).tolist()
        blank = dict(zip(target.names, blanks, strict=False))
        balance, cells = _values(target, parts) if target.kind == "regression" else _counts(target, level, parts)
        if any(blanks):
            cells = [[*cells[0], "blank"], *([*row, f"{blank[row[0]]:,}"] for row in cells[1:])]
        alike = homophily(data, target) if level == "node" else None

        lines = [f"{labelled:,} of {counted(rows, level)} are labelled." if labelled < rows else ""]
        if target.kind == "multi-label":
            positives = SummaryStatistics.of(np.sum(target.values[target.labelled] == 1, axis=1))
            lines.append(f"Positive labels per {level}: {positives}.")
        lines += table([cells[0], *shortened(cells[1:])], "<>")
        lines += [str(alike or ""), _split_line(target, rule, parts)]
        lines.append(f"The data's own metric is {target.metric}." if target.metric else "")
        named = "" if len(target.names) > 1 and target.name == ", ".join(target.names) else f" {target.name!r}"
        noun = {"classes": "class", "multi-label": "yes-or-no label", "regression": "numeric value"}[target.kind]
        text = section(
            f"{level.capitalize()} label{named or 's'}: {counted(len(target.names), noun)}", [*filter(None, lines)]
        )
        sizes = {name: len(part) for name, part in parts.items()}
        return cls(target.name, target.kind, labelled, rows - labelled, balance, blank, sizes, alike, text)

    def __str__(self) -> str:
        return self.text


def _parts(target: Target, split: Split) -> dict[str, Int[np.ndarray, " rows"]]:
    named = {"train": split.train, "validation": split.validation, "test": split.test}
    return {name: rows[target.labelled[rows]] for name, rows in named.items() if rows is not None}


def _split_line(target: Target, rule: str | None, parts: dict[str, np.ndarray]) -> str:
    if rule is None:
        return ""
    sizes = ", ".join(f"{len(rows):,} {name}" for name, rows in parts.items())
    if rule == "given":
        return f"The data's own split: {sizes}."
    start = "The split is" if target.split else "With no split of its own, it gets"
    return f"{start} {rule}: {sizes}." if sizes else f"{start} {rule}."


def _counts(target: Target, level: Level, parts: dict[str, np.ndarray]) -> tuple[dict[str, int], list[list[str]]]:
    def count(rows: np.ndarray) -> Int[np.ndarray, " names"]:
        if target.kind == "classes":
            return np.bincount(target.values[rows], minlength=len(target.names))
        return np.sum(target.values[rows] == 1, axis=0)

    total, in_parts = count(target.labelled), [count(rows) for rows in parts.values()]
    if target.kind == "classes":
        header, known = ["class", f"{level}s"], total.sum()
    else:
        header, known = ["label", "positive"], np.sum(~np.isnan(target.values), axis=0)
    share, order = total / np.where(known, known, np.nan), np.argsort(-total, kind="stable")
    rows = [
        [
            target.names[index],
            f"{total[index]:,}",
            percent(share[index]),
            *(f"{part[index]:,}" for part in in_parts),
        ]
        for index in order
    ]
    return {target.names[index]: int(total[index]) for index in order}, [[*header, "share", *parts], *rows]


def _values(target: Target, parts: dict[str, np.ndarray]) -> tuple[dict[str, SummaryStatistics], list[list[str]]]:
    spreads, rows = {}, [["value", "min", "median", "mean", "max", "std", *(f"{name} mean" for name in parts)]]
    for name, column in zip(target.names, target.values.T, strict=True):
        spread = spreads[name] = SummaryStatistics.of(column)
        deviation = np.sqrt(SummaryStatistics.of((column - spread.mean) ** 2).mean)
        means = [SummaryStatistics.of(column[part]).mean for part in parts.values()]
        rows.append([name, *map(number, (spread.min, spread.median, spread.mean, spread.max, deviation, *means))])
    return spreads, rows
