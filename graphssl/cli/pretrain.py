"""`graphssl pretrain`."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

from graphssl.cli.flags import Parser, defaults_text
from graphssl.cli.hosts import Hosts
from graphssl.cli.run_flags import RunFlags, run_parser, settings_that_methods_default
from graphssl.cli.terminal import progress_bar, scoring_progress
from graphssl.config.architecture import Architecture
from graphssl.config.fields import Group, fields_of
from graphssl.config.groups import DataSettings, RunSettings, Scale
from graphssl.config.methods import METHODS
from graphssl.config.options import Method
from graphssl.config.pretraining import MethodChoice, PretrainRequest, PretrainSettings
from graphssl.config.reading import ReadOptions
from graphssl.errors import InputError
from graphssl.runtime.printable import printable

if TYPE_CHECKING:
    from graphssl.data.dataset import Dataset

logger = logging.getLogger(__name__)

_GROUPS: dict[str, type[Group]] = {
    "method": MethodChoice,
    "data": DataSettings,
    "reading": ReadOptions,
    "scale": Scale,
    "run": RunSettings,
    "encoder": Architecture,
}


def pretrain(arguments: Sequence[str]) -> None:
    """Pretrain an encoder without labels, save it, and score it if the data has labels."""
    flags = RunFlags.parse(_parser(), arguments)
    request = PretrainRequest.parse(flags.settings, flags.config)
    writes = flags.start_jax(request.run.devices)
    from graphssl.api import pretraining

    started: list[tuple[Dataset, PretrainSettings]] = []
    with (
        flags.folder(request.method, writes=writes) as folder,
        progress_bar("Epoch") as advance,
    ):
        encoder = pretraining.pretrain(
            **flags.settings,
            out=folder,
            config=flags.config,
            resume=flags.resume,
            on_start=lambda data, settings: started.append((data, settings)),
            on_epoch=lambda row, most: advance(row["epoch"], most, f"loss {row['loss']:.4f}"),
        )
    ((data, settings),) = started
    if not (writes and folder) or settings.run.no_probe or not pretraining.can_be_scored(data, settings):
        return
    from graphssl.api.probing import score_pretraining

    try:
        with scoring_progress("Probing") as callbacks:
            results = score_pretraining(encoder, data, settings, folder, **callbacks)
    except InputError as error:
        logger.warning("The encoder is saved, but was not scored. %s", error)
    else:
        print(f"\n{printable(results)}")


def _parser() -> Parser:
    parser, varying = run_parser("pretrain", pretrain.__doc__), settings_that_methods_default()
    for title, group in _GROUPS.items():
        parser.add_group(title, group, varying)
    for name, method in METHODS.items():
        parser.add_group(f"--method {name}", method.options, varying, _method_defaults(method))
    parser.add_group("several hosts", Hosts)
    return parser


def _method_defaults(method: Method) -> str:
    own = {name: field.default for name, field in fields_of([method.options]).items() if field.default != ()}
    one_graph, collection = (defaults_text({**own, **values}) for values in (method.one_graph, method.collection))
    return f"Defaults on one graph: {one_graph}. On a collection: {collection}."
