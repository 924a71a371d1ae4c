"""The splits of a fine-tuning, drawn or reused, and checked before anything is trained."""

import logging
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from graphssl.config.finetuning import Finetuning
from graphssl.data.dataset import Dataset, Level
from graphssl.data.splits.link_candidates import LinkCandidates
from graphssl.data.splits.links import link_rule, link_types, links_of, split_links
from graphssl.data.splits.rules import SplitRule
from graphssl.data.targets import Target
from graphssl.errors import InputError
from graphssl.evaluation.comparison import Trial
from graphssl.evaluation.metrics import Metric
from graphssl.evaluation.probes import require_small_enough
from graphssl.evaluation.problems import Encoding, LabelProblem, LinkProblem, Part, Problem
from graphssl.runs.saved_split import SavedSplit

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Plan:
    rule: SplitRule
    trials: list[Trial]
    target: Target | None  # Links have none, unless their type is predicted.
    inductive: bool
    reused: bool  # Whether the split is the one that the checkpoint held out.
    undefined: list[str]  # Labels or classes that some test part cannot score.
    averaged: int


def make_plan(data: Dataset, settings: Finetuning, encoding: Encoding, held: SavedSplit | None) -> Plan:
    """`held` is what the checkpoint held out of this very data."""
    main = settings.main
    assert main.task is not None
    asked = main.split and str(SplitRule.parse(main.split))
    held = held if held and held.task == main.task and asked in (None, held.rule) else None
    inductive = bool(held and main.task != "link") if main.inductive is None else main.inductive
    if main.task == "link":
        if inductive:
            raise InputError(
                "`inductive=True` is for nodes and graphs. Held-out links are always absent from training."
            )
        rule = link_rule(held.rule if held else main.split, data)
        target, problems = _link_problems(data, settings, encoding, rule, held)
    else:
        rule = SplitRule.choose(held.rule if held else main.split, data, main.task)
        target = data.target(main.task)
        problems = _label_problems(data, main.task, settings, encoding, rule, held, inductive)

    problems = cache(problems)
    trials = [
        Trial(seed, fold, problem)
        for seed in range(main.seed, main.seed + main.seeds)
        for fold, problem in enumerate(problems(held.seed if held else seed if rule.is_random else main.seed))
    ]
    defined = np.all([_defined(trial.problem, settings, rule, target) for trial in trials], axis=0)
    undefined = [target.names[at] for at in np.flatnonzero(~defined)] if target and len(defined) > 1 else []
    return Plan(rule, trials, target, inductive, held is not None, undefined, len(defined))


def _metric(settings: Finetuning, target: Target | None, own: str | None) -> Metric:
    main = settings.main
    if target is None:
        return Metric.parse(main.metric or own or "roc-auc", "links")
    if main.class_weights != "none" and (target.kind == "regression" or main.probe == "knn"):
        raise InputError("`class_weights=` has no meaning for values or for `probe='knn'`. Leave it out.")
    usual = (
        "rmse"
        if target.kind == "regression"
        else "accuracy"
        if target.kind == "classes" and len(target.names) > 2
        else "roc-auc"
    )
    positive = target.positive(None if main.positive_class is None else str(main.positive_class))
    return Metric.parse(main.metric or own or usual, target.kind, positive)


def _label_problems(
    data: Dataset,
    level: Level,
    settings: Finetuning,
    encoding: Encoding,
    rule: SplitRule,
    held: SavedSplit | None,
    inductive: bool,
) -> Any:
    target = data.target(level)
    metric = _metric(settings, target, target.metric)
    constraints = rule.constraints(data, level)

    def problems(seed: int) -> list[Problem]:
        splits = [rule.checked(held.rows(data), data, level)] if held else rule.draw(data, level, seed)
        require_small_enough(settings.main.probe, splits[0])
        return [
            LabelProblem(data, encoding, metric, level, target, split, inductive, seed, constraints)
            for split in splits
        ]

    return problems


def _link_problems(
    data: Dataset, settings: Finetuning, encoding: Encoding, rule: SplitRule, held: SavedSplit | None
) -> tuple[Target | None, Any]:
    if settings.architecture.two_hop_edges and not settings.links.supervision_messages:
        raise InputError(
            "Two-hop edges give away the links that a step hides. Use an encoder without `two_hop_edges=True`, "
            "or add `supervision_messages=True`."
        )
    partners, target = LinkCandidates(data), None
    if settings.links.link_target == "type":
        if rule.is_own:
            raise InputError(f"The held-out links of {data.name} have no types. Use `split='random:0.85,0.05'`.")
        target = link_types(data, links_of(data)[0])
        if not target.varies(np.flatnonzero(target.labelled)):
            raise InputError(f"The edges of {data.name} have only one type, so there is nothing to learn.")
    elif settings.main.class_weights != "none":
        raise InputError("Links and non-edges always weigh the same. Leave out `class_weights=`.")
    elif partners.sides is not None:
        logger.info(
            "Every edge joins two sides, of %s and %s nodes, and so does every negative",
            *np.bincount(partners.sides),
        )
    if data.directed and settings.tuning.head == "dot":
        logger.warning("`head='dot'` gives both directions of a pair the same score.")
    metric = _metric(settings, target, data.links.metric if data.links and rule.is_own and not target else None)

    def problems(seed: int) -> list[Problem]:
        links = held.links(data) if held else split_links(partners, rule, seed, needs_negatives=target is None)
        return [LinkProblem(partners, encoding, metric, rule, links, settings.links, seed)]

    return target, problems


def _defined(problem: Problem, settings: Finetuning, rule: SplitRule, target: Target | None) -> np.ndarray:
    """Which columns the test part can score. It is an error if a part can score none."""
    metric = problem.metric
    # A probe without a validation part chooses on inner folds.
    unused = isinstance(problem, LabelProblem) and problem.split.validation is None and not settings.trains
    if not unused and isinstance(problem, LabelProblem) and not problem.target.varies(problem.parts.train):
        raise InputError(f"`split='{rule}'` leaves too few labels to train and validate on. Give more labels.")
    parts: list[Part] = ["test"] if unused else ["validation", "test"]
    for part in parts:
        truth = problem.questions(part).truth
        defined = metric.defined(truth, len(target.names) if target else 1)
        if not defined.any():
            raise InputError(
                f"{metric.name} is undefined: the {part} part of `split='{rule}'` holds only one class, or no label. "
                "Give it more of the rare class with another `split=`, or use `metric='accuracy'`."
            )
        if metric.k and metric.k > (negatives := np.sum(truth == 0)):
            raise InputError(
                f"{metric.name} needs {metric.k} non-edges, and the {part} part has {negatives}. Lower K."
            )
    return defined
