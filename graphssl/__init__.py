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
    from graphssl.api.encoder import PretrainedEncoder, load
    from graphssl.api.finetuning import finetune
    from graphssl.api.inspection import inspect
    from graphssl.api.model import Model, load_model
    from graphssl.api.pretraining import pretrain
    from graphssl.api.reporting import write_report
    from graphssl.api.study import compare
    from graphssl.data.dataset import Dataset
    from graphssl.data.load import load_data
    from graphssl.report.results import Results
    from graphssl.report.study import Study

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
    "Model": "api.model",
    "PretrainedEncoder": "api.encoder",
    "Results": "report.results",
    "Study": "report.study",
    "compare": "api.study",
    "finetune": "api.finetuning",
    "inspect": "api.inspection",
    "load": "api.encoder",
    "load_data": "data.load",
    "load_model": "api.model",
    "pretrain": "api.pretraining",
    "write_report": "api.reporting",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'graphssl' has no attribute {name!r}")
    return getattr(import_module(f"graphssl.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
