"""OGB's categories of atoms and bonds (Hu et al. 2020), shared by SMILES files and OGB folders."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Int

from graphssl.data.columns import Categories, Column

OTHER = "other"


class RDKitProperty(NamedTuple):
    """A property of an atom or a bond: the RDKit method that gives it, and its values in the order of OGB's codes.

    The code after the last value stands for `OTHER`.
    """

    getter: str
    values: tuple[Any, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return (*map(str, self.values), OTHER)


# Checkpoints store these names and values, so they must not change.
ATOM = {
    "atomic_number": RDKitProperty("GetAtomicNum", tuple(range(1, 119))),
    "chirality": RDKitProperty(
        "GetChiralTag", ("CHI_UNSPECIFIED", "CHI_TETRAHEDRAL_CW", "CHI_TETRAHEDRAL_CCW", "CHI_OTHER")
    ),
    "total_degree": RDKitProperty("GetTotalDegree", tuple(range(11))),
    "formal_charge": RDKitProperty("GetFormalCharge", tuple(range(-5, 6))),
    "hydrogens": RDKitProperty("GetTotalNumHs", tuple(range(9))),
    "radical_electrons": RDKitProperty("GetNumRadicalElectrons", tuple(range(5))),
    "hybridization": RDKitProperty("GetHybridization", ("SP", "SP2", "SP3", "SP3D", "SP3D2")),
    "aromatic": RDKitProperty("GetIsAromatic", (False, True)),
    "in_ring": RDKitProperty("IsInRing", (False, True)),
}
# Under the name `edge_type`, the kind of bond is what a relational encoder takes for the type.
BOND = {
    "edge_type": RDKitProperty("GetBondType", ("SINGLE", "DOUBLE", "TRIPLE", "AROMATIC")),
    "stereo": RDKitProperty(
        "GetStereo", ("STEREONONE", "STEREOZ", "STEREOE", "STEREOCIS", "STEREOTRANS", "STEREOANY")
    ),
    "conjugated": RDKitProperty("GetIsConjugated", (False, True)),
}


def are_codes(matrix: np.ndarray, properties: Mapping[str, RDKitProperty]) -> bool:
    """Return whether the matrix has a column for each of `properties`, and holds only their codes."""
    if matrix.shape[1] != len(properties):
        return False
    most = np.array([len(kind.values) for kind in properties.values()])
    return bool(((matrix >= 0) & (matrix <= most) & (matrix == np.floor(matrix))).all())


def as_columns(
    codes: Int[np.ndarray, "rows properties"], properties: Mapping[str, RDKitProperty]
) -> dict[str, Column]:
    """Return a categorical column for each property, with only the categories that occur."""
    columns: dict[str, Column] = {}
    for (name, kind), column in zip(properties.items(), codes.T, strict=True):
        occurs = np.bincount(column, minlength=len(kind.names)) > 0
        names = tuple(kind.names[code] for code in np.flatnonzero(occurs))
        columns[name] = Categories((np.cumsum(occurs, dtype=np.int32) - 1)[column], names)
    return columns
