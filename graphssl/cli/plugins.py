"""Running the files that `--plugin` names. Only the command line can name one, never a config or a checkpoint."""

import argparse
import importlib.util
import sys
from collections.abc import Sequence
from pathlib import Path

from graphssl.cli.process import tune_process
from graphssl.errors import InputError


def run_plugins(arguments: Sequence[str]) -> list[str]:
    """Run the plugins and return their files. Call this before parsing, since they add flags and choices."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--plugin", nargs="*", action="extend", default=[])
    files: list[str] = parser.parse_known_args(arguments)[0].plugin
    for index, file in enumerate(files):
        path = Path(file).expanduser()
        spec = importlib.util.spec_from_file_location(f"graphssl_plugin_{index}", path)
        if not path.is_file() or spec is None or spec.loader is None:
            raise InputError(f"--plugin {file} is not a Python file. Check the path.")
        tune_process()
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    return files
