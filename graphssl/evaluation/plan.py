"""The splits of an evaluation, drawn or reused, and checked before anything is trained."""

from dataclasses import dataclass

import numpy as np

from graphssl.config.finetuning import Finetuning
from graphssl.data.dataset import Dataset
from graphssl.evaluation.metrics import Metric
from graphssl.evaluation.trials import Plan
from graphssl.nn.encoder import Encoder
from graphssl.sampling.choice import SamplingSpec


@dataclass(frozen=True)
class EvaluationPlan(Plan):
    settings: Finetuning

    @property
    def data(self) -> Dataset:
        return self.trials[0].problem.data

    @property
    def metric(self) -> Metric:
        return self.trials[0].problem.metric

    @property
    def test_items(self) -> np.ndarray:
        return self.trials[0].problem.questions("test").items

    def sampling_spec(self) -> SamplingSpec:
        problem = self.trials[0].problem
        return problem.work(Encoder(problem.schema.shape, self.settings.architecture, 0))
