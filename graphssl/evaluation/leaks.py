"""Comparing data with what a checkpoint's manifest says that its weights have seen."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from graphssl.data.dataset import Dataset
from graphssl.data.splits.rules import SplitRule
from graphssl.evaluation import format_1_leaks
from graphssl.evaluation.plan import EvaluationPlan
from graphssl.evaluation.tasks.registry import TASKS
from graphssl.runs.checkpoint.exposure import ExposureOverlap
from graphssl.runs.checkpoint.manifest import Manifest
from graphssl.runs.checkpoint.saved_split import SavedSplit


@dataclass(frozen=True)
class LeakCheck:
    """The checks of one checkpoint against one data set.

    Attributes:
        manifest: The checkpoint's manifest.
        data: The data to evaluate on.
        read: Loads a source as the checkpoint did. Format 1 needs it, since it recorded only a sample.
    """

    manifest: Manifest
    data: Dataset
    read: Callable[[str], Dataset]

    def has_seen(self) -> bool:
        """Return whether the weights were shaped by this data, by a copy of it, or by much of it."""
        narrow = self.manifest.schema.narrow(self.data)
        return narrow.fingerprint() == self.manifest.data.fingerprint or any(
            format_1_leaks.overlaps(seen, narrow)
            if seen.sample
            else ExposureOverlap(seen, narrow).is_mostly_shared()
            for seen in self.manifest.seen
        )

    def held_out_split(self) -> SavedSplit | None:
        """Return the split that the weights held out, if the data has the very same items, in whatever order."""
        manifest, held = self.manifest, self.manifest.held_out
        if held is None or manifest.was_trained_on(self.data):
            return held
        if SplitRule.parse(held.rule).is_own:  # The data brings it again.
            return None
        overlap, task = self._overlaps()[-1], TASKS[held.task]
        match = overlap.match(task.level)
        if not np.array_equal(np.sort(match), np.arange(overlap.recorded_count(task.level))):
            return None
        held = held.renumbered(np.argsort(match))
        return held if task.can_reuse(held, self.data) else None

    def require_no_leak(self, plan: EvaluationPlan) -> None:
        """Refuse a plan whose scores the weights could know.

        Raises:
            HeldOutLeakError: The weights saw an item that the plan calls unseen.
            InputError: They have learned a label that it tests.
        """
        if plan.task.can_leak(self.manifest.seen):
            tasks = list(dict.fromkeys(trial.task for trial in plan.trials))
            for overlap in self._overlaps():
                plan.task.require_no_leak(tasks, overlap, self.manifest.schema, plan.reused)

    def _overlaps(self) -> list[ExposureOverlap]:
        """Return the overlap with each data set that shaped the weights."""
        narrow = self.manifest.schema.narrow(self.data)
        return [
            ExposureOverlap(format_1_leaks.full_exposure(self.manifest, seen, self.data, self.read) or seen, narrow)
            for seen in self.manifest.seen
        ]
