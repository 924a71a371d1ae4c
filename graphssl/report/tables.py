"""The tables of scores as CSV, Markdown and LaTeX. Users' text stays text in each."""

import re
from collections.abc import Mapping, Sequence
from math import nan
from pathlib import Path
from typing import Any

from graphssl.evaluation.comparison import Row
from graphssl.evaluation.results import Results
from graphssl.evaluation.verdict import CONFIDENCE, Difference
from graphssl.runtime import files
from graphssl.runtime.printable import one_line
from graphssl.runtime.spreadsheet import write_csv
from graphssl.study.results import Study

_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # After a row's end it would start an argument.
    "]": "{]}",
    "±": r"$\pm$",
}


def score_cells(results: Results) -> list[list[str]]:
    cells = [["", "validation", "test", f"first row less this ({CONFIDENCE:.0%} interval)"]]
    for name, row in results.rows.items():
        gain = results.gain(results.differences[name]) if name in results.differences else ""
        test = results.number(row.mean) + results.spread(row)
        cells.append([results.title(name), results.number(row.validation), test, gain])
    return cells


def markdown(caption: str, cells: Sequence[Sequence[str]]) -> str:
    def text(words: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~$#@]|:(?=//)", r"\\\g<0>", one_line(words))

    lines = [f"| {' | '.join(map(text, row))} |" for row in cells]
    return "\n".join([text(caption), "", lines[0], "|---|" + "--:|" * (len(cells[0]) - 1), *lines[1:], ""])


def latex(caption: str, cells: Sequence[Sequence[str]]) -> str:
    """Return a LaTeX table, which needs the package booktabs."""

    def text(words: str) -> str:
        return one_line(words).translate(str.maketrans(_LATEX))

    lines = [" & ".join(map(text, row)) + r" \\" for row in cells]
    body = [r"\toprule", lines[0], r"\midrule", *lines[1:], r"\bottomrule"]
    tabular = [rf"\begin{{tabular}}{{l{'r' * (len(cells[0]) - 1)}}}", *body, r"\end{tabular}"]
    return "\n".join(
        [r"\begin{table}", r"\centering", rf"\caption{{{text(caption)}}}", *tabular, r"\end{table}", ""]
    )


def write_tables(folder: Path, results: Results) -> None:
    """Write the scores, and any label budgets, in each format. The CSV files hold the figures unrounded."""
    caption = " ".join(results.heading())
    _write(folder / "scores", caption, score_cells(results), _records(results, results.rows, results.differences))
    if isinstance(results, Study) and results.budgets:
        records = [
            {"labels": budget.labels, **record}
            for budget in results.budgets
            for record in _records(results, budget.rows, budget.differences)
        ]
        cells = results.budget_cells() + results.gain_cells()
        _write(folder / "budgets", f"{results.heading()[0]}, by the number of labels", cells, records)


def _records(
    results: Results, rows: Mapping[str, Row], differences: Mapping[str, Difference]
) -> list[dict[str, Any]]:
    records = []
    for name, row in rows.items():
        difference = differences.get(name, Difference(nan, None, None))
        figures = {"validation": row.validation, "test": row.mean, "std": row.std}
        figures |= {"difference": difference.mean, "low": difference.low, "high": difference.high}
        words = {"data": results.data, "metric": results.metric, "row": name, "title": results.title(name)}
        records.append(
            {**words, "seeds": len(row.values), **{k: nan if v is None else v for k, v in figures.items()}}
        )
    return records


def _write(stem: Path, caption: str, cells: Sequence[Sequence[str]], records: Sequence[Mapping[str, Any]]) -> None:
    write_csv(stem.with_suffix(".csv"), {name: [record[name] for record in records] for name in records[0]})
    files.write_atomically(stem.with_suffix(".md"), markdown(caption, cells).encode())
    files.write_atomically(stem.with_suffix(".tex"), latex(caption, cells).encode())
