"""Refusing a score that the encoder could know the answers to."""

import shlex
from dataclasses import replace

import numpy as np

from graphssl import files
from graphssl.api.datasets import recorded_settings
from graphssl.api.encoder import PretrainedEncoder
from graphssl.api.trials import Plan
from graphssl.checkpoint.saved_split import unpacked
from graphssl.data.dataset import Dataset
from graphssl.data.link_splits import with_held_links
from graphssl.errors import InputError
from graphssl.evaluation.problems import LabelProblem, LinkProblem, Problem
from graphssl.report.summary.suggestion import Suggestion
from graphssl.settings.fields import flag


def has_seen(encoder: PretrainedEncoder, data: Dataset) -> bool:
    """Whether its weights were shaped by this data, by a copy of it, or by much of it."""
    narrow = encoder.manifest.schema.narrow(data)
    fingerprint = narrow.fingerprint()
    return any(
        seen.fingerprint == fingerprint or (seen.sketch and seen.sketch.overlaps(narrow))
        for seen in encoder.manifest.exposures
    )


def require_no_leak(encoder: PretrainedEncoder, data: Dataset, plan: Plan) -> None:
    fingerprint = encoder.manifest.schema.narrow(data).fingerprint()
    for problem in dict.fromkeys(trial.problem for trial in plan.trials):
        if isinstance(problem, LabelProblem):
            _require_unseen_labels(encoder, fingerprint, problem)
        claims_absence = isinstance(problem, LinkProblem) or plan.inductive
        if claims_absence and not plan.reused and _saw_held_out(encoder, fingerprint, replace(problem)):
            raise _refusal(encoder, data, plan, problem)


def _saw_held_out(encoder: PretrainedEncoder, fingerprint: str, problem: Problem) -> bool:
    whole, allowed = (encoder.manifest.schema.narrow(data) for data in (problem.data, problem.seen))
    own = isinstance(problem, LinkProblem) and problem.rule.is_own
    if own:  # Its held-out links are no part of the data's fingerprint, but an encoder may have met them elsewhere.
        whole = with_held_links(whole)
    return any(
        not own if seen.fingerprint == fingerprint else seen.sketch and seen.sketch.saw_more_than(allowed, whole)
        for seen in encoder.manifest.exposures
    )


def _require_unseen_labels(encoder: PretrainedEncoder, fingerprint: str, problem: LabelProblem) -> None:
    for seen in encoder.manifest.exposures:
        same = (seen.fingerprint, seen.level) == (fingerprint, problem.level)
        if same and set(seen.labels) & set(problem.target.columns):
            rows = np.intersect1d(unpacked(seen.rows, problem.data.count(problem.level)), problem.split.test)
            if len(rows):
                raise InputError(
                    f"This encoder was fine-tuned on the labels of {len(rows):,} of these test {problem.level}s, "
                    "so their score would be too high. Give --checkpoint the pretraining run instead."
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
    return Suggestion({"method": method, **reading, switch: True, "split": rule}, ()).command


def _refusal(encoder: PretrainedEncoder, data: Dataset, plan: Plan, problem: Problem) -> InputError:
    links = isinstance(problem, LinkProblem)
    command = _command(encoder, data, "random:0.8,0.1" if plan.rule.kind == "folds" else str(plan.rule), links)
    what = "links that this split holds out" if links else f"test {problem.level}s of this split"
    claim = "their score would be too high" if links else "its score would not be inductive"
    held = encoder.manifest.held_out
    if held and held.task == ("link" if links else problem.level) and encoder.was_trained_on(data):
        return InputError(
            f"The encoder saw {what}, so {claim}. Leave out --split to score what it held out, under {held.rule}, "
            f"or pretrain again: {command}"
        )
    return InputError(f"The encoder saw {what}, so {claim}. Pretrain without them: {command}")
