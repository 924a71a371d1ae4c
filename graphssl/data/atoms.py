"""OGB's categories of atoms and bonds (Hu et al. 2020), shared by SMILES files and OGB folders."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Int

from graphssl.data.columns import Categories, Column

OTHER = "other"


class Property(NamedTuple):
    """The RDKit method that gives it, and its values in the order of OGB's codes. The next code is `OTHER`."""

    getter: str
    values: tuple[Any, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return (*map(str, self.values), OTHER)


# Checkpoints store these names and values, so they must not change.
ATOM = {
    "atomic_number": Property("GetAtomicNum", tuple(range(1, 119))),
    "chirality": Property(
        "GetChiralTag", ("CHI_UNSPECIFIED", "CHI_TETRAHEDRAL_CW", "CHI_TETRAHEDRAL_CCW", "CHI_OTHER")
    ),
    "total_degree": Property("GetTotalDegree", tuple(range(11))),
    "formal_charge": Property("GetFormalCharge", tuple(range(-5, 6))),
    "hydrogens": Property("GetTotalNumHs", tuple(range(9))),
    "radical_electrons": Property("GetNumRadicalElectrons", tuple(range(5))),
    "hybridization": Property("GetHybridization", ("SP", "SP2", "SP3", "SP3D", "SP3D2")),
    "aromatic": Property("GetIsAromatic", (False, True)),
    "in_ring": Property("IsInRing", (False, True)),
}
# Under the name `edge_type`, the kind of bond is what a relational encoder takes for the type.
BOND = {
    "edge_type": Property("GetBondType", ("SINGLE", "DOUBLE", "TRIPLE", "AROMATIC")),
    "stereo": Property("GetStereo", ("STEREONONE", "STEREOZ", "STEREOE", "STEREOCIS", "STEREOTRANS", "STEREOANY")),
    "conjugated": Property("GetIsConjugated", (False, True)),
}


def are_codes(matrix: np.ndarray, properties: Mapping[str, Property]) -> bool:
    """Whether each column holds the codes of one of `properties`."""
    if matrix.shape[1] != len(properties):
        return False
    most = np.array([len(kind.values) for kind in properties.values()])
    return bool(((matrix >= 0) & (matrix <= most) & (matrix == np.floor(matrix))).all())


def as_columns(codes: Int[np.ndarray, "rows properties"], properties: Mapping[str, Property]) -> dict[str, Column]:
    """A column for each property, with the categories that occur."""
    columns: dict[str, Column] = {}
    for (name, kind), column in zip(properties.items(), codes.T, strict=True):
        occurs = np.bincount(column, minlength=len(kind.names)) > 0
        names = tuple(kind.names[code] for code in np.flatnonzero(occurs))
        columns[name] = Categories((np.cumsum(occurs, dtype=np.int32) - 1)[column], names)
    return columns
