"""The parse cache hashes every module that reading can import, so no change to the code leaves a parse stale."""

import ast
from pathlib import Path

import graphssl
from graphssl.data.readers import load
from graphssl.data.storage.parse_cache import hashed_sources

ROOT = Path(graphssl.__file__).parent.parent


def imported_files(path):
    """Yield the package's files that a module imports, also inside its functions."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefixes = [node.module] if isinstance(node, ast.ImportFrom) else []
            for name in (*prefixes, *(".".join([*prefixes, alias.name]) for alias in node.names)):
                stem = ROOT.joinpath(*name.split("."))
                if name.startswith("graphssl."):
                    yield from filter(Path.is_file, (stem.with_suffix(".py"), stem / "__init__.py"))


def test_every_module_that_reading_imports_is_hashed():
    reached, pending = set(), [Path(load.__file__)]
    while pending:
        if (path := pending.pop()) not in reached:
            reached.add(path)
            pending += imported_files(path)
    assert {"planetoid.py", "smiles.py", "reading.py", "memmap.py"} <= {path.name for path in reached}
    assert reached - set(hashed_sources()) == set()
