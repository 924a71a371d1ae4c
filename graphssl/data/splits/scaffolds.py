"""The scaffold split of MoleculeNet and OGB: molecules with the same Bemis-Murcko scaffold stay together."""

import logging
from functools import partial
from typing import Any

import numpy as np
from jaxtyping import Int

from graphssl.data.molecules import Parsed, Smiles, from_molecules, without_tags
from graphssl.data.storage.cache import Arrays
from graphssl.data.targets import Split
from graphssl.errors import InputError

logger = logging.getLogger(__name__)

_RINGLESS, _UNREAD = 0, -1


def scaffold_split(smiles: Smiles, rows: Int[np.ndarray, " labelled"], *, chiral: bool = False) -> Split:
    """Split `rows` 80/10/10 with no randomness.

    The commonest scaffolds are for training, and the rarest for testing.

    Scaffolds go, largest first, to the first part with room for them. Of two as large, the later goes first.
    Stereoisomers share a scaffold, as in MoleculeNet, unless it is `chiral`, as in OGB.
    """
    rows = np.sort(rows)
    kind = "chiral-scaffolds" if chiral else "achiral-scaffolds"
    scaffold = from_molecules(kind, smiles, partial(_scaffolds, chiral=chiral))["scaffold"][rows]
    if unread := int(np.sum(scaffold == _UNREAD)):
        logger.warning("%s molecules that this RDKit cannot read each count as a scaffold.", f"{unread:,}")
    alone = np.where(scaffold == _UNREAD, -1 - rows, scaffold)
    _, first, group, sizes = np.unique(alone, return_index=True, return_inverse=True, return_counts=True)

    part, train, validation = np.full(len(sizes), 2), 0, 0
    for index in np.lexsort((first, sizes))[::-1]:
        if 10 * (train + sizes[index]) <= 8 * len(rows):
            part[index], train = 0, train + sizes[index]
        elif 10 * (train + validation + sizes[index]) <= 9 * len(rows):
            part[index], validation = 1, validation + sizes[index]
    if len(set(part)) < 3:
        most = sizes.max(initial=0)
        why = " (they have no ring)" if most > 1 and most == np.sum(scaffold == _RINGLESS) else ""
        cause = (
            f"{most:,} of the {len(rows):,} molecules share one scaffold{why}"
            if most > 1
            else f"there are only {len(rows)} molecules"
        )
        raise InputError(
            f"A scaffold split leaves a part empty: {cause}. Use `split='folds:10'` or `split='random:0.8,0.1'`."
        )
    return Split(*(rows[part[group] == which] for which in range(3)))


def _scaffolds(parsed: Parsed, chiral: bool) -> Arrays:
    from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

    numbers = {"": _RINGLESS}

    def number(molecule: Any) -> int:
        if isinstance(molecule, str):
            return _UNREAD
        scaffold = MurckoScaffoldSmiles(mol=without_tags(molecule), includeChirality=chiral)
        return numbers.setdefault(scaffold, len(numbers))

    return {"scaffold": np.array([number(molecule) for molecule in parsed], np.int64)}
