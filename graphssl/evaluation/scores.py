"""The record of an evaluation, as `results.json` holds it."""

import json
from dataclasses import asdict, dataclass, field, fields, replace
from math import nan
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import msgspec

from graphssl.errors import InputError
from graphssl.evaluation.comparison import Row
from graphssl.evaluation.verdict import BestModel, Difference, Role, Verdict
from graphssl.runs.migrations.results import migrated_results

if TYPE_CHECKING:
    from graphssl.workflows.model import Model
else:  # msgspec resolves the annotations when it reads a file, and a model is never in one.
    Model = Any

FORMAT_VERSION = 2


@dataclass(frozen=True)
class Scores:
    """The fields of `Results`, which describes them, and their saved form."""

    data: str
    task: str
    mode: str
    metric: str
    probe: str
    split: str
    setting: str
    seeds: list[int]
    varied: list[str]
    rows: dict[str, Row]
    kind: str = "classes"
    label: str | None = None
    positive_class: str | None = None
    head: str | None = None
    averaged: int = 1
    undefined: list[str] = field(default_factory=list)
    metrics: dict[str, dict[str, float]] = field(default_factory=dict)
    differences: dict[str, Difference] = field(default_factory=dict)
    verdict: Verdict | None = None
    kept: dict[str, Any] | None = None
    best_model: BestModel | None = None
    names: list[str] = field(default_factory=list)
    tuned_before: bool = False
    titles: dict[str, str] = field(default_factory=dict)
    roles: dict[str, Role] = field(default_factory=dict)
    recorded_sentence: str | None = None
    model: Model | None = field(default=None, compare=False, repr=False)
    outputs: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)

    def _json(self, **sentences: str) -> str:
        """Return the saved fields as JSON. Each field named in `sentences` also gets its words, if it is set."""
        saved = [each.name for each in fields(self) if each.compare]
        values = {
            name: value for name, value in asdict(replace(self, model=None, outputs={})).items() if name in saved
        }
        for name, sentence in sentences.items():
            if values[name]:
                values[name]["sentence"] = sentence
        plain = json.loads(json.dumps(values), parse_constant=lambda _: None)  # JSON has no NaN.
        return json.dumps({"format_version": FORMAT_VERSION, **plain}, indent=2) + "\n"

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read `results.json` or `study.json`, in this or an earlier format."""
        try:
            values = json.loads(path.read_bytes(), object_hook=_with_nan)
            if (version := values["format_version"]) <= FORMAT_VERSION:
                return msgspec.convert(migrated_results(values), cls)
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is cut off or damaged ({error}). Copy it again.") from None
        raise InputError(
            f"{path} has format {version}, and this graphssl reads up to {FORMAT_VERSION}. Upgrade it."
        )


def _with_nan(values: dict[str, Any]) -> dict[str, Any]:
    """Turn the nulls that JSON holds for undefined scores back into NaN."""
    if "mean" not in values:
        return values
    scores = {name: nan for name in ("mean", "validation") if values.get(name, 0) is None}
    if "values" in values:
        return values | scores | {"values": [nan if value is None else value for value in values["values"]]}
    return values | scores
