"""Refusing a score that the encoder could know the answers to."""

import shlex
from dataclasses import replace

import numpy as np

from graphssl import files
from graphssl.api.encoder import PretrainedEncoder
from graphssl.api.trials import Plan
from graphssl.checkpoint.saved_split import unpacked
from graphssl.data.dataset import Dataset
from graphssl.data.edges import make_edges
from graphssl.data.non_edges import known_links
from graphssl.errors import InputError
from graphssl.evaluation.problems import LabelProblem, LinkProblem, Problem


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
        senders, receivers = known_links(problem.data).T
        whole = replace(whole, edges=make_edges(senders, receivers, None, whole.n_node, where=whole.name)[0])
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
                    "so their score would be too high. Give --checkpoint the pretraining run, or keep its split."
                )


def _refusal(encoder: PretrainedEncoder, data: Dataset, plan: Plan, problem: Problem) -> InputError:
    links = isinstance(problem, LinkProblem)
    rule = "random:0.8,0.1" if plan.rule.kind == "folds" else str(plan.rule)
    switch, other = ("hold-out-links", "inductive") if links else ("inductive", "hold-out-links")
    method, config = encoder.manifest.training.method, encoder.folder and encoder.folder / files.CONFIG
    method = "masked-edge" if method == "scratch" else method
    if data.source is None:
        command = f"graphssl.pretrain(data, {method!r}, {switch.replace('-', '_')}=True, split={rule!r})"
    else:
        words = ["--method", method, "--data", data.source]
        if config and config.is_file() and not (config.parent / files.HEAD_JSON).exists():
            words = [
                "--config",
                str(config),
                *["--data", data.source] * (data.source != encoder.manifest.data.source),
            ]
            words += [f"--{other}=false"] * bool(encoder.manifest.held_out)
        command = shlex.join(["graphssl", "pretrain", *words, f"--{switch}", "--split", rule])
    what = "links that this split holds out" if links else f"test {problem.level}s of this split"
    claim = "their score would be too high" if links else "its score would not be inductive"
    held = encoder.manifest.held_out
    if held and held.task == ("link" if links else problem.level) and encoder.was_trained_on(data):
        return InputError(
            f"The encoder saw {what}, so {claim}. Leave out --split to score what it held out, under {held.rule}, "
            f"or pretrain again: {command}"
        )
    return InputError(f"The encoder saw {what}, so {claim}. Pretrain without them: {command}")
