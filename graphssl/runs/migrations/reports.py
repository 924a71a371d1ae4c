"""Recognising the files of a report from version 0.1, which recorded no checksums."""

import re
from collections.abc import Iterable
from pathlib import Path

# This is how each kind of file begins in such a report.
_BEGINNINGS = {
    ".html": rb"(?s)\s*<!DOCTYPE html>.{,500}<title>[^<]*: graphssl [a-z -]+</title>.*<p class=\"kind\">graphssl ",
    ".csv": rb'("labels",)?"data","metric","row","title","seeds","validation","test","std","difference","low",',
    ".md": rb"[^\n]+(\n\n\|  \| validation \| test \| first row less this |, by the number of labels\n\n\| )",
    ".tex": rb"\\begin\{table\}\n\\centering\n\\caption\{[^\n]+(, by the number of labels\}\n"
    rb"|\n[^\n]+\n\\toprule\n & validation & test & first row less this )",
}


def old_report_files(folder: Path, names: Iterable[str]) -> dict[str, bytes]:
    """Return the content of those of these files that begin as version 0.1 wrote them."""
    found = {}
    for name in names:
        if (path := folder / name).is_file() and not path.is_symlink():
            with path.open("rb") as stream:
                if re.match(_BEGINNINGS[path.suffix], beginning := stream.read(2**16)):
                    found[name] = beginning + stream.read()
    return found
