"""`graphssl finetune`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from graphssl.cli.flags import Parser, defaults_text
from graphssl.cli.hosts import Hosts
from graphssl.cli.run_flags import RunFlags, run_parser
from graphssl.cli.terminal import scoring_progress
from graphssl.config.finetuning import DEFAULTS, DROPOUT_OF_MANY, GROUPS, MANY_FEATURES, FinetuneRequest
from graphssl.runtime.printable import printable

if TYPE_CHECKING:
    from graphssl.evaluation.results import Results

_TITLES = ("evaluation", "reading", "training", "links", "encoder (with a checkpoint, only its dropout rates)")


def finetune(arguments: Sequence[str]) -> None:
    """Make a model for a node, link or graph task, and say whether pretraining helped it."""
    flags = RunFlags.parse(_parser(), arguments)
    request = FinetuneRequest.parse(flags.settings, flags.config)
    writes = flags.start_jax(request.tuning.devices)
    from graphssl.api import finetuning

    settings, mode = dict(flags.settings), request.main.mode
    if "encoder" in settings:
        settings["encoder"] = finetuning.LayerName(settings["encoder"])
    with (
        flags.folder("probe" if mode == "linear" else mode, writes=writes) as folder,
        scoring_progress("Fitting") as callbacks,
    ):
        results = finetuning.finetune(**settings, out=folder, config=flags.config, resume=flags.resume, **callbacks)
    if writes:
        print(f"\n{printable(results)}\n\n{_what_is_saved(results)} in {printable(folder)}")


def _parser() -> Parser:
    parser = run_parser("finetune", finetune.__doc__)
    varying = {name for defaults in DEFAULTS.values() for name in defaults}
    by_task = " ".join(f"Defaults for {task}s: {defaults_text(defaults)}." for task, defaults in DEFAULTS.items())
    rates = " and ".join(f"{rate} for {task}s" for task, rate in DROPOUT_OF_MANY.items())
    summary = f"{by_task} With {MANY_FEATURES} or more features, --dropout is {rates}; else --input-dropout is 0."
    for title, group in zip(_TITLES, GROUPS, strict=True):
        parser.add_group(title, group, varying, summary if title == "training" else None, "task")
    parser.add_group("several hosts", Hosts)
    return parser


def _what_is_saved(results: "Results") -> str:
    """Return the start of a sentence that ends with the folder."""
    if results.kept is None:
        return f"--probe {results.probe} keeps no model. The scores are"
    if results.kept["refitted"]:
        return f"The scores, and a model fitted again on all {'links' if results.task == 'link' else 'labels'}, are"
    return f"The scores, and the model of seed {results.kept['seed']}, are"
