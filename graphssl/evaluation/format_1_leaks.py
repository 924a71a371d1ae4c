"""The leak check for weights of which format 1 recorded only a sample. Where that leaves doubt, it refuses."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
from jaxtyping import Int

from graphssl.data.dataset import Dataset, Level
from graphssl.data.splits.links import with_held_links
from graphssl.errors import InputError
from graphssl.features.schema import Schema
from graphssl.runs.checkpoint.exposure import Exposure, Format1Sample
from graphssl.runs.checkpoint.manifest import Manifest
from graphssl.runs.checkpoint.saved_split import unpacked
from graphssl.runs.checkpoint.seen_labels import SeenLabels


def full_exposure(
    manifest: Manifest, exposure: Exposure, data: Dataset, read: Callable[[str], Dataset]
) -> Exposure | None:
    """Return the full record of the weights' last data, if `data` or the source that `read` loads still is that."""
    sample = exposure.sample
    if sample is None or exposure is not manifest.seen[-1]:
        return None
    original, is_own = data, manifest.was_trained_on(data)
    if manifest.data.source and not (is_own and _has_labels(data, sample)):
        with suppress(InputError, OSError):
            original = read(manifest.data.source)
    if manifest.schema.narrow(original).fingerprint() != exposure.fingerprint or not _has_labels(original, sample):
        return None
    labels = None
    if sample.level:
        rows = unpacked(sample.rows, original.count(sample.level))
        labels = SeenLabels.of(sample.level, original.target(sample.level), rows)
    return Exposure.of(manifest.schema, original, manifest.held_out, labels=labels)


def _has_labels(data: Dataset, sample: Format1Sample) -> bool:
    if sample.level is None:
        return True
    return sample.level in data.targets and bool(set(sample.labels) & set(data.target(sample.level).columns))


def overlaps(exposure: Exposure, narrow: Dataset) -> bool:
    """Return whether the sample is of mostly the same data as `narrow`, which has only the schema's columns."""
    sketch = exposure.sample and exposure.sample.sketch
    return exposure.fingerprint == narrow.fingerprint() or bool(sketch and sketch.overlaps(narrow))


def saw_held_out(
    exposure: Exposure, schema: Schema, data: Dataset, visible: Dataset, own_links: bool = False
) -> bool:
    """Return whether the weights saw more of `data` than its `visible` part.

    With `own_links`, what is held out are the data set's own validation and test links. They are none of its edges,
    but an encoder may have met them elsewhere.
    """
    whole = schema.narrow(data)
    if exposure.fingerprint == whole.fingerprint():
        return not own_links
    sketch = exposure.sample and exposure.sample.sketch
    return bool(
        sketch and sketch.saw_more_than(schema.narrow(visible), with_held_links(whole) if own_links else whole)
    )


def may_know_labels(
    exposure: Exposure, schema: Schema, data: Dataset, level: Level, test: Int[np.ndarray, " test"]
) -> bool:
    """Return whether the weights were fine-tuned on these test rows or, in changed data, on any rows."""
    sample = exposure.sample
    if sample is None or sample.level != level:
        return False
    narrow = schema.narrow(data)
    if exposure.fingerprint != narrow.fingerprint():
        return overlaps(exposure, narrow)
    return bool(np.isin(test, unpacked(sample.rows, narrow.count(level))).any())
