"""Whole numbers in `x` that are codes for kinds of atom or node, and so categories and not magnitudes."""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Int
from scipy import sparse

from graphssl.config.reading import PreviousRun, ReadOptions
from graphssl.data.atoms import ATOM, BOND, RDKitProperty, as_columns
from graphssl.data.columns import Categories
from graphssl.data.readers.assembly import ParsedGraphs

# The most bonds of an atom, and the most kinds of bond and of atom, in a set of molecules.
_MOST_BONDS, _BOND_KINDS, _ATOM_KINDS = 12, 23, 128
# Hydrogen, carbon, nitrogen, oxygen, fluorine, phosphorus, sulphur, chlorine and bromine.
_ORGANIC = (1, 6, 7, 8, 9, 15, 16, 17, 35)


class _Vocabulary(NamedTuple):
    """What each code of each property stands for, in the order of `ATOM` and of `BOND`."""

    atoms: dict[str, tuple[Any, ...]]
    bonds: dict[str, tuple[Any, ...]]


_OGB = _Vocabulary(*({name: (*kind.values, None) for name, kind in kinds.items()} for kinds in (ATOM, BOND)))
_PYG_ATOMS = _OGB.atoms | {
    "atomic_number": tuple(range(119)),
    "chirality": (*ATOM["chirality"].values, *[None] * 5),
    "hybridization": (None, None, *ATOM["hybridization"].values, None),
}
_PYG = _Vocabulary(
    _PYG_ATOMS,
    _OGB.bonds
    | {
        "edge_type": (None, "SINGLE", "DOUBLE", "TRIPLE", *[None] * 8, "AROMATIC", *[None] * 9),
        "stereo": ("STEREONONE", "STEREOANY", "STEREOZ", "STEREOE", "STEREOCIS", "STEREOTRANS"),
    },
)
_EARLY_PYG = _Vocabulary(_PYG_ATOMS, _OGB.bonds | {"edge_type": (None, *BOND["edge_type"].values)})


def decode_atom_codes(
    parsed: ParsedGraphs, reading: ReadOptions, earlier: PreviousRun, are_codes: bool = False
) -> None:
    """Replace the nodes' `x` and the edges' features by categories, if they hold codes.

    OGB's and PyTorch Geometric's 9 and 3 codes become the features that SMILES give. One or two columns of
    integers become `node_type` and `node_type_2` if the graphs are molecules, or if the source says `are_codes`.
    """
    of_edges = "edge_attr" if "edge_attr" in parsed.edges else "edge_features"
    if earlier.format_1 or "x" in earlier.features or "x" in (*reading.ignore, *reading.label):
        return
    if (atoms := _whole(parsed.nodes.get("x"), len(ATOM))) is None:
        return
    bonds = _whole(parsed.edges.get(of_edges), len(BOND)) if len(parsed.ends) else None
    keeps_bonds = bonds is not None and of_edges not in reading.ignore
    if (vocabulary := _vocabulary(atoms, bonds)) is not None:
        parsed.nodes |= as_columns(_recoded(atoms, vocabulary.atoms, ATOM), ATOM)
        if keeps_bonds := keeps_bonds and bonds is not None and bonds.shape[1] == len(BOND):
            parsed.edges |= as_columns(_recoded(bonds, vocabulary.bonds, BOND), BOND)
    else:
        is_asked = are_codes or "x" in reading.categorical or "node_type" in earlier.features
        is_typed = np.asarray(parsed.nodes["x"]).dtype.kind in "iu"
        if "node_type" in parsed.nodes or "x" in reading.categorical or atoms.shape[1] > 2:
            return
        if not (is_asked or _are_atoms(atoms, bonds, parsed, is_typed)):
            return
        parsed.nodes |= _categories("node_type", atoms)
        if keeps_bonds := keeps_bonds and "edge_type" not in parsed.edges:
            parsed.edges |= _categories("edge_type", bonds)
        parsed.notes.append("'x' holds codes, which are read as the categories 'node_type'")
    del parsed.nodes["x"]
    if keeps_bonds:
        del parsed.edges[of_edges]


