"""What the commands that train have in common: `--out`, `--config`, `--resume`, and starting JAX."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from graphssl.cli.flags import Parser
from graphssl.cli.hosts import Hosts, start_jax
from graphssl.cli.process import tune_process
from graphssl.config.fields import convert_all, fields_of, read_yaml
from graphssl.config.groups import Scale
from graphssl.config.methods import METHODS
from graphssl.runtime import run_files

_RUNS = Path("runs")


def run_parser(command: str, description: str | None) -> Parser:
    """Return a parser that has the flags of a run's folder."""
    parser = Parser(command, description)
    parser.add_argument("--config", type=_path, help="A YAML file of settings. Flags win over it.")
    parser.add_argument("--out", type=_path, help="The run's folder. Default: a new one under runs/.")
    parser.add_argument("--resume", action="store_true", help="Go on with the run in --out.")
    return parser


def _path(text: str) -> Path:
    return Path(text).expanduser()


def settings_that_methods_default() -> set[str]:
    """Return the names of the settings for which some method has a default of its own."""
    return {name for method in METHODS.values() for name in (*method.one_graph, *method.collection)}


@dataclass(frozen=True)
class RunFlags:
    """The flags that were typed. `settings` holds those that are settings of the run, still as text."""

    settings: dict[str, Any]
    out: Path | None
    config: Path | None
    resume: bool
    hosts: Hosts

    @classmethod
    def parse(cls, parser: Parser, arguments: Sequence[str]) -> "RunFlags":
        typed = parser.typed(arguments)
        out, config, resume = typed.pop("out", None), typed.pop("config", None), typed.pop("resume", False)
        return cls(typed, out, config, resume, Hosts.taken_from(typed))

    def start_jax(self, devices: int | None) -> bool:
        """Start JAX on `devices`, or as many as a resumed run had. Return whether this process writes the run."""
        if devices is None and self.resume and self.out and (self.out / run_files.CONFIG).is_file():
            saved = {"devices": read_yaml(self.out / run_files.CONFIG).get("devices")}
            devices = convert_all(saved, fields_of([Scale])).get("devices")
        tune_process()
        return start_jax(self.hosts, devices)

    @contextmanager
    def folder(self, name: str, *, writes: bool = True) -> Iterator[Path | None]:
        """Yield `--out`, or for a new run that this process writes, a new folder under `runs/`.

        A new folder is removed again if nothing is written to it.
        """
        if self.out is not None or self.resume or not writes:
            yield self.out
            return
        stem, had_runs = f"{name}-{time.strftime('%Y%m%d-%H%M%S')}", _RUNS.exists()
        _RUNS.mkdir(exist_ok=True)
        for attempt in count(1):
            folder = _RUNS / (stem if attempt == 1 else f"{stem}-{attempt}")
            with suppress(FileExistsError):
                folder.mkdir(parents=True)
                break
        try:
            yield folder
        finally:
            with suppress(OSError):
                folder.rmdir()
                if not had_runs:
                    _RUNS.rmdir()
