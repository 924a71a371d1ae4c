"""The outcome of an evaluation, as a table and as `results.json`."""

import json
from dataclasses import asdict, dataclass

from graphssl.evaluation.comparison import Row

FORMAT_VERSION = 1
_ROW_TITLES = {
    "pretrained": "pretrained encoder",
    "untrained": "untrained encoder",
    "raw": "raw features",
    "propagated": "propagated features",
}
_PROBE_TITLES = {"logistic": "logistic regression", "svm": "RBF SVM"}


@dataclass(frozen=True)
class Results:
    """Scores of a pretrained encoder and its baselines. Printing it gives the table.

    `rows` has the keys "pretrained", "untrained", "raw" and "propagated". Each row has `mean`, `std`,
    `values` (test scores as fractions, one for each seed) and `validation`.
    """

    data: str
    task: str
    mode: str
    metric: str
    probe: str
    split: str
    # "transductive" if the encoder was pretrained on this very data, without its labels, else "transfer".
    setting: str
    seeds: list[int]
    varied: list[str]
    rows: dict[str, Row]

    def to_json(self) -> str:
        """The content of `results.json`."""
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}, indent=2) + "\n"

    def __str__(self) -> str:
        lines = [
            f"{self.task.capitalize()} classification on {self.data}: {self.metric} in percent",
            f"({_PROBE_TITLES[self.probe]}, split {self.split}, {self.setting})",
            "",
            f"{'':21}{'validation':>10}{'test':>8}",
        ]
        for name, row in self.rows.items():
            spread = "" if row.std is None else f" ± {100 * row.std:.1f}"
            lines.append(f"{_ROW_TITLES[name]:21}{100 * row.validation:10.1f}{100 * row.mean:8.1f}{spread}")
        if self.varied:
            varied = " and ".join(self.varied)
            lines += [
                "",
                f"± is the standard deviation over {len(self.seeds)} seeds, which vary the {varied}.",
            ]
        return "\n".join(lines)
