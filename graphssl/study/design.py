"""Settling what a study will run, and refusing what cannot work before anything is trained."""

import dataclasses
import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from graphssl.config.architecture import Architecture
from graphssl.config.fields import build
from graphssl.config.methods import LARGE_NODES
from graphssl.config.study import StudySettings, for_pretraining, for_scoring, require_owners
from graphssl.data.dataset import Dataset
from graphssl.data.readers import digits
from graphssl.data.splits.rules import SplitRule
from graphssl.errors import InputError
from graphssl.features.schema import without_ids
from graphssl.study.budgets import choose_budgets
from graphssl.study.scorer import Scorer
from graphssl.workflows.datasets import first_data, recorded_settings
from graphssl.workflows.holding_out import labelled_level, visible_part
from graphssl.workflows.pretraining import prepare

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Design:
    """`given` is what the user gave and what was chosen for the data. All else is each method's default."""

    data: Dataset
    given: dict[str, Any]
    settings: StudySettings
    architectures: dict[str, Architecture]  # By method.
    first: Scorer  # Of the first seed's model from scratch. It knows the split and the metric.

    @property
    def seeds(self) -> range:
        return range(seed := self.given.get("seed", 0), seed + self.settings.seeds)

    @property
    def budgets(self) -> tuple[int, ...]:
        return () if self.settings.no_budgets else self.settings.budgets

    def twins(self, method: str) -> list[str]:
        """The methods that have this one's encoder, and so share its untrained baseline."""
        shapes = {name: shape.as_untrained() for name, shape in self.architectures.items()}
        return [name for name, shape in shapes.items() if shape == shapes[method]]


def design_study(source: Any, given: Mapping[str, Any], format_1: bool = False) -> Design:
    if "split" in given:
        SplitRule.parse(given["split"])
    if len(given.get("fan_out", ())) > 1:
        raise InputError("The models of a study differ in depth. Give `fan_out=` one number, for all hops.")
    data = first_data(given.get("data", digits.NAME) if source is None else source, given, format_1=format_1)
    logger.info("%s", data.with_notes())
    task: Any = given.get("task") or (labelled_level(data) if labelled_level(data) in data.targets else "link")
    if task != "link":  # Pretraining must hold out the very rows that scoring will test.
        target = data.target(task)
        data = dataclasses.replace(data, targets={task: target.recast(given.get("label_type", target.kind))})
    elif given.get("budgets"):
        raise InputError("`budgets=` counts the labels of nodes or graphs, and this task is links. Leave it out.")

    usable = without_ids(data)
    chosen = {**given, **recorded_settings(data, given), "task": task}
    if not isinstance(source, Dataset) and "directed" not in given:  # Reading it again gives the same.
        del chosen["directed"]
    chosen["methods"] = tuple(dict.fromkeys(given.get("methods") or default_methods(usable, given)))
    chosen.setdefault("seeds", StudySettings().seeds)
    chosen.setdefault("node_features", _default_features(usable, given))
    require_owners(given, chosen["methods"])

    seed = given.get("seed", 0)
    runs = [prepare(data, for_pretraining(chosen, name, seed), None, False)[1] for name in chosen["methods"]]
    first = Scorer.of(None, data, for_scoring(chosen, seed, scratch=True))
    visible_part(data, runs[0])  # Pretraining refuses some splits that a model from scratch takes.
    if task != "link" and not given.get("no_budgets"):
        chosen["budgets"] = choose_budgets(given.get("budgets", ()), first.plan.trials)
    return Design(data, chosen, build(StudySettings, chosen), {run.method: run.architecture for run in runs}, first)


def default_methods(data: Dataset, given: Mapping[str, Any]) -> tuple[str, ...]:
    """One of each family that the data has something for: summaries, views, features and edges."""
    views = "graphcl" if data.is_collection else "cca-ssg"
    if not data.num_edges or given.get("two_hop_edges"):  # The methods that predict edges refuse these.
        return "dgi", views, "masked-feature", "bgrl"
    return "dgi", views, "masked-feature" if data.columns else "context", "masked-edge"


def _default_features(data: Dataset, given: Mapping[str, Any]) -> tuple[str, ...]:
    """Degrees alone do not tell where in the graph a node is. The baselines get the same features."""
    if data.columns or data.is_collection or data.num_nodes > LARGE_NODES or given.get("inductive"):
        return ()
    logger.info("The nodes have no features, so every row gets `node_features='degree'` identity")
    return "degree", "identity"
