"""The `split/` folder of an OGB data set: row numbers as CSV, or links as PyTorch saves them."""

from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any

import numpy as np
from jaxtyping import Int

from graphssl.data.edges import checked_ends
from graphssl.data.readers.archive import Archive
from graphssl.data.readers.assembly import ParsedGraphs
from graphssl.data.readers.numbers import read_numbers
from graphssl.data.readers.torch_files import read_torch_file
from graphssl.data.targets import GivenLinks, HeldLinks
from graphssl.errors import InputError

# The names of the splits that OGB publishes. Any other folder beside one of them is a user's own.
_OFFICIAL = ("scaffold", "time", "sales_ranking", "species", "target", "throughput", "project")


def read_split(archive: Archive, root: str, notes: list[str]) -> tuple[dict[str, Any], str]:
    """Return the split's parts, and its folder.

    A split of links has no `train` part, and no folder gives no parts.
    """
    files = [name for name in archive.names if name.startswith(f"{root}split/") and not name.endswith("/")]
    folders = sorted({str(PurePosixPath(name).parent) for name in files if name.endswith((".csv", ".gz", ".pt"))})
    if not folders:
        return {}, ""
    folder = min(folders, key=lambda name: PurePosixPath(name).name not in _OFFICIAL)
    where = archive.describe(folder)
    if len(folders) > 1:
        notes.append(f"of {len(folders)} splits, {PurePosixPath(folder).name!r} is used")

    def saved(file: str) -> Any:
        return read_torch_file(archive.read(f"{folder}/{file}"), f"{where}/{file}")

    whole = saved("split_dict.pt") if f"{folder}/split_dict.pt" in files else {}

    def part(name: str) -> Any:
        for file in (f"{folder}/{name}.csv.gz", f"{folder}/{name}.csv"):
            if file in files:
                return read_numbers(archive, file, np.int64, 1)
        value = (
            saved(f"{name}.pt") if f"{folder}/{name}.pt" in files else isinstance(whole, dict) and whole.get(name)
        )
        if not isinstance(value, np.ndarray | dict):
            raise InputError(f"{where} has no {name} part. Get the data set again, or remove that folder.")
        return value

    split = {"valid": part("valid"), "test": part("test")}
    # The training links are the graph's own edges.
    return split if isinstance(split["test"], dict) else split | {"train": part("train")}, where


def read_links(split: Mapping[str, Any], parsed: ParsedGraphs, metric: str | None, where: str) -> GivenLinks:
    """Return the held-out links as published, even those that were also joined during the training period."""
    validation, test = (_held(split[name], parsed.n_node, f"{where}, {name} part") for name in ("valid", "test"))
    nodes = int(parsed.n_node.sum())
    edges, held = (
        np.sort(ends.min(axis=1) * nodes + ends.max(axis=1))
        for ends in (parsed.ends, np.vstack([validation.pairs, test.pairs]))
    )
    if again := int(np.sum(np.searchsorted(edges, held) < np.searchsorted(edges, held, "right"))):
        parsed.notes.append(f"{again:,} validation and test links repeat a training edge, as published")
    return GivenLinks(validation, test, metric or (None if test.ranking_negatives is None else "mrr"))


def _held(part: Any, n_node: Int[np.ndarray, " graphs"], where: str) -> HeldLinks:
    arrays = (
        {key: value for key, value in part.items() if isinstance(value, np.ndarray)}
        if isinstance(part, dict)
        else {}
    )

    def pairs(key: str) -> Int[np.ndarray, "pairs 2"]:
        if arrays[key].ndim != 2 or arrays[key].shape[1] != 2:
            raise InputError(f"{where}: {key!r} has shape {arrays[key].shape}. Give a row of two nodes per link.")
        return checked_ends(arrays[key][:, 0], arrays[key][:, 1], n_node, f"{where}, {key!r}").T

    if "edge" in arrays:
        return HeldLinks(pairs("edge"), pairs("edge_neg") if "edge_neg" in arrays else None)
    if not {"source_node", "target_node", "target_node_neg"} <= set(arrays):
        raise InputError(
            f"{where} holds {', '.join(map(str, arrays)) or 'no arrays'}. Give edge and edge_neg, or source_node, "
            "target_node and target_node_neg. The splits of knowledge graphs are not read."
        )
    held, negatives = (
        checked_ends(arrays["source_node"], arrays["target_node"], n_node, where).T,
        arrays["target_node_neg"],
    )
    shaped = negatives.ndim == 2 and len(negatives) == len(held) and negatives.size and negatives.dtype.kind in "iu"
    if not shaped or negatives.min() < 0 or negatives.max() >= n_node.sum():
        raise InputError(f"{where}: target_node_neg needs a row of node numbers for each link. Get it again.")
    return HeldLinks(held, ranking_negatives=negatives.astype(np.int64))
