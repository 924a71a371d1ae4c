"""`predict` gives each input row an answer, a warning or a reason."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import graphssl
from graphssl import InputError
from graphssl.cli.main import main

TINY = {"mode": "scratch", "depth": 1, "width": 4, "norm": "none", "epochs": 2}
READERS = {"csv": pd.read_csv, "parquet": pd.read_parquet, "npz": lambda path: pd.DataFrame(dict(np.load(path)))}


@pytest.fixture(scope="module")
def molecule_model(tmp_path_factory):
    smiles = ["C" * (1 + at // 2) + "ON"[at % 2] for at in range(30)]
    table, out = pd.DataFrame({"smiles": smiles, "label": ["no", "yes"] * 15}), tmp_path_factory.mktemp("model")
    graphssl.finetune(None, table, split="random:0.6,0.2", out=out, **TINY)
    return out


@pytest.mark.parametrize("suffix", READERS)
@pytest.mark.parametrize("smiles", [["C1CC", "CCO", "x(", "CCN", ")"], ["C1CC"]], ids=["some", "the only one"])
def test_a_rejected_smiles_keeps_its_row(molecule_model, tmp_path, suffix, smiles):
    ids, out = [f"m{at}" for at in range(len(smiles))], tmp_path / f"out.{suffix}"
    pd.DataFrame({"id": ids, "smiles": smiles}).to_csv(new := tmp_path / "new.csv", index=False)
    assert main(["predict", "--model", str(molecule_model), "--data", str(new), "--out", str(out)]) == 0
    table, is_bad = READERS[suffix](out), [text not in ("CCO", "CCN") for text in smiles]
    assert table.id.tolist() == ids
    assert table.probability_yes.isna().tolist() == is_bad
    assert (~table.prediction.isin(["no", "yes"])).tolist() == is_bad
    assert (table.rejected.fillna("") != "").tolist() == is_bad
    if not all(is_bad):
        clean = graphssl.load_model(molecule_model).predict(pd.DataFrame({"smiles": ["CCO", "CCN"]}))
        np.testing.assert_allclose(table.probability_yes.dropna(), clean["probability_yes"], rtol=1e-5)


def test_a_few_odd_rows_are_marked_and_an_odd_column_is_refused():
    rng, edges = np.random.default_rng(0), nx.to_pandas_edgelist(nx.cycle_graph(200))
    people = pd.DataFrame(
        {"id": range(200), "income": rng.normal(5e4, 1e4, 200), "region": ["north", "south"] * 100}
    )
    labelled = people.assign(label=np.where(people.income > 5e4, "yes", "no"))
    model = graphssl.finetune(None, edges, nodes=labelled, **TINY).model
    assert "warning" not in model.predict(edges, nodes=people)
    table = model.predict(edges, nodes=people.assign(region=people.region.mask(people.id == 7, "west")))
    assert {id: text for id, text in zip(table["id"], table["warning"], strict=True) if text} == {
        "7": "region unseen"
    }
    with pytest.raises(InputError, match="'income'"):
        model.predict(edges, nodes=people.assign(income=people.income / 1000))