def _whole(values: Any, most_columns: int) -> Int[np.ndarray, "rows columns"] | None:
    """Return the values as a matrix, if they are a few columns of whole numbers from 0."""
    if values is None or sparse.issparse(values) or isinstance(values, Categories):
        return None
    if not len(values) or np.size(values[0]) > most_columns:
        return None
    try:
        matrix = np.asarray(values).reshape(len(values), -1)
    except ValueError:
        return None
    if matrix.dtype.kind not in "iuf" or not matrix.size or not ((matrix >= 0) & (matrix < 2**31)).all():
        return None
    codes = matrix.astype(np.int32)
    return codes if (codes == matrix).all() else None


def _fits(codes: Int[np.ndarray, "rows columns"], meanings: dict[str, tuple[Any, ...]]) -> bool:
    return codes.shape[1] == len(meanings) and bool((codes.max(axis=0) < list(map(len, meanings.values()))).all())


def _vocabulary(
    atoms: Int[np.ndarray, "nodes columns"], bonds: Int[np.ndarray, "edges kinds"] | None
) -> _Vocabulary | None:
    """Return the vocabulary that has every code, and under which the most atoms are sound carbon."""
    found = [each for each in (_OGB, _PYG, _EARLY_PYG) if _fits(atoms, each.atoms)]
    if bonds is not None and bonds.shape[1] == len(BOND):
        found = [each for each in found if _fits(bonds, each.bonds)]
    elif not found or np.median(atoms[:, 3]) != ATOM["formal_charge"].values.index(0):
        return None

    def soundness(vocabulary: _Vocabulary) -> tuple[int, int]:
        """Count the carbons whose hybridization suits their degree, and the bonds of a usual kind."""
        carbon = atoms[atoms[:, 0] == vocabulary.atoms["atomic_number"].index(6)]
        sound = carbon[:, 6] - vocabulary.atoms["hybridization"].index("SP") == carbon[:, 2] - 2
        usual = [code for code, kind in enumerate(vocabulary.bonds["edge_type"]) if kind]
        return int(sound.sum()), 0 if bonds is None else int(np.isin(bonds[:, 0], usual).sum())

    return max(found, key=soundness, default=None)


def _recoded(codes: Any, meanings: dict[str, tuple[Any, ...]], properties: dict[str, RDKitProperty]) -> np.ndarray:
    """Return OGB's codes for the same values."""
    columns = []
    for (name, kind), column in zip(properties.items(), codes.T, strict=True):
        own = [kind.values.index(value) if value in kind.values else len(kind.values) for value in meanings[name]]
        columns.append(np.array(own, np.uint8)[column])
    return np.column_stack(columns)


def _are_atoms(
    atoms: Int[np.ndarray, "nodes columns"],
    bonds: Int[np.ndarray, "edges kinds"] | None,
    parsed: ParsedGraphs,
    is_typed: bool,
) -> bool:
    """Tell kinds of atom from counts: the graphs look like molecules, and have bond codes or organic elements."""
    if atoms.max() >= _ATOM_KINDS or not len(parsed.ends):
        return False
    degrees = [np.bincount(ends, minlength=len(atoms)) for ends in (*parsed.ends.T, parsed.ends.ravel())]
    if degrees[0].max() > _MOST_BONDS or any(np.array_equal(atoms[:, 0], each) for each in degrees):
        return False
    heavy = atoms[atoms[:, 0] != 1, 0]
    is_organic = len(heavy) > 0 and np.isin(atoms[:, 0], _ORGANIC).mean() > 0.95 and np.mean(heavy == 6) > 0.4
    has_bonds = bonds is not None and bonds.shape[1] == atoms.shape[1] and bonds.max() < _BOND_KINDS
    is_small = len(parsed.n_node) > 1 or len(atoms) <= 500
    return bool(is_small and (is_organic or (is_typed and has_bonds)))


def _categories(name: str, codes: Any) -> dict[str, Categories]:
    return {name + f"_{place + 1}" * (place > 0): Categories.of(column) for place, column in enumerate(codes.T)}
