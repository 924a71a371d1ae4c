"""What a pretrained encoder makes of the data that it is given later."""

import jax
import jraph
import networkx as nx
import numpy as np
import pytest

import graphssl
from graphssl import DivergedError, InputError, load_data
from tests.graphs import assert_same
from tests.messages import refused

TINY = {"depth": 1, "width": 4, "epochs": 1}


def molecule(elements, bonds):
    graph = nx.path_graph(len(elements))
    nx.set_node_attributes(graph, dict(enumerate(elements)), "element")
    nx.set_edge_attributes(graph, dict(zip(graph.edges, bonds, strict=True)), "bond")
    return graph


MOLECULES = [molecule("CCO", "-="), molecule("CNOC", "-=#"), molecule("CNO", "--"), molecule("N", "")]


@pytest.mark.parametrize("layer", ["gin", "rgcn"])
def test_a_list_of_one_small_graph_embeds_as_it_does_among_others(layer):
    encoder = graphssl.pretrain(MOLECULES, "dgi", encoder=layer, **TINY)
    alone = np.vstack([encoder.embed([graph]) for graph in MOLECULES])
    np.testing.assert_allclose(alone, encoder.embed(MOLECULES), atol=1e-4)
    assert len(encoder.embed(MOLECULES[0])) == 3


def test_what_a_run_ignored_stays_ignored():
    graph, plain = nx.karate_club_graph(), nx.Graph()
    graph.nodes[0]["age"] = 30
    plain.add_nodes_from(graph)
    plain.add_edges_from(graph.edges)
    encoder = graphssl.pretrain(graph, "dgi", ignore=["weight", "club", "age"], **TINY)
    labelled = load_data(graph, label="club", ignore="age")
    for same in (graph, labelled):
        assert_same(encoder.embed(same), encoder.embed(plain))
    assert graphssl.finetune(encoder, labelled, split="folds:2").setting == "transductive"
    assert load_data(labelled, ignore="weight").fingerprint() == load_data(plain).fingerprint()


def test_ids_are_no_features_even_with_blanks(caplog):
    graph = nx.path_graph(6)
    nx.set_node_attributes(graph, dict(enumerate("abcde")), "name")
    nx.set_edge_attributes(graph, {edge: f"e{edge[0]}" for edge in graph.edges}, "key")
    encoder = graphssl.pretrain(graph, "dgi", encoder="gin", **TINY)
    assert encoder.manifest.schema.input_features == []
    assert encoder.manifest.was_trained_on(load_data(graph))
    assert "'name' is not used: it differs for every node" in caplog.text
    assert "'key' is not used: it differs for every edge" in caplog.text


def test_identity_refuses_a_collection_in_another_order():
    encoder = graphssl.pretrain(MOLECULES, "dgi", node_features="identity", **TINY)
    assert len(encoder.embed(MOLECULES)) == 4
    with pytest.raises(InputError, match="another order"):
        encoder.embed(MOLECULES[::-1])


def path_tuple():
    ends = np.arange(3)
    return jraph.GraphsTuple(np.eye(4), None, ends + 1, ends, None, np.array([4]), np.array([3]))


def test_lost_directions_get_a_warning(caplog):
    encoder = graphssl.pretrain(path_tuple(), "dgi", directed=True, **TINY)
    encoder.embed(path_tuple())
    assert "both ways" not in caplog.text
    encoder.embed(load_data(path_tuple()))
    assert "both ways" in caplog.text


def test_embeddings_that_are_not_finite_are_an_error():
    encoder = graphssl.pretrain(nx.star_graph(9), "dgi", **TINY)
    weight = encoder.network.blocks[0].layer.linear.weight
    weight[...] = np.full(weight.shape, 3e38, np.float32)
    with pytest.raises(DivergedError, match="not finite"):
        encoder.embed(nx.star_graph(9))


def test_a_program_that_uses_float64_gets_the_same_embeddings():
    expected = graphssl.pretrain(MOLECULES, **TINY).embed(MOLECULES)
    with jax.enable_x64():
        assert_same(graphssl.pretrain(MOLECULES, **TINY).embed(MOLECULES), expected)


def test_the_config_of_a_run_on_objects_asks_for_them(tmp_path):
    graphssl.pretrain(MOLECULES, "dgi", **TINY).save(tmp_path)
    with pytest.raises(InputError, match="run on Python objects"):
        graphssl.pretrain(config=tmp_path / "config.yaml")
    assert graphssl.pretrain(MOLECULES, config=tmp_path / "config.yaml").width == 4


def test_a_run_that_is_named_like_its_data_does_not_hide_it(tmp_path, monkeypatch, run_folder):
    monkeypatch.chdir(tmp_path)
    graphssl.load(run_folder).save("digits")
    assert load_data("digits").num_graphs == 1797


def test_an_unknown_level_is_named():
    with pytest.raises(InputError, match="Did you mean 'node'"):
        load_data(MOLECULES).ids("nodes")


def test_a_split_that_hides_no_row_loses_no_column_and_renamed_categories_are_refused():
    graph = nx.path_graph(40)
    nx.set_node_attributes(graph, {node: "ab"[node % 2] for node in range(20)}, "label")
    nx.set_node_attributes(graph, {node: "pqr"[node % 3] for node in range(20, 40)}, "kind")
    nx.set_node_attributes(graph, {node: float(node) for node in range(20, 40)}, "price")
    encoder = graphssl.pretrain(graph, "dgi", split="random:0.5,0.25", **TINY)
    schema = encoder.manifest.schema
    kind, price = schema.input_features
    assert (kind.values, price.centre) == (("p", "q", "r"), (29.5,))
    assert graphssl.inspect(graph, split="random:0.5,0.25").columns.width == schema.width

    nx.set_node_attributes(graph, {node: "xyz"[node % 3] for node in range(20, 40)}, "kind")
    with refused("--allow-drift kind"):
        encoder.embed(graph)
    assert len(encoder.embed(load_data(graph, allow_drift="kind"))) == 40
