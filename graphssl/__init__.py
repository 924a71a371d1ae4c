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
    from graphssl.api.comparing import compare
    from graphssl.api.finetuning import finetune
    from graphssl.api.inspection import inspect
    from graphssl.api.loading import load_data
    from graphssl.api.pretraining import pretrain
    from graphssl.api.reporting import write_report
    from graphssl.data.dataset import Dataset
    from graphssl.evaluation.results import Results
    from graphssl.study.results import Study
    from graphssl.workflows.encoder import PretrainedEncoder, load
    from graphssl.workflows.model import Model, load_model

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

_MODULES = {
    "Dataset": "data.dataset",
    "Model": "workflows.model",
    "PretrainedEncoder": "workflows.encoder",
    "Results": "evaluation.results",
    "Study": "study.results",
    "compare": "api.comparing",
    "finetune": "api.finetuning",
    "inspect": "api.inspection",
    "load": "workflows.encoder",
    "load_data": "api.loading",
    "load_model": "workflows.model",
    "pretrain": "api.pretraining",
    "write_report": "api.reporting",
}

if not TYPE_CHECKING:  # A type checker that saw this would accept any misspelt name.

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module 'graphssl' has no attribute {name!r}")
        return getattr(import_module(f"graphssl.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
