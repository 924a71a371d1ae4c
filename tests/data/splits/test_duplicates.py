"""A graph or molecule that is listed twice never falls on both sides of a split."""

from dataclasses import replace
from itertools import combinations, product

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from graphssl import load_data
from graphssl.data.molecules import canonical_smiles
from graphssl.data.splits.duplicates import duplicate_groups
from graphssl.data.splits.link_candidates import LinkCandidates
from graphssl.data.splits.links import link_rule, split_links
from graphssl.data.splits.rules import SplitRule
from graphssl.data.splits.scaffolds import scaffold_split
from graphssl.data.splits.stratified import stratified_folds, stratified_split
from graphssl.evaluation.featurizer import Featurizer
from graphssl.evaluation.metrics import Metric
from graphssl.evaluation.plan import Trial
from graphssl.evaluation.tasks.labels import GraphTask
from graphssl.study.budgets import budget_split

Chem = pytest.importorskip("rdkit.Chem")

RINGS = [f"C1{'C' * size}{atom}1" for size in range(2, 7) for atom in "CNOS"]
CHAINS = [f"{end}[C@H](F){'C' * length}" for end, length in product(("N", "O"), range(1, 6))]
MOLECULE = np.tile(np.arange(200), 2)


@pytest.fixture(scope="module")
def table():
    """200 molecules, and each again in another atom order with atom maps. Labels and times are random."""
    smiles, rng = [chain + ring for chain, ring in product(CHAINS, RINGS)], np.random.default_rng(0)
    for text in smiles[:200]:
        molecule = Chem.MolFromSmiles(text)
        for atom in molecule.GetAtoms():
            atom.SetAtomMapNum(atom.GetIdx() + 1)
        smiles.append(Chem.MolToSmiles(molecule, rootedAtAtom=molecule.GetNumAtoms() - 1))
    return pd.DataFrame({"smiles": smiles, "label": rng.integers(0, 2, 200)[MOLECULE]})


@pytest.fixture(scope="module")
def data(table):
    return load_data(table)


def assert_apart(*parts):
    for first, second in combinations([part for part in parts if part is not None], 2):
        assert len(first) and len(second) and not set(MOLECULE[first]) & set(MOLECULE[second])


@pytest.mark.parametrize("text", ["random:0.6,0.2", "folds:5", "per-class:20", "time:0.6,0.2", "scaffold"])
def test_no_part_or_inner_part_shares_a_molecule_with_another(data, text):
    data = replace(data, times={"graph": np.random.default_rng(0).random(400)})
    rule, codes = SplitRule.parse(text), data.target("graph").strata()
    constraints = rule.constraints(data, "graph")
    for split in rule.draw(data, "graph", 0):
        assert_apart(*vars(split).values())
        assert_apart(*vars(constraints.with_validation(replace(split, validation=None), codes, 0)).values())
        for fold in constraints.inner_folds(split.train, codes, 3, 0):
            assert_apart(fold.train, fold.test)


def test_a_budget_under_folds_tests_no_copy_of_its_labels(data):
    rule, target = SplitRule.parse("folds:2"), data.target("graph")
    shared = {"featurizer": Featurizer(print, print), "metric": Metric("accuracy", "classes"), "rule": rule}
    tasks = [
        GraphTask(
            **shared, data=data, seed=0, target=target, split=fold, constraints=rule.constraints(data, "graph")
        )
        for fold in rule.draw(data, "graph", 0)
    ]
    split = budget_split([Trial(0, fold, task) for fold, task in enumerate(tasks)], 20)
    assert_apart(split.train, split.test)


def test_random_labels_score_about_chance_unless_the_folds_are_plain(data):
    target, x = data.target("graph"), np.random.default_rng(0).normal(size=(200, 8))[MOLECULE]

    def score(text):
        split = SplitRule.parse(text).draw(data, "graph", 0)[0]
        nearest = np.argmin([np.abs(x[split.train] - row).sum(axis=1) for row in x[split.test]], axis=1)
        return np.mean(target.values[split.train][nearest] == target.values[split.test])

    assert score("folds:4") < 0.65 < 0.8 < score("plain-folds:4")


