"""Refusing a score that the encoder could know the answers to."""

import shlex
from dataclasses import replace

import numpy as np

from graphssl.config.commands import command_text
from graphssl.config.fields import flag
from graphssl.data.dataset import Dataset, Level
from graphssl.data.recognition.link_index import LinkIndex
from graphssl.data.splits.rules import SplitRule
from graphssl.errors import InputError
from graphssl.evaluation import sampled_leaks
from graphssl.evaluation.problems import LabelProblem, LinkProblem, Problem
from graphssl.evaluation.trials import Plan
from graphssl.features.schema import Schema
from graphssl.runs.exposure import Exposure, Overlap
from graphssl.runs.saved_split import SavedSplit
from graphssl.runs.seen_labels import SeenLabels
from graphssl.runtime import files
from graphssl.workflows.datasets import recorded_settings
from graphssl.workflows.encoder import PretrainedEncoder


def exposure_of(problem: Problem) -> Exposure:
    """Record what weights have seen that were trained on this problem."""
    if isinstance(problem, LinkProblem):
        held = SavedSplit.of("link", str(problem.rule), problem.seed, problem.links)
        hidden = None if problem.rule.is_own else held
        return Exposure.of(problem.schema, problem.data, hidden, validated=problem.links.validation.pairs)
    split = problem.split
    rows = split.train if split.validation is None else np.union1d(split.train, split.validation)
    hidden = SavedSplit.of(problem.level, "", problem.seed, split) if problem.inductive else None
    return Exposure.of(
        problem.schema, problem.data, hidden, labels=SeenLabels.of(problem.level, problem.target, rows)
    )


def _overlaps(encoder: PretrainedEncoder, data: Dataset) -> list[Overlap]:
    """Return one for each data set that shaped the weights. Those with a `sample` have no record of items."""
    narrow = encoder.manifest.schema.narrow(data)
    return [Overlap(sampled_leaks.rebuilt(encoder, seen, data) or seen, narrow) for seen in encoder.manifest.seen]


def has_seen(encoder: PretrainedEncoder, data: Dataset) -> bool:
    """Whether its weights were shaped by this data, by a copy of it, or by much of it."""
    if encoder.was_trained_on(data):
        return True
    narrow = encoder.manifest.schema.narrow(data)
    return any(
        sampled_leaks.overlaps(seen, narrow) if seen.sample else Overlap(seen, narrow).is_mostly_shared()
        for seen in encoder.manifest.seen
    )


def held_out_split(encoder: PretrainedEncoder, data: Dataset) -> SavedSplit | None:
    """Return the split that the encoder held out, if `data` has the very same items, in whatever order."""
    held = encoder.manifest.held_out
    if held is None or encoder.was_trained_on(data):
        return held
    if SplitRule.parse(held.rule).is_own:  # The data brings it again.
        return None
    overlap = _overlaps(encoder, data)[-1]
    level: Level = "graph" if held.task == "graph" else "node"
    match = overlap.match(level)
    if not np.array_equal(np.sort(match), np.arange(overlap.recorded_count(level))):
        return None
    held = held.renumbered(np.argsort(match))
    if held.task == "link":
        links, index = held.links(data), LinkIndex.of(data)
        for part in (links.validation, links.test):
            assert part.negatives is not None
            if not index.contains(part.pairs.T).all() or index.contains(part.negatives.T).any():
                return None
    return held


def require_no_leak(encoder: PretrainedEncoder, data: Dataset, plan: Plan) -> None:
    """Refuse the plan if the weights have learned a label that it tests, or seen an item that it calls unseen."""
    problems, schema = list(dict.fromkeys(trial.problem for trial in plan.trials)), encoder.manifest.schema
    first = problems[0]
    has_labels = any(seen.labels or (seen.sample and seen.sample.level) for seen in encoder.manifest.seen)
    if isinstance(first, LabelProblem) and not plan.inductive and not has_labels:
        return
    for overlap in _overlaps(encoder, data):
        exposure = overlap.exposure
        if isinstance(first, LabelProblem):
            _require_unseen_labels(overlap, schema, [each for each in problems if isinstance(each, LabelProblem)])
        for problem in problems if plan.inductive or isinstance(first, LinkProblem) else ():
            if exposure.sample is None:
                saw = _saw_held_out(overlap, problem)
            else:
                saw = not plan.reused and sampled_leaks.saw_held_out(exposure, schema, replace(problem))
            if saw:
                raise _refusal(encoder, data, plan, problem)


def _saw_held_out(overlap: Overlap, problem: Problem) -> bool:
    if isinstance(problem, LabelProblem):
        return bool(overlap.saw(problem.level)[problem.split.test].any())
    parts = [(problem.links.validation.pairs, False), (problem.links.test.pairs, True)]
    seen = np.vstack([pairs[overlap.saw_links(pairs, or_validated=is_test)] for pairs, is_test in parts])
    if len(seen) and problem.rule.is_own:  # A data set may test a pair that is also a training link.
        return not LinkIndex.of(problem.data).contains(seen.T).all()
    return len(seen) > 0


def _require_unseen_labels(overlap: Overlap, schema: Schema, problems: list[LabelProblem]) -> None:
    level, cure = problems[0].level, "Give `checkpoint=` the pretraining run instead."
    known = overlap.knows_labels(level, problems[0].target)
    for problem in problems:
        if count := known[problem.split.test].sum():
            raise InputError(
                f"This encoder was fine-tuned on the labels of {count:,} of these test {level}s, "
                f"so their score would be too high. {cure}"
            )
        if sampled_leaks.may_know_labels(overlap.exposure, schema, problem):
            raise InputError(
                f"This encoder was fine-tuned on the labels of {level}s of this data, and its older checkpoint "
                f"cannot show that they are not the labels of this test. {cure}"
            )


def _command(encoder: PretrainedEncoder, data: Dataset, rule: str, links: bool) -> str:
    """The pretraining that holds out what `rule` does: by its own config, if it read this data alike."""
    manifest, folder = encoder.manifest, encoder.folder
    switch, other = ("hold_out_links", "inductive") if links else ("inductive", "hold_out_links")
    alike = data.source and (data.source, data.reading) == (manifest.data.source, manifest.data.reading)
    if alike and folder and (folder / files.CONFIG).is_file() and not (folder / files.HEAD_JSON).exists():
        words = ["--config", str(folder / files.CONFIG), *[f"{flag(other)}=false"] * bool(manifest.held_out)]
        return shlex.join(["graphssl", "pretrain", *words, flag(switch), "--split", rule])
    reading = {name: value for name, value in recorded_settings(data, {}).items() if value and data.source}
    method = "masked-edge" if manifest.training.method == "scratch" else manifest.training.method
    return command_text("pretrain", {"method": method, **reading, switch: True, "split": rule})


def _refusal(encoder: PretrainedEncoder, data: Dataset, plan: Plan, problem: Problem) -> InputError:
    links = isinstance(problem, LinkProblem)
    command = _command(encoder, data, "random:0.8,0.1" if plan.rule.is_folds else str(plan.rule), links)
    what = "links that this split holds out" if links else f"test {problem.level}s of this split"
    claim = "their score would be too high" if links else "its score would not be inductive"
    held = encoder.manifest.held_out
    if (
        held
        and held.task == ("link" if links else problem.level)
        and not plan.reused
        and held_out_split(encoder, data)
    ):
        return InputError(
            f"The encoder saw {what}, so {claim}. Leave out `split=` to score what it held out, under {held.rule}, "
            f"or pretrain again: {command}"
        )
    return InputError(f"The encoder saw {what}, so {claim}. Pretrain without them: {command}")
