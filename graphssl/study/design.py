"""Deciding what a study will run, and refusing what cannot work before anything is trained."""

import dataclasses
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax

from graphssl.config.architecture import Architecture
from graphssl.config.methods import LARGE_NODES
from graphssl.config.study import StudyRequest, StudySettings
from graphssl.data.dataset import Dataset
from graphssl.data.readers import digits
from graphssl.errors import InputError
from graphssl.evaluation.plan import EvaluationPlan
from graphssl.features.schema import without_ids
from graphssl.runs.folder import STUDY
from graphssl.runs.lifecycle import Run, RunKind
from graphssl.runs.recorded_reading import with_recorded_reading
from graphssl.study.budgets import choose_budgets
from graphssl.study.results import REPORT, RUNS, SCORES, TABLES, TENSORBOARD
from graphssl.workflows.datasets import read_training_data
from graphssl.workflows.finetuning import prepare_finetuning
from graphssl.workflows.holding_out import hold_out, labelled_level
from graphssl.workflows.pretraining import resolve_pretraining

logger = logging.getLogger(__name__)

# A study keeps its state when it ends, so that it can take more methods, seeds or budgets.
COMPARISON = RunKind(
    command="compare",
    noun="study",
    free_on_resume=("methods", "seeds", "budgets", "no_budgets", "no_scratch"),
    extra_files=(STUDY, REPORT, RUNS, SCORES, TABLES, TENSORBOARD),
    saved_when_stopped="All that was done is saved.",
)


@dataclass(frozen=True)
class StudyDesign:
    """What a study will run.

    Attributes:
        data: The data, with only the labels of the study's task.
        request: What the user set, and what was chosen for the data. All else is each method's default.
        architectures: The encoder of each method.
        plan: The plan of the first seed's model from scratch, which has the study's split rule and metric.
    """

    data: Dataset
    request: StudyRequest
    architectures: dict[str, Architecture]
    plan: EvaluationPlan

    @property
    def settings(self) -> StudySettings:
        return self.request.study

    @property
    def seeds(self) -> range:
        return range(self.request.run.seed, self.request.run.seed + self.settings.seeds)

    @property
    def budgets(self) -> tuple[int, ...]:
        return () if self.settings.no_budgets else self.settings.budgets

    def first_with_same_encoder(self, method: str) -> str:
        """Return the first method that has this one's encoder. They share the untrained baseline of that name."""
        untrained = {name: architecture.as_untrained() for name, architecture in self.architectures.items()}
        return next(name for name in untrained if untrained[name] == untrained[method])


@jax.enable_x64(False)
def design_study(source: Any, request: StudyRequest, folder: Path, resume: bool = False) -> StudyDesign:
    """Read the data, which is the request's if `source` is `None`, and choose what is unset. Nothing is written."""
    run = Run(COMPARISON, folder, resume)
    request = run.open(request, has_data=source is not None)
    if len(request.run.fan_out) > 1:
        raise InputError("The models of a study differ in depth. Give `fan_out=` one number, for all hops.")
    if source is None:
        source = digits.NAME if request.data.data is None else request.data.data
    data = read_training_data(source, request, request.data.split, format_1=run.is_format_1)
    logger.info("%s", data.with_notes())
    data, request = _with_task(data, request)
    request = _with_defaults(data, _with_reading(request, data, source))
    request.require_used_options()

    seed, methods = request.run.seed, request.study.methods
    pretrainings = [resolve_pretraining(data, request.for_pretraining(method, seed)) for method in methods]
    plan = prepare_finetuning(None, data, request.for_scoring(seed, scratch=True))
    for warning in dict.fromkeys(warning for each in pretrainings for warning in each.warnings):
        if warning not in plan.settings.warnings:  # Preparing the plan has logged those.
            logger.warning("%s", warning)
    hold_out(data, pretrainings[0])  # Pretraining refuses some splits that a model from scratch takes.
    if request.study.task != "link" and not request.study.no_budgets:
        request = request.updated(budgets=choose_budgets(request.study.budgets, plan.trials))
    return StudyDesign(data, request, {each.method: each.architecture for each in pretrainings}, plan)


def _with_task(data: Dataset, request: StudyRequest) -> tuple[Dataset, StudyRequest]:
    """Choose the task, and keep only its labels, so that pretraining holds out the rows that scoring will test."""
    level = labelled_level(data)
    task = request.study.task or (level if level in data.targets else "link")
    if task != "link":
        target = data.target(task)
        data = dataclasses.replace(data, targets={task: target.recast(request.scoring.label_type or target.kind)})
    elif request.study.budgets:
        raise InputError("`budgets=` counts the labels of nodes or graphs, and this task is links. Leave it out.")
    return data, request.updated(task=task)


def _with_reading(request: StudyRequest, data: Dataset, source: Any) -> StudyRequest:
    """Record how to read the data again. Whether it is directed stays unset if reading it again gives the same."""
    recorded = with_recorded_reading(request, data)
    if isinstance(source, Dataset) or "directed" in request.explicit:
        return recorded
    return StudyRequest().inheriting(recorded, recorded.explicit - {"directed"})


def _with_defaults(data: Dataset, request: StudyRequest) -> StudyRequest:
    """Choose the methods and node features that suit the data, so that a resumed study keeps them."""
    usable = without_ids(data, warn=False)
    methods = request.study.methods or _default_methods(usable, request.architecture.two_hop_edges)
    request = request.updated(methods=tuple(dict.fromkeys(methods)), seeds=request.study.seeds)
    if "node_features" in request.explicit:
        return request
    return request.updated(node_features=_default_features(usable, bool(request.data.inductive)))


def _default_methods(data: Dataset, two_hop_edges: bool) -> tuple[str, ...]:
    """Return one method of each family that the data has something for: summaries, views, features and edges."""
    views = "graphcl" if data.is_collection else "cca-ssg"
    if not data.num_edges or two_hop_edges:  # The methods that predict edges refuse these.
        return "dgi", views, "masked-feature", "bgrl"
    return "dgi", views, "masked-feature" if data.columns else "context", "masked-edge"


def _default_features(data: Dataset, inductive: bool) -> tuple[str, ...]:
    """Give a small graph without features a vector for each node, since degrees do not tell where a node is."""
    if data.columns or data.is_collection or data.num_nodes > LARGE_NODES or inductive:
        return ()
    logger.info("The nodes have no features, so every row gets `node_features=['degree', 'identity']`")
    return "degree", "identity"
