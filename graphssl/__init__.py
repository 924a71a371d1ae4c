"""Self-supervised graph pretraining in JAX.

    data = graphssl.load_data("cora")
    encoder = graphssl.pretrain(data, method="dgi")
    print(graphssl.finetune(encoder, data))

The names in `__all__` are the supported interface. They load on first use, so that the command line
answers without importing JAX.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from graphssl.errors import DivergedError, InputError

if TYPE_CHECKING:
    from graphssl.analysis.inspection import inspect
    from graphssl.data.dataset import Dataset
    from graphssl.data.readers.load import load_data
    from graphssl.evaluation.results import Results
    from graphssl.report.reporting import write_report
    from graphssl.study.comparing import compare
    from graphssl.study.results import Study
    from graphssl.workflows.encoder import PretrainedEncoder, load
    from graphssl.workflows.finetuning import finetune
    from graphssl.workflows.model import Model, load_model
    from graphssl.workflows.pretraining import pretrain

__all__ = [
    "Dataset",
    "DivergedError",
    "InputError",
    "Model",
    "PretrainedEncoder",
    "Results",
    "Study",
    "compare",
    "finetune",
    "inspect",
    "load",
    "load_data",
    "load_model",
    "pretrain",
    "write_report",
]

_HOMES = {
    "Dataset": "data.dataset",
    "Model": "workflows.model",
    "PretrainedEncoder": "workflows.encoder",
    "Results": "evaluation.results",
    "Study": "study.results",
    "compare": "study.comparing",
    "finetune": "workflows.finetuning",
    "inspect": "analysis.inspection",
    "load": "workflows.encoder",
    "load_data": "data.readers.load",
    "load_model": "workflows.model",
    "pretrain": "workflows.pretraining",
    "write_report": "report.reporting",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'graphssl' has no attribute {name!r}")
    return getattr(import_module(f"graphssl.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
