"""The commands that train. Each checks its flags before it imports anything slow."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphssl.cli.flags import Parser, shown
from graphssl.cli.hosts import Hosts, start_jax
from graphssl.cli.process import tune_process
from graphssl.cli.terminal import for_terminal, progress_bar
from graphssl.config import finetuning
from graphssl.config.architecture import Architecture
from graphssl.config.fields import Group, convert_all, fields_of, flag, read_settings, read_yaml
from graphssl.config.groups import DataSettings, RunSettings, Scale
from graphssl.config.methods import METHODS
from graphssl.config.options import Method
from graphssl.config.pretraining import MethodChoice, PretrainSettings, given_settings
from graphssl.config.reading import ReadOptions
from graphssl.errors import InputError
from graphssl.runtime import files

if TYPE_CHECKING:
    from graphssl.data.dataset import Dataset
    from graphssl.evaluation.results import Results
    from graphssl.workflows.encoder import PretrainedEncoder

logger = logging.getLogger(__name__)


def pretrain(arguments: Sequence[str]) -> None:
    """Pretrain an encoder without labels, save it, and score it if the data has labels."""
    parser = _run_parser("pretrain", pretrain.__doc__)
    varying = {name for method in METHODS.values() for name in (*method.one_graph, *method.collection)}
    groups: dict[str, type[Group]] = {
        "method": MethodChoice,
        "data": DataSettings,
        "reading": ReadOptions,
        "scale": Scale,
        "run": RunSettings,
        "encoder": Architecture,
    }
    for title, group in groups.items():
        parser.add_group(title, group, varying)
    for name, method in METHODS.items():
        parser.add_group(f"--method {name}", method.options, varying, _method_summary(method))
    typed, out, resume, config, hosts = _run_flags(parser, arguments)
    given = given_settings(typed, config)

    leads = start(hosts, given, out if resume else None)
    from graphssl.workflows.holding_out import labelled_level
    from graphssl.workflows.pretraining import prepare, run_pretraining

    data, settings = prepare(None, given, out, resume)
    with _folder(out, settings.method) if leads else nullcontext(None) as folder:
        with progress_bar("Epoch") as advance:
            encoder = run_pretraining(
                data,
                settings,
                folder,
                resume,
                lambda row, most: advance(row["epoch"], most, f"loss {row['loss']:.4f}"),
            )
        scorable = settings.data.hold_out_links or labelled_level(data) in data.targets
        if folder and scorable and not settings.run.no_probe:
            _probe(encoder, data, settings, folder)


def _method_summary(method: Method) -> str:
    own = {name: field.default for name, field in fields_of([method.options]).items() if field.default != ()}
    kinds = {"Defaults on one graph": method.one_graph, "On a collection": method.collection}
    return " ".join(
        f"{kind}: {' '.join(f'{flag(name)} {shown(value)}' for name, value in {**own, **values}.items())}."
        for kind, values in kinds.items()
    )


def _probe(encoder: "PretrainedEncoder", data: "Dataset", settings: PretrainSettings, folder: Path) -> None:
    from graphssl.evaluation.saved_outputs import OUTPUT_FILES
    from graphssl.runs.folder import write_scores
    from graphssl.workflows.finetuning import finetune as score

    try:
        with _scoring_progress("Probing") as callbacks:
            results = score(
                encoder,
                data,
                split=settings.data.split,
                seed=settings.run.seed,
                devices=1,
                memory=settings.run.memory,
                no_refit=True,
                **callbacks,
            )
    except InputError as error:
        logger.warning("The encoder is saved, but was not scored. %s", error)
        return
    results = replace(results, kept=None)  # Its model is not saved.
    for part, answers in results.outputs.items():
        write_scores(folder, OUTPUT_FILES[part], answers.to_bytes())
    write_scores(folder, files.RESULTS, results.to_json().encode())
    print(f"\n{for_terminal(results)}")


def finetune(arguments: Sequence[str]) -> None:
    """Make a model for a node, link or graph task, and say whether pretraining helped it."""
    parser = _run_parser("finetune", finetune.__doc__)
    varying = {name for defaults in finetuning.DEFAULTS.values() for name in defaults}
    summary = " ".join(
        f"Defaults for {task}s: {' '.join(f'{flag(name)} {shown(value)}' for name, value in defaults.items())}."
        for task, defaults in finetuning.DEFAULTS.items()
    )
    rates = " and ".join(f"{rate} for {task}s" for task, rate in finetuning.DROPOUT_OF_MANY.items())
    summary += (
        f" With {finetuning.MANY_FEATURES} or more features, --dropout is {rates}; else --input-dropout is 0."
    )
    titles = ("evaluation", "reading", "training", "links", "encoder (with a checkpoint, only its dropout rates)")
    for title, group in zip(titles, finetuning.GROUPS, strict=True):
        parser.add_group(title, group, varying, summary if title == "training" else None, "task")
    typed, out, resume, config, hosts = _run_flags(parser, arguments)
    given = read_settings(typed, config, fields_of(finetuning.GROUPS))

    leads = start(hosts, given, out if resume else None)
    from graphssl.workflows.finetuning import run_finetuning

    name = "probe" if given.get("mode", "linear") == "linear" else given["mode"]
    with (
        nullcontext(out) if resume or not leads else _folder(out, name) as folder,
        _scoring_progress("Fitting") as callbacks,
    ):
        results = run_finetuning(None, None, given, folder, resume, **callbacks)
    if leads:
        print(for_terminal(f"\n{results}\n\n{_kept(results)} in {folder}"))


def _kept(results: "Results") -> str:
    if results.kept is None:
        return f"--probe {results.probe} keeps no model. The scores are"
    if results.kept["refitted"]:
        return f"The scores, and a model fitted again on all {'links' if results.task == 'link' else 'labels'}, are"
    return f"The scores, and the model of seed {results.kept['seed']}, are"


@contextmanager
def _scoring_progress(title: str) -> Iterator[dict[str, Any]]:
    """Give the callbacks of `finetune`. They move a bar over the scores, and say what is being worked on."""
    with progress_bar(title) as advance:
        scores: list[int | None] = [0, None]
        step = ""

        def on_score(done: int, total: int) -> None:
            scores[:] = done, total
            advance(done, total)

        def on_progress(done: int, total: int, name: str) -> None:
            nonlocal step
            step = name
            advance(*scores, f"{name}: {done / total:.0%}" if done else name)

        def on_epoch(row: dict[str, float], _: int) -> None:
            advance(*scores, f"{step}: epoch {row['epoch']}")

        yield {"on_score": on_score, "on_epoch": on_epoch, "on_progress": on_progress}


def _path(text: str) -> Path:
    return Path(text).expanduser()


def _run_parser(command: str, description: str | None) -> Parser:
    parser = Parser(command, description)
    parser.add_argument("--config", type=_path, help="A YAML file of settings. Flags win over it.")
    parser.add_argument("--out", type=_path, help="The run's folder. Default: a new one under runs/.")
    parser.add_argument("--resume", action="store_true", help="Go on with the run in --out.")
    return parser


def _run_flags(
    parser: Parser, arguments: Sequence[str]
) -> tuple[dict[str, Any], Path | None, bool, Path | None, Hosts]:
    """The typed settings, `--out`, `--resume`, `--config` and the hosts."""
    parser.add_group("several hosts", Hosts)
    typed = parser.typed(arguments)
    return (
        typed,
        typed.pop("out", None),
        typed.pop("resume", False),
        typed.pop("config", None),
        Hosts.taken_from(typed),
    )


def start(hosts: Hosts, given: dict[str, Any], resumed: Path | None) -> bool:
    """Whether this process writes the run."""
    devices = given.get("devices")
    if devices is None and resumed and (resumed / files.CONFIG).is_file():
        devices = convert_all(
            {"devices": read_yaml(resumed / files.CONFIG).get("devices")}, fields_of([Scale])
        ).get("devices")
    tune_process()
    return start_jax(hosts, devices)


@contextmanager
def _folder(out: Path | None, name: str) -> Iterator[Path]:
    """`out`, or a new folder under `runs/`, which goes again if nothing is written to it."""
    if out is not None:
        yield out
        return
    stem = f"{name}-{time.strftime('%Y%m%d-%H%M%S')}"
    Path("runs").mkdir(exist_ok=True)
    for attempt in count(1):
        folder = Path("runs", stem if attempt == 1 else f"{stem}-{attempt}")
        with suppress(FileExistsError):
            folder.mkdir()
            break
    try:
        yield folder
    finally:
        with suppress(OSError):
            folder.rmdir()
