"""The commands. Each checks its flags before it imports anything slow."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from graphssl import files
from graphssl.cli.flags import Parser, shown
from graphssl.cli.process import tune_process
from graphssl.cli.terminal import printable, progress_bar
from graphssl.errors import InputError
from graphssl.settings.architecture import Architecture
from graphssl.settings.fields import Group, build, fields_of, flag, read_settings
from graphssl.settings.groups import DataSettings, EmbedSettings, FinetuneSettings, RunSettings
from graphssl.settings.methods import METHODS, Method
from graphssl.settings.pretraining import MethodChoice, PretrainSettings, given_settings
from graphssl.settings.reading import Reading

if TYPE_CHECKING:
    from graphssl.api.encoder import PretrainedEncoder
    from graphssl.data.dataset import Dataset

logger = logging.getLogger(__name__)


def pretrain(arguments: Sequence[str]) -> None:
    """Pretrain an encoder without labels, save it, and score it if the data has labels."""
    parser = _run_parser("pretrain", pretrain.__doc__)
    parser.add_argument("--resume", action="store_true", help="Go on with the run in --out.")
    varying = {name for method in METHODS.values() for name in (*method.one_graph, *method.collection)}
    groups: dict[str, type[Group]] = {
        "method": MethodChoice,
        "data": DataSettings,
        "reading": Reading,
        "run": RunSettings,
        "encoder": Architecture,
    }
    for title, group in groups.items():
        parser.add_group(title, group, varying)
    for name, method in METHODS.items():
        parser.add_group(f"--method {name}", method.options, varying, _method_summary(method))
    typed = parser.typed(arguments)
    out, resume, config = typed.pop("out", None), typed.pop("resume", False), typed.pop("config", None)
    given = given_settings(typed, config)

    tune_process()
    from graphssl.api.pretraining import prepare, run_pretraining

    data, settings = prepare(None, given, out, resume)
    with _folder(out, settings.method) as folder:
        with progress_bar("Epoch") as advance:
            encoder = run_pretraining(
                data,
                settings,
                folder,
                resume,
                lambda row, most: advance(row["epoch"], most, f"loss {row['loss']:.4f}"),
            )
        if data.default_level in data.targets and not settings.run.no_probe:
            _probe(encoder, data, settings, folder)


def _method_summary(method: Method) -> str:
    own = {name: field.default for name, field in fields_of([method.options]).items() if field.default != ()}
    kinds = {"Defaults on one graph": method.one_graph, "On a collection": method.collection}
    return " ".join(
        f"{kind}: {' '.join(f'{flag(name)} {shown(value)}' for name, value in {**own, **values}.items())}."
        for kind, values in kinds.items()
    )


def _probe(encoder: "PretrainedEncoder", data: "Dataset", settings: PretrainSettings, folder: Path) -> None:
    from graphssl.api.finetuning import finetune as score

    try:
        with progress_bar("Probing") as advance:
            results = score(encoder, data, split=settings.data.split, seed=settings.run.seed, on_score=advance)
    except InputError as error:
        logger.warning("The encoder is saved, but was not scored. %s", error)
        return
    files.write_atomically(folder / files.RESULTS, results.to_json().encode())
    print(f"\n{printable(results)}")


def finetune(arguments: Sequence[str]) -> None:
    """Score a frozen encoder on labels, beside an untrained one, raw features and propagated features."""
    parser = _run_parser("finetune", finetune.__doc__)
    parser.add_group("evaluation", FinetuneSettings)
    typed = parser.typed(arguments)
    out, config = typed.pop("out", None), typed.pop("config", None)
    given = read_settings(typed, config, fields_of([FinetuneSettings]))

    tune_process()
    from graphssl.api.finetuning import finetune as score

    with _folder(out, "probe") as folder, progress_bar("Probing") as advance:
        results = score(out=folder, on_score=advance, **given)
    print(printable(f"{results}\n\nThe scores are in {folder / files.RESULTS}"))


def embed(arguments: Sequence[str]) -> None:
    """Write an embedding of each node or graph, with its id."""
    parser = Parser("embed", embed.__doc__)
    parser.add_argument("--out", type=_path, help="A new .npz file. Default: vectors.npz.")
    parser.add_group("input", EmbedSettings)
    parser.add_group("reading", Reading)
    typed = parser.typed(arguments)
    out = typed.pop("out", Path("vectors.npz"))
    given = read_settings(typed, None, fields_of([EmbedSettings, Reading]))
    chosen = build(EmbedSettings, given)
    if chosen.checkpoint is None:
        raise InputError("There is no encoder to embed with. Give --checkpoint the folder of a pretraining run.")
    if out.suffix.lower() != ".npz":
        raise InputError(f"Cannot write {out}: embeddings are saved in NumPy's format. End the name in .npz.")
    if out.exists():
        raise InputError(f"{out} exists, and is never overwritten. Choose another --out, or remove it.")

    tune_process()
    import numpy as np

    from graphssl.api.encoder import load

    encoder = load(chosen.checkpoint)
    data = encoder.dataset(chosen.data, given)
    level = data.level(chosen.level)
    embeddings = encoder.embed(data, level=level)
    with files.replacing(out) as stream:
        np.savez(stream, ids=data.ids(level), embeddings=embeddings)
    print(printable(f"Wrote {len(embeddings):,} {level} embeddings of width {encoder.width} to {out}"))


def _path(text: str) -> Path:
    return Path(text).expanduser()


def _run_parser(command: str, description: str | None) -> Parser:
    parser = Parser(command, description)
    parser.add_argument("--config", type=_path, help="A YAML file of settings. Flags win over it.")
    parser.add_argument("--out", type=_path, help="The run's folder. Default: a new one under runs/.")
    return parser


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
