"""Reading a folder that is one table in parts, as Spark, Hive and Dask write it."""

from pathlib import PurePath
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from graphssl.data.readers.archive import AnyPath, packed_size
from graphssl.data.readers.tables.files.folders import PARQUET, TEXT_FILES, suffix
from graphssl.data.readers.tables.files.raw_table import RawTable, read_lines, split_lines
from graphssl.data.readers.tables.table import TEXT
from graphssl.errors import InputError

_BLANK_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def require_finished(folder: AnyPath) -> None:
    """Refuse a folder whose part files are not exactly its table's rows."""
    if (folder / "_delta_log").exists() or (folder / ".hoodie").exists():
        raise InputError(
            f"{folder} is a Delta or Hudi table, whose files also hold deleted rows. Write it as plain Parquet."
        )
    if (folder / "_temporary").exists() and not (folder / "_SUCCESS").exists():
        raise InputError(f"The job that writes {folder} has not finished: it has _temporary. Write it again.")


def partition_values(folder: AnyPath, part: AnyPath) -> dict[str, str]:
    """Return the columns that a part's folders give it, such as `year` for `year=2024/part-00000.csv`."""
    steps = [step.partition("=") for step in PurePath(str(part)).relative_to(str(folder)).parts[:-1]]
    return {unquote(name): "" if value == _BLANK_PARTITION else unquote(value) for name, _, value in steps}


def is_parquet(folder: AnyPath, parts: list[AnyPath]) -> bool:
    """Return whether the parts are Parquet files. Hive gives them no suffix, so the content decides."""
    if other := [part for part in parts if suffix(part) in (".json", ".orc", ".avro", ".snappy", ".zst", ".lz4")]:
        raise InputError(f"{folder} has parts such as {other[0].name}. Write the table as Parquet or CSV.")
    largest = max(parts, key=packed_size)
    with largest.open("rb") as stream:
        return suffix(largest) in PARQUET or (suffix(largest) not in TEXT_FILES and stream.read(4) == b"PAR1")


def join_text_parts(folder: AnyPath, parts: list[AnyPath], partitions: list[dict[str, str]]) -> RawTable:
    """Return the cells of the parts end to end. A line of words that begins every part is their one header."""
    notes: list[str] = []
    texts = [read_lines(part, notes) for part in parts]
    filled = [place for place, lines in enumerate(texts) if lines[0].as_py().strip()]
    firsts = {texts[place][0].as_py().strip() for place in filled}
    # The parts of different partitions may begin with the same row.
    has_header = len(filled) > 1 and len(firsts) == 1 and any(map(str.isalpha, min(firsts)))
    has_header = has_header and not (partitions[0] and any(map(str.isdigit, min(firsts))))
    for place in filled[1:] if has_header else ():
        texts[place] = pa.concat_arrays([pa.array([""], TEXT), texts[place][1:]])
    # A file that ends with a line break has no line after it.
    texts = [lines if lines[-1].as_py() else lines[:-1] for lines in texts]
    starts = np.cumsum([1, *map(len, texts[:-1])]).tolist()
    where = f"{folder} (its {len(parts):,} parts end to end)" if len(parts) > 1 else str(parts[0])
    cells = split_lines(where, pa.concat_arrays(texts), list(dict.fromkeys(notes)))
    cells.has_header = True if has_header and len(cells.lines) and cells.lines[0] == starts[filled[0]] else None
    cells.partitions = list(zip(starts, partitions, strict=True))
    return cells