def test_groups_keep_the_sizes_and_classes_of_the_folds():
    rng = np.random.default_rng(0)
    groups = np.append(np.repeat(np.arange(30), rng.integers(2, 15, 30)), np.arange(30, 400))
    codes = (groups % 4 == 0).astype(int)
    for plain, grouped in zip(stratified_folds(codes, 10, 0), stratified_folds(codes, 10, 0, groups), strict=True):
        assert np.bincount(codes[grouped.test]).tolist() == np.bincount(codes[plain.test]).tolist()
        assert not set(groups[grouped.train]) & set(groups[grouped.test])


def test_without_copies_a_seed_draws_what_it_always_drew():
    split = stratified_split(np.arange(12) % 2, 0.25, 0.25, 3, np.arange(12))
    assert (split.train.tolist(), split.validation.tolist()) == ([1, 2, 6], [3, 4, 7])


def test_groups_are_the_classes_of_isomorphic_graphs():
    graphs = [nx.gnm_random_graph(5, 5, seed) for seed in range(40)]
    graphs += [nx.cycle_graph(6), nx.disjoint_union(nx.cycle_graph(3), nx.cycle_graph(3))]
    groups = duplicate_groups(load_data(graphs), "graph")
    for first, second in combinations(range(42), 2):
        assert (groups[first] == groups[second]) == nx.is_isomorphic(graphs[first], graphs[second])


@pytest.mark.parametrize("assign", [nx.set_node_attributes, nx.set_edge_attributes])
def test_graphs_of_one_shape_with_other_numbers_are_no_copies(assign):
    graphs = [nx.path_graph(4) for _ in range(5)]
    for number, graph in enumerate(graphs):
        assign(graph, number + 0.5, "weight")
    assert duplicate_groups(load_data(graphs), "graph") is None


def test_a_link_of_a_repeated_graph_is_held_out_of_every_copy():
    data = load_data([nx.gnm_random_graph(20, 50, seed) for seed in range(3)] * 2)
    links = split_links(LinkCandidates(data), link_rule(None, data), 0)
    held = set(map(tuple, np.sort(links.test.pairs, axis=1).tolist()))
    assert held == {((a + 60) % 120, (b + 60) % 120) for a, b in held}


def test_a_users_split_leaves_copies_out_of_its_test_part_and_counts_them(caplog):
    rows = [
        *[("CCO", "train"), ("CCN", "train"), ("C[C@H](N)O", "train"), ("CCC", "valid"), ("OCC", "valid")],
        *[("NCC", "test"), ("[13CH3]CC", "test"), ("C[C@@H](N)O", "test"), ("CCCl", "test")],
    ]
    table = pd.DataFrame(rows, columns=["smiles", "part"]).assign(label=np.arange(9) % 2)
    (split,) = SplitRule.parse("column:part").draw(load_data(table, split="column:part"), "graph", 0)
    assert [part.tolist() for part in vars(split).values()] == [[0, 1, 2], [3], [7, 8]]
    assert "test part leaves out 2 of its 4 graphs" in caplog.text


def test_tags_and_stereocentres_do_not_split_a_scaffold():
    same = [
        "C[C@H]1CC[C@@H]2CCCC[C@H]2N1",
        "CC1CC[C@H]2CCCC[C@H]2N1",
        "CC1[13CH2]CC2CCCCC2N1",
        "CC1[CH2:4]CC2CCCCC2[NH:1]1",
    ]
    split = scaffold_split([*RINGS, *same], np.arange(24))
    assert set(range(20, 24)) <= set(split.train)


def test_bbbp_repeats_molecules_and_ogbs_split_of_it_stays(shared):
    data = load_data(shared("ogb/ogbg_molbbbp"))
    assert pd.Series(canonical_smiles(data.smiles)).duplicated(keep=False).sum() == 124
    (split,) = SplitRule.parse("given").draw(data, "graph", 0)
    assert [len(part) for part in vars(split).values()] == [1631, 204, 204]


def test_salts_and_deuterated_forms_stay_with_their_parent_but_a_mixture_does_not():
    forms = ["CCCCN", "CCCCN.Cl", "[Cl-].CCCC[NH3+]", "[2H]C([2H])([2H])CCCN", "NCCCC.NCCCC.O"]
    groups = duplicate_groups(load_data(pd.DataFrame({"smiles": [*forms, "CCCCN.CCCCO", "CCCCO.Cl"]})), "graph")
    assert len(set(groups[:5])) == 1 and len(set(groups)) == 3
