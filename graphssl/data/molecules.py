"""Turning SMILES into graphs and fingerprints with RDKit. Every result is cached on disk."""

import logging
from array import array
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Int, Shaped
from scipy import sparse

from graphssl.data.atoms import ATOM, BOND, RDKitProperty, as_columns
from graphssl.data.columns import Column
from graphssl.data.edges import EdgeList, make_edges
from graphssl.data.rejected import AllRejectedError
from graphssl.data.storage.cache import Arrays, cached
from graphssl.data.wording import counted
from graphssl.errors import InputError

logger = logging.getLogger(__name__)

MAX_SMILES_LENGTH = 5_000
FINGERPRINT_RADIUS, FINGERPRINT_BITS = 2, 2048
# Raise this number when anything that is cached changes its meaning.
_CACHE_VERSION = "1"

Smiles = Sequence[str] | Shaped[np.ndarray, " rows"]
# This yields for each row an RDKit molecule, or the reason why there is none.
Parsed = Iterator[Any]


@dataclass(frozen=True, eq=False)
class Molecules:
    """The graphs of the `kept` rows. `rejects` holds each other row's number, counted from 0, and the reason."""

    kept: Int[np.ndarray, " graphs"]
    rejects: tuple[tuple[int, str], ...]
    n_node: Int[np.ndarray, " graphs"]
    edges: EdgeList
    columns: Mapping[str, Column]
    notes: tuple[str, ...]


def parse_molecules(smiles: Smiles) -> Molecules:
    """Return the atoms and bonds with OGB's features. Hydrogens are implicit, and a salt is one graph."""
    found = from_molecules("molecules", smiles, _graphs)
    rejects = tuple(zip(found["rejected"].tolist(), found["reasons"].tolist(), strict=True))
    if len(rejects) == len(smiles):
        first = f" The first, {str(smiles[0])[:60]!r}: {rejects[0][1]}." if rejects else ""
        raise AllRejectedError(
            f"None of the {len(smiles):,} SMILES is a molecule.{first} Check `smiles_column=`.",
            tuple((row, str(smiles[row]), reason) for row, reason in rejects),
        )
    n_node = found["n_node"].astype(np.int64)
    senders, receivers = found["ends"].T
    edges, _ = make_edges(
        senders, receivers, None, n_node, columns=as_columns(found["bonds"], BOND), where="SMILES"
    )
    several = int(found["several"])
    with_several = counted(several, "molecule has", "molecules have")
    notes = (f"{with_several} several fragments, all kept",) if several else ()
    kept = np.delete(np.arange(len(smiles)), found["rejected"])
    return Molecules(kept, rejects, n_node, edges, as_columns(found["atoms"], ATOM), notes)


def morgan_fingerprints(smiles: Smiles) -> sparse.csr_array:
    """Return a row of 2,048 bits for each SMILES, at radius 2 (ECFP4). One that RDKit rejects gets zeros."""
    found = from_molecules("fingerprints", smiles, _fingerprints)
    if unread := int(np.sum(found["counts"] == 0)):
        logger.warning("%s molecules that this RDKit cannot read have empty fingerprints.", f"{unread:,}")
    bits, starts = found["bits"].astype(np.int32), np.append(0, np.cumsum(found["counts"])).astype(np.int32)
    return sparse.csr_array((np.ones(len(bits), np.float32), bits, starts), (len(smiles), FINGERPRINT_BITS))


def canonical_smiles(smiles: Smiles) -> list[str]:
    """Return one spelling for each molecule, with its stereochemistry. Text that RDKit rejects stays as it is."""

    def spell(parsed: Parsed) -> Arrays:
        from rdkit import Chem

        texts = ["" if isinstance(each, str) else Chem.MolToSmiles(without_tags(each)) for each in parsed]
        return {"smiles": np.array(texts, str)}

    found = from_molecules("canonical-smiles", smiles, spell)["smiles"]
    return [str(canonical or text) for canonical, text in zip(found, smiles, strict=True)]


def parent_smiles(smiles: Smiles) -> list[str]:
    """Return each molecule without isotopes, counter-ions and solvent, and neutral if it lost an ion.

    A fragment stays if it has over three quarters as many atoms as the largest, as in a mixture. Text that RDKit
    rejects stays as it is.
    """

    def spell(parsed: Parsed) -> Arrays:
        return {"smiles": np.array(["" if isinstance(each, str) else _parent(each) for each in parsed], str)}

    found = from_molecules("parent-smiles", smiles, spell)["smiles"]
    return [str(parent or text) for parent, text in zip(found, smiles, strict=True)]


def _parent(molecule: Any) -> str:
    from rdkit import Chem
    from rdkit.Chem.MolStandardize.rdMolStandardize import Uncharger

    fragments = Chem.GetMolFrags(without_tags(molecule), asMols=True, sanitizeFrags=False)
    most = max(fragment.GetNumHeavyAtoms() for fragment in fragments)
    kept = [fragment for fragment in fragments if 4 * fragment.GetNumHeavyAtoms() > 3 * most]
    if len(kept) < len(fragments):
        for fragment in kept:
            fragment.UpdatePropertyCache(strict=False)
        kept = list(map(Uncharger().uncharge, kept))
    parent = ".".join(sorted(set(map(Chem.MolToSmiles, kept))))
    return parent if Chem.MolFromSmiles(parent) is not None else ""


