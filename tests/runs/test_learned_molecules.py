"""The molecules whose labels a model learned are found again by what they are."""

import numpy as np
import pandas as pd
import pytest

import graphssl
from graphssl.runs.checkpoint.learned_rows import LearnedRows

pytest.importorskip("rdkit")


def molecules(*smiles):
    return graphssl.load_data(pd.DataFrame({"id": [f"m{row}" for row in range(len(smiles))], "smiles": smiles}))


def test_another_spelling_is_marked_and_another_molecule_under_the_same_id_is_not():
    learned = LearnedRows.of(molecules("CCO", "Nc1ccccc1", "CCCl"), "graph", np.array([0, 1]))
    other = molecules("CCN", "ClCC", "C1=CC=C(N)C=C1", "OCC", "[CH3:1][CH2:2][OH:3]")
    assert learned.in_other(other, "graph").tolist() == [False, False, True, True, True]
