"""The leak guard for weights of which format 1 recorded only a sample. Where that leaves doubt, it refuses."""

from contextlib import suppress

import numpy as np

from graphssl.data.dataset import Dataset
from graphssl.data.splits.links import with_held_links
from graphssl.errors import InputError
from graphssl.evaluation.problems import LabelProblem, LinkProblem, Problem
from graphssl.features.schema import Schema
from graphssl.runs.exposure import Exposure, Sample
from graphssl.runs.saved_split import unpacked
from graphssl.runs.seen_labels import SeenLabels
from graphssl.workflows.encoder import PretrainedEncoder


def rebuilt(encoder: PretrainedEncoder, exposure: Exposure, data: Dataset) -> Exposure | None:
    """Return the full record of the encoder's last data, if `data` or its recorded source still is that data."""
    manifest, sample = encoder.manifest, exposure.sample
    if sample is None or exposure is not manifest.seen[-1]:
        return None
    original = data
    if manifest.data.source and not (encoder.was_trained_on(data) and _has_labels(data, sample)):
        with suppress(InputError, OSError):
            original = encoder.dataset(manifest.data.source)
    if manifest.schema.narrow(original).fingerprint() != exposure.fingerprint or not _has_labels(original, sample):
        return None
    labels = None
    if sample.level:
        rows = unpacked(sample.rows, original.count(sample.level))
        labels = SeenLabels.of(sample.level, original.target(sample.level), rows)
    return Exposure.of(manifest.schema, original, manifest.held_out, labels=labels)


def _has_labels(data: Dataset, sample: Sample) -> bool:
    if sample.level is None:
        return True
    return sample.level in data.targets and bool(set(sample.labels) & set(data.target(sample.level).columns))


def overlaps(exposure: Exposure, narrow: Dataset) -> bool:
    sketch = exposure.sample and exposure.sample.sketch
    return exposure.fingerprint == narrow.fingerprint() or bool(sketch and sketch.overlaps(narrow))


def saw_held_out(exposure: Exposure, schema: Schema, problem: Problem) -> bool:
    whole, allowed = (schema.narrow(data) for data in (problem.data, problem.seen))
    own = isinstance(problem, LinkProblem) and problem.rule.is_own
    if exposure.fingerprint == whole.fingerprint():
        return not own
    sketch = exposure.sample and exposure.sample.sketch
    # A data set's own held-out links are none of its edges, but an encoder may have met them elsewhere.
    return bool(sketch and sketch.saw_more_than(allowed, with_held_links(whole) if own else whole))


def may_know_labels(exposure: Exposure, schema: Schema, problem: LabelProblem) -> bool:
    """Return whether it was fine-tuned on these test rows or, in changed data, on any rows, with whatever label."""
    sample, narrow = exposure.sample, schema.narrow(problem.data)
    if sample is None or sample.level != problem.level:
        return False
    if exposure.fingerprint != narrow.fingerprint():
        return overlaps(exposure, narrow)
    return bool(np.isin(problem.split.test, unpacked(sample.rows, narrow.count(problem.level))).any())
