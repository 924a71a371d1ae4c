"""Data with times is split by time, so that nothing trains or validates on the future."""

import itertools
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import graphssl
from graphssl import load_data
from graphssl.config.pretraining import PretrainRequest
from graphssl.data.splits.constraints import SplitConstraints
from graphssl.data.splits.link_candidates import LinkCandidates
from graphssl.data.splits.links import link_rule, split_links
from graphssl.data.splits.rules import SplitRule
from graphssl.workflows.holding_out import hold_out
from graphssl.workflows.pretraining import prepare_pretraining
from tests.messages import refused

TIMES = np.random.default_rng(0).permutation(100).astype(float)
EDGES = nx.to_pandas_edgelist(nx.circulant_graph(100, [1, 7]))
NODES = pd.DataFrame({"id": range(100), "label": np.arange(100) % 2})


def default_split(data, level="node"):
    rule = SplitRule.choose(None, data, level)
    return rule, rule.draw(data, level, 0)[0]


def assert_in_order(times, *parts):
    for earlier, later in itertools.pairwise(parts):
        assert times[earlier].max() < times[later].min()


def test_nodes_are_split_by_time_and_so_are_inner_folds():
    data = load_data(EDGES, nodes=NODES.assign(time=TIMES))
    rule, split = default_split(data)
    assert str(rule) == "time:0.8,0.1" and "time:0.8,0.1" in str(graphssl.inspect(data))
    assert_in_order(TIMES, split.train, split.validation, split.test)
    (fold,) = rule.constraints(data, "node").inner_folds(split.train[:30], NODES.label.to_numpy(), 3, 0)
    assert_in_order(TIMES, fold.train, fold.test)
    assert len(fold.test) == 10


def test_an_inner_cut_moves_to_where_both_sides_have_two_classes():
    codes = np.isin(np.arange(30), [2, 12]).astype(int)
    (fold,) = SplitConstraints(times=np.arange(30.0)).inner_folds(np.arange(30), codes, 3, 0)
    assert fold.test.tolist() == list(range(12, 30))


def test_graphs_are_split_by_their_own_times_only():
    graphs = [nx.path_graph(size + 2) for size in range(100)]
    for number, graph in enumerate(graphs):
        graph.graph["label"] = number % 2
        nx.set_edge_attributes(graph, {edge: edge[0] + number for edge in graph.edges}, "time")
    data = load_data(graphs)
    assert default_split(data, "graph")[0].kind == "folds"
    assert_in_order(TIMES, *vars(default_split(replace(data, times={"graph": TIMES}), "graph")[1]).values())


def test_a_node_without_a_time_has_that_of_its_first_edge():
    edges = EDGES.assign(time=np.maximum(TIMES[EDGES.source], TIMES[EDGES.target]))
    first = edges.melt("time").groupby("value").time.min().to_numpy()
    assert_in_order(first, *vars(default_split(load_data(edges, nodes=NODES))[1]).values())


def test_a_few_rows_without_a_time_are_in_no_part(caplog):
    times = np.where(np.arange(100) < 5, np.nan, TIMES)
    split = default_split(load_data(EDGES, nodes=NODES.assign(time=times)))[1]
    assert sorted(np.concatenate(list(vars(split).values()))) == list(range(5, 100))
    assert "without a time: 5" in caplog.text


@pytest.mark.parametrize(
    "nodes",
    [
        pytest.param(NODES.assign(time=np.where(np.arange(100) < 70, np.nan, TIMES)), id="mostly blank"),
        pytest.param(NODES.assign(time=TIMES // 50), id="two times"),
        pytest.param(NODES.assign(time=TIMES, label=(TIMES > 85).astype(int)), id="one early class"),
    ],
)
def test_times_that_allow_no_split_name_the_way_out(nodes):
    data = load_data(EDGES, nodes=nodes)
    with refused(r"use --split random:0\.1,0\.1"):
        default_split(data)
    assert SplitRule.choose("random:0.2,0.2", data, "node").draw(data, "node", 0)


def test_one_time_for_all_is_no_order():
    data = load_data(EDGES.assign(time=5), nodes=NODES.assign(time=5))
    assert default_split(data)[0].kind == link_rule(None, data).kind == "random"


def test_the_datas_own_split_wins_and_validates_on_its_latest_training_rows():
    nodes = NODES.assign(time=TIMES, part=np.where(np.arange(100) < 80, "train", "test"))
    split = default_split(load_data(EDGES, nodes=nodes, split="column:part"))[1]
    assert split.test.tolist() == list(range(80, 100)) and len(split.validation) == 8
    assert_in_order(TIMES, split.train, split.validation)


@pytest.mark.parametrize("on", ["edges", "nodes"])
def test_pretraining_holds_out_the_latest_links(on):
    times = np.maximum(TIMES[EDGES.source], TIMES[EDGES.target])
    data = (
        load_data(EDGES.assign(time=times), nodes=NODES)
        if on == "edges"
        else load_data(EDGES, nodes=NODES.assign(time=TIMES))
    )
    visible = hold_out(*prepare_pretraining(data, PretrainRequest.parse({"hold_out_links": True})))
    links = visible.held_out.links(data)
    seen = TIMES[visible.data.edges.senders]
    validation, test = (TIMES[part.pairs].max(axis=1) for part in (links.validation, links.test))
    assert seen.max() < validation.min() <= validation.max() < test.min()


def test_a_link_without_a_time_could_be_of_the_future():
    data = load_data(EDGES.assign(time=[np.nan, *range(199)]))
    with refused(r"no time for 1 of the links.*--split random:0\.85,0\.05"):
        split_links(LinkCandidates(data), link_rule(None, data), 0)
