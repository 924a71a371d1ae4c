"""Compare the graphs and scaffold splits that this RDKit gives with those in OGB's molecule data sets."""

import sys

import numpy as np

from graphssl import load_data
from graphssl.data.columns import Categories
from graphssl.data.molecules import parse_molecules
from graphssl.data.splits.scaffolds import scaffold_split


def names(column: Categories) -> np.ndarray:
    return np.array(column.names)[column.codes]


def compare(name: str) -> str:
    data = load_data(name)
    ours = parse_molecules(data.smiles)
    graph_of_slot = data.graph_of_node[data.edges.receivers]
    atoms, slots = np.isin(data.graph_of_node, ours.kept), np.isin(graph_of_slot, ours.kept)
    if not np.array_equal((np.cumsum(atoms) - 1)[data.edges.senders[slots]], ours.edges.senders):
        raise SystemExit(f"{name}: the bonds join other atoms.")

    differing = {}
    for key, column in data.columns.items():
        differing[key] = data.graph_of_node[atoms][names(column)[atoms] != names(ours.columns[key])]
    for key, column in data.edges.columns.items():
        theirs = names(column)[data.edges.row[slots]]
        differing[key] = graph_of_slot[slots][theirs != names(ours.edges.columns[key])[ours.edges.row]]
    features = ", ".join(f"`{key}`" for key, graphs in differing.items() if len(graphs))
    count = len(np.unique(np.concatenate(list(differing.values()))))

    split, given = scaffold_split(data.smiles, np.arange(data.num_graphs), chiral=True), data.target("graph").split
    moved = sum(len(np.setdiff1d(getattr(split, part), rows)) for part, rows in vars(given).items())
    cells = (
        f"`{name}`",
        f"{data.num_graphs:,}",
        len(ours.rejects),
        f"{count}{f' ({features})' if count else ''}",
        moved,
    )
    return f"| {' | '.join(map(str, cells))} |"


if __name__ == "__main__":
    print("| Data set | Molecules | Rejected | With a feature that differs | In another part of the split |")
    print("|---|---|---|---|---|")
    for name in sys.argv[1:] or ("ogbg-molesol", "ogbg-molbbbp", "ogbg-molhiv"):
        print(compare(name))