def without_tags(molecule: Any) -> Any:
    """Return an RDKit molecule without atom-map numbers and isotopes, of which an encoder sees neither."""
    from rdkit import Chem
    from rdkit.Chem import rdqueries

    tagged = rdqueries.IsotopeGreaterQueryAtom(0)
    tagged.ExpandQuery(rdqueries.HasPropQueryAtom("molAtomMapNumber"), Chem.CompositeQueryType.COMPOSITE_OR)
    if not (atoms := list(molecule.GetAtomsMatchingQuery(tagged))):
        return molecule
    for atom in atoms:
        atom.SetAtomMapNum(0)
        atom.SetIsotope(0)
    # Parsing again drops the hydrogens and stereocentres that only the tags set apart.
    return Chem.MolFromSmiles(Chem.MolToSmiles(molecule)) or molecule


def from_molecules(kind: str, smiles: Smiles, compute: Callable[[Parsed], Arrays]) -> Arrays:
    """Apply `compute` to the parsed molecules, or return its cached result for these SMILES and this RDKit."""
    try:
        from rdkit import rdBase
    except ImportError:
        raise InputError('Reading SMILES needs RDKit. Install it with: pip install "graphssl-jax[chem]"') from None
    texts = [str(text).strip() for text in smiles]

    def quietly() -> Arrays:
        with rdBase.BlockLogs():
            return compute(_parsed(texts))

    return cached(kind, [_CACHE_VERSION, rdBase.rdkitVersion, *texts], quietly)


def _parsed(texts: Sequence[str]) -> Parsed:
    from rdkit import Chem

    # By default RDKit takes what follows a space for a name, and would read "CC O" as ethane.
    strict, unchecked = Chem.SmilesParserParams(), Chem.SmilesParserParams()
    strict.parseName = unchecked.parseName = unchecked.sanitize = unchecked.removeHs = False
    for text in texts:
        if not text:
            yield "the SMILES is blank"
        elif len(text) > MAX_SMILES_LENGTH:
            yield f"the SMILES is longer than {MAX_SMILES_LENGTH:,} characters"
        elif not (text.isascii() and text.isprintable()):
            yield "the SMILES holds a character that is not printable ASCII"
        elif (molecule := Chem.MolFromSmiles(text, strict)) is not None and molecule.GetNumAtoms():
            yield molecule
        elif (molecule := Chem.MolFromSmiles(text, unchecked)) is None:
            yield "not valid SMILES: " + (
                "it holds a space" if " " in text else "look for an unclosed ring or bracket, or an unknown symbol"
            )
        else:
            problems = Chem.DetectChemistryProblems(molecule)
            yield "not a possible molecule" + (f": {problems[0].Message().strip()}" if problems else "")


class _Codes(dict[Any, int]):
    """A map from RDKit's values of a property to OGB's codes, which looks each value up by its name only once."""

    def __init__(self, kind: RDKitProperty) -> None:
        self.names = kind.names

    def __missing__(self, value: Any) -> int:
        self[value] = self.names.index(str(value)) if str(value) in self.names else len(self.names) - 1
        return self[value]


def _graphs(parsed: Parsed) -> Arrays:
    from rdkit import Chem

    of_atoms = [(getattr(Chem.Atom, kind.getter), _Codes(kind)) for kind in ATOM.values()]
    of_bonds = [(getattr(Chem.Bond, kind.getter), _Codes(kind)) for kind in BOND.values()]
    atoms, bonds, ends, n_node = array("B"), array("B"), array("q"), array("q")
    reasons: dict[int, str] = {}
    several = 0
    for row, molecule in enumerate(parsed):
        if isinstance(molecule, str):
            reasons[row] = molecule
            continue
        first = len(atoms) // len(ATOM)
        n_node.append(molecule.GetNumAtoms())
        several += len(Chem.GetMolFrags(molecule)) > 1
        for atom in map(molecule.GetAtomWithIdx, range(n_node[-1])):
            atoms.extend([codes[get(atom)] for get, codes in of_atoms])
        for bond in map(molecule.GetBondWithIdx, range(molecule.GetNumBonds())):
            bonds.extend([codes[get(bond)] for get, codes in of_bonds])
            ends.extend((first + bond.GetBeginAtomIdx(), first + bond.GetEndAtomIdx()))
    return {
        "atoms": np.asarray(atoms).reshape(-1, len(ATOM)),
        "bonds": np.asarray(bonds).reshape(-1, len(BOND)),
        "ends": np.asarray(ends).reshape(-1, 2),
        "n_node": np.asarray(n_node),
        "several": np.array(several),
        "rejected": np.array(list(reasons), np.int64),
        "reasons": np.array(list(reasons.values()), str),
    }


def _fingerprints(parsed: Parsed) -> Arrays:
    from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator

    generator = GetMorganGenerator(radius=FINGERPRINT_RADIUS, fpSize=FINGERPRINT_BITS)
    bits, counts = array("H"), array("q")
    for molecule in parsed:
        on = [] if isinstance(molecule, str) else list(generator.GetFingerprint(molecule).GetOnBits())
        bits.extend(on)
        counts.append(len(on))
    return {"bits": np.asarray(bits), "counts": np.asarray(counts)}
